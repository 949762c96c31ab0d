use super::{each, take_down, text};
use bursar_tests::network::{stranger, token};
use bursar_tests::process::{Home, Running};
use bursar_tests::proxy::Proxy;
use serde_json::Value;

fn start(home: &Home, flags: &str) -> (Running, Value) {
    let localnet = home.spawn(&format!("localnet --port 0{flags}"));
    let ready = serde_json::from_str(&localnet.line_with("rpc_url")).unwrap();
    (localnet, ready)
}

#[tokio::test(flavor = "multi_thread")]
async fn the_local_network_is_found_by_its_home_and_keeps_its_state_until_a_reset() {
    let mut home = Home::new("");
    let (localnet, ready) = start(&home, "");
    assert_eq!(ready["tokens"]["USDC"], token("USDC").mint.to_string());
    assert_eq!(ready["program_id"], bursar::ID.to_string());
    home.ok(&format!("create shop --agent {}", home.plain_agent_key()));
    home.ok("fund shop 500");
    assert!(home.refused("CHAIN_ERROR", "localnet --port 0 --reset").contains("already running"));
    home.ok(&format!("send shop {} 0.1", stranger()));
    assert_eq!(localnet.stop("TERM"), Some(0));
    assert!(!home.dir().join("localnet.url").exists());

    let (localnet, _) = start(&home, "");
    assert_eq!(home.ok("list")[0]["balances"][0]["amount"], "499.9");
    home.ok("audit verify shop");
    assert_eq!(localnet.stop("INT"), Some(0));

    let (_localnet, ready) = start(&home, " --reset");
    assert!(each(&home.ok("list"), "label").is_empty());
    home.refused("NOT_FOUND", "history shop");

    // A node that is down is an error, and never an empty list.
    let proxy = Proxy::start(text(&ready["rpc_url"])).await;
    take_down(&proxy);
    home.set("BURSAR_RPC", proxy.url());
    home.refused("CHAIN_ERROR", "list");
}
