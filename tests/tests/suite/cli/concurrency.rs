use super::{MILLI, Shop};
use bursar_client::agent::{Keyring, Roster};
use bursar_client::{Client, Intent, Pubkey, Settings, Status};
use bursar_tests::network::{SOL, pay, stranger};
use bursar_tests::process::Running;

/// Set in the copies of this test that do the sending, to whom they pay.
const RECIPIENT: &str = "BURSAR_TEST_RECIPIENT";

#[tokio::test(flavor = "multi_thread")]
async fn of_200_sends_from_4_processes_exactly_the_50_that_the_cap_admits_land() {
    if let Ok(to) = std::env::var(RECIPIENT) {
        return send_fifty(to.parse().unwrap()).await;
    }
    let Shop { network, home, vault } = Shop::open("[limits.SOL]\ndaily = '0.5'").await;
    let (to, this_test) = (stranger(), std::thread::current().name().unwrap().to_owned());
    let senders = [(); 4].map(|()| {
        let mut command = home.command(std::env::current_exe().unwrap());
        command.args(["--exact", "--nocapture", &this_test]).env(RECIPIENT, to.to_string());
        Running::start(command)
    });
    let confirmed = senders.iter().map(|sender| {
        sender.line_with("confirmed: ").rsplit(' ').next().unwrap().parse::<usize>().unwrap()
    });
    assert_eq!(confirmed.sum::<usize>(), 50);
    assert_eq!(network.lamports(to).await, 500 * MILLI);
    assert_eq!(network.vault(vault).await.balance(), 10 * SOL - 500 * MILLI);

    for (status, count) in [("confirmed", 50), ("denied", 150)] {
        let page = home.ok(&format!("history shop --token SOL --status {status} --limit 1000"));
        assert_eq!(page["rows"].as_array().unwrap().len(), count);
    }
    assert_eq!(home.ok("audit verify shop")["mirror"]["unknownTotal"], 0);
}

async fn send_fifty(to: Pubkey) {
    let settings = Settings::from_env().unwrap();
    let keyring = Keyring::from_env(&settings);
    let roster = Roster::new(Client::connect(settings).await.unwrap(), keyring, Vec::new());
    let sends = (0..50).map(|number| {
        let idempotency_key = Some(format!("{}-{number}", std::process::id()));
        roster.send(roster.agent(None).unwrap(), Intent { idempotency_key, ..pay(to, "0.01") })
    });
    let outcomes = futures::future::try_join_all(sends).await.unwrap();
    let (confirmed, others): (Vec<_>, Vec<_>) =
        outcomes.iter().partition(|it| it.status == Status::Confirmed);
    others.iter().for_each(|outcome| assert_eq!(outcome.status, Status::Denied, "{outcome:?}"));
    assert!(roster.drain().await);
    println!("confirmed: {}", confirmed.len());
}
