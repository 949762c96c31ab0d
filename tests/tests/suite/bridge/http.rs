use super::*;
use bursar_tests::network::{SOL, stranger};
use std::process::Stdio;
use tokio::io::{AsyncBufReadExt, BufReader};

const TOKEN: &str = "0123456789abcdef0123456789abcdef";

#[tokio::test]
async fn http_pays_only_with_the_token_and_from_no_foreign_page_or_host() {
    let (shop, to) = (Shop::open(POLICY).await, stranger());
    let file = shop.network.settings().home.join("token");
    std::fs::write(&file, format!("\u{feff}{TOKEN}\r\n")).unwrap();
    let mut command = shop.command("--enable transfer --http 0 --token-file");
    let mut server = command.arg(file).stderr(Stdio::piped()).spawn().unwrap();
    let mut log = BufReader::new(server.stderr.take().unwrap()).lines();
    let first_line = log.next_line().await.unwrap().unwrap();
    let url = first_line.strip_prefix("Listening on ").unwrap();
    assert!(url.starts_with("http://127.0.0.1:"));

    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let post = |method, params| {
        let request = client.post(url).header("Accept", "application/json, text/event-stream");
        request.json(&json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }))
    };
    let call = json!({ "name": "wallet_transfer", "arguments": payment(to, 1, json!({})) });
    let pay = || post("tools/call", call.clone());
    for (request, status) in [
        (pay(), 401),
        (pay().bearer_auth(&TOKEN[1..]), 401),
        (pay().bearer_auth(TOKEN.to_uppercase()), 401),
        (pay().bearer_auth(TOKEN).header("Origin", "https://page.example"), 403),
        (pay().bearer_auth(TOKEN).header("Host", "rebound.example"), 403),
    ] {
        assert_eq!(request.send().await.unwrap().status(), status);
    }
    assert_eq!(shop.balance().await, 100 * SOL);

    let hello = json!({
        "protocolVersion": "2025-06-18", "capabilities": {},
        "clientInfo": { "name": "test", "version": "1" },
    });
    let answer = async |request: reqwest::RequestBuilder| {
        request.bearer_auth(TOKEN).send().await.unwrap().json::<Value>().await.unwrap()
    };
    assert_eq!(answer(post("initialize", hello)).await["result"]["serverInfo"]["name"], "bursar");
    assert_ends(&answer(pay()).await["result"]["structuredContent"], "confirmed");
    assert_eq!(shop.network.lamports(to).await, SOL);
}
