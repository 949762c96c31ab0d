use super::*;
use axum::{Router, body::Bytes, routing::post};
use bursar_tests::network::{SOL, stranger};
use std::process::Stdio;

const STAGES: [&str; 8] =
    ["send", "validate", "read", "policy", "simulate", "sign", "journal", "deliver"];
/// The protobuf tag of a span's name: field 5, with a length.
const NAME_TAG: u8 = 5 << 3 | 2;

#[tokio::test(flavor = "multi_thread")]
async fn otlp_carries_every_stage_of_a_payment_from_both_programs_before_they_end() {
    let (shop, to) = (Shop::open(POLICY).await, stranger());
    let (collected, batches) = std::sync::mpsc::channel();
    let collect = move |batch: Bytes| async move { collected.send(batch).unwrap() };
    let url = serve(Router::new().route("/v1/traces", post(collect))).await;
    // With no batch due for an hour, only the flush at the end can send the spans.
    let export = [("OTEL_EXPORTER_OTLP_ENDPOINT", &*url), ("OTEL_BSP_SCHEDULE_DELAY", "3600000")];
    let assert_stages_arrived = || {
        let bytes: Vec<u8> = batches.try_iter().flatten().collect();
        for stage in STAGES {
            let name = [&[NAME_TAG, stage.len() as u8], stage.as_bytes()].concat();
            assert!(bytes.windows(name.len()).any(|it| it == name), "no span is called {stage}");
        }
    };

    let mut bridge = shop.command("--enable transfer");
    let mut bridge =
        bridge.envs(export).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let pipes = (bridge.stdout.take().unwrap(), bridge.stdin.take().unwrap());
    let session = Session(().serve(pipes).await.unwrap());
    assert_ends(&session.pay(to, "1").await, "confirmed");
    session.0.cancel().await.unwrap();
    assert!(bridge.wait().await.unwrap().success());
    assert_stages_arrived();

    let mut send = command(binary("bursar"));
    send.env("BURSAR_HOME", shop.network.settings().home).env("BURSAR_RPC", shop.network.url());
    let sent =
        send.envs(export).args(["send", "shop", &to.to_string(), "1"]).output().await.unwrap();
    assert!(sent.status.success(), "{sent:?}");
    assert_stages_arrived();
    assert_eq!(shop.network.lamports(to).await, 2 * SOL);
}
