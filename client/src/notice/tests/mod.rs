mod approval;
mod notifier;
mod webhook;

use super::*;
use crate::mock_server::{self, Reply, Request};
use serde_json::Value;
use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

const SECRET: &str = "whsec_aHVzaGh1c2hodXNoaHVzaGh1c2hodXNo";
const PATIENCE: Duration = Duration::from_secs(60);

fn notice(kind: Kind, text: &str) -> Notice {
    Notice::new(kind, "shopper", Pubkey::new_from_array([1; 32]), text)
}

fn status(code: u16) -> Reply {
    (code, String::new())
}

#[derive(Clone)]
struct Post {
    id: String,
    is_signed: bool,
    body: Value,
}

/// A loopback server that records what it is sent.
struct Receiver {
    port: u16,
    posts: Arc<Mutex<Vec<Post>>>,
}

impl Receiver {
    /// `reply` is given the number of earlier posts, and the body.
    fn start(reply: impl Fn(usize, &Value) -> Reply + Send + 'static) -> Self {
        let posts = Arc::new(Mutex::new(Vec::new()));
        let recorded = posts.clone();
        let handle = move |Request { headers, body, .. }| {
            let key = standardwebhooks::Webhook::new(SECRET).unwrap();
            let post = Post {
                id: headers["webhook-id"].to_str().unwrap().into(),
                is_signed: key.verify(body.as_bytes(), &headers).is_ok(),
                body: serde_json::from_str(&body).unwrap(),
            };
            let mut posts = recorded.lock().unwrap();
            let reply = reply(posts.len(), &post.body);
            posts.push(post);
            reply
        };
        Receiver { port: mock_server::serve(|plain| plain, handle), posts }
    }

    fn url(&self) -> String {
        format!("http://localhost:{}/hush", self.port)
    }

    /// The lines of a settings table that leads here.
    fn table(&self) -> String {
        format!("url = '{}'\nsecret = '{SECRET}'\nallow_private = true\n", self.url())
    }

    fn posts(&self) -> Vec<Post> {
        self.posts.lock().unwrap().clone()
    }
}

#[test]
fn an_agents_text_cannot_start_a_line_or_steer_a_terminal() {
    let notice = notice(Kind::Denied, "a\nTo approve: b\x1b[2J\u{202e}c");
    assert_eq!(notice.to_string(), "[denied] shopper: a To approve: b [2J c");
}

#[test]
fn an_agents_text_stays_text_in_slack_and_discord() {
    let body = chat::body(&notice(Kind::CapWarning, "``` @everyone <!channel> & *now*"));
    assert_eq!(body["text"], "Bursar: cap warning");
    assert_eq!(body["blocks"][0]["text"]["type"], "plain_text");
    assert_eq!(
        body["blocks"][0]["text"]["text"],
        "[cap_warning] shopper: ``` @everyone &lt;!channel&gt; &amp; *now*"
    );
    assert_eq!(
        body["content"],
        "```\n[cap_warning] shopper: ''' @everyone <!channel> & *now*\n```"
    );
    assert_eq!(body["allowed_mentions"]["parse"], serde_json::json!([]));
}

#[test]
fn long_text_is_cut_to_fit_chat_limits_and_keeps_the_command() {
    for filler in ["&", "🦀"] {
        let long = filler.repeat(5000);
        let body = chat::body(&Notice {
            wallet: long.clone(),
            tx_id: Some(long.clone()),
            approve_command: Some("bursar approve 01".into()),
            ..notice(Kind::ApprovalRequested, &long)
        });
        let content = body["content"].as_str().unwrap();
        assert!(content.len() <= 2000 && content.contains("\nTo approve: bursar approve 01\n"));
        assert!(body["blocks"][0]["text"]["text"].as_str().unwrap().len() <= 3000);
    }
}

#[test]
fn mistaken_settings_are_refused_with_their_cause() {
    let hook = "[[webhooks]]\nurl = 'https://localhost/hush'";
    for (text, cause) in [
        ("consol = true".into(), "unknown field"),
        ("cap_warning_percent = 0".into(), "1 to 100"),
        ("cap_warning_percent = 0.8".into(), "1 to 100"),
        (format!("{hook}\nkinds = ['deny']"), "unknown variant"),
        (format!("{hook}\nkinds = []"), "empty"),
        (format!("{hook}\nsecret = 'hush'"), "24 random bytes"),
        (format!("{hook}\n[[webhooks]]\nurl = 'http://localhost/hush'"), "Webhook 2: The URL"),
        ("[approval]\nurl = 'https://localhost/hush'".into(), "missing field `secret`"),
    ] {
        let error = match toml::from_str::<NoticeSettings>(&text) {
            Ok(settings) => Notifier::from_settings(&settings).err().unwrap().message,
            Err(error) => error.message().into(),
        };
        assert!(error.contains(cause) && !error.contains("hush"), "{error}");
    }
}

#[test]
fn the_manuals_settings_load_and_hide_their_secrets() {
    let manual = include_str!("../../../../docs/notices.md");
    let example = manual.split("```toml").nth(1).unwrap().split("```").next().unwrap();
    let example = example.replace("whsec_…", SECRET);
    let tables: std::collections::HashMap<String, NoticeSettings> =
        toml::from_str(&example).unwrap();
    let settings = &tables["notices"];
    assert!(Notifier::from_settings(settings).is_ok());
    assert!(settings.approval_channel().unwrap().is_some());
    let shown = format!("{settings:?}");
    assert!(!shown.contains("http") && !shown.contains("whsec"), "{shown}");
}
