//! A webhook's body. Slack, Discord and a program each read their own fields of the one object.

use super::{Notice, clipped};
use serde_json::{Value, json};

const SLACK_MAX_TEXT: usize = 3000;
const DISCORD_SUPPRESS_EMBEDS: u32 = 1 << 2;

pub(super) fn body(notice: &Notice) -> Value {
    let lines = notice.lines();
    json!({
        "type": notice.kind,
        "timestamp": notice.at,
        "data": notice,

        // Slack reads markup in `text`, so that holds only our own words.
        "text": format!("Bursar: {}", notice.kind.to_string().replace('_', " ")),
        "blocks": lines.iter().map(|line| slack_block(line)).collect::<Vec<_>>(),
        "unfurl_links": false,

        // Discord reads nothing inside a code block, and only a backtick could end it.
        "content": format!("```\n{}\n```", lines.join("\n").replace('`', "'")),
        "allowed_mentions": { "parse": [] },
        "flags": DISCORD_SUPPRESS_EMBEDS,
    })
}

fn slack_block(line: &str) -> Value {
    let escaped = line.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let text = clipped(&escaped, SLACK_MAX_TEXT);
    json!({ "type": "section", "text": { "type": "plain_text", "text": text, "emoji": false } })
}
