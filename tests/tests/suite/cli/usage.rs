use super::{Shop, text};
use bursar_tests::network::Network;
use bursar_tests::process::Home;

#[tokio::test]
async fn wrong_usage_exits_with_2_and_a_closed_pipe_changes_no_status() {
    let Shop { network: _network, home, .. } = Shop::open("[limits.SOL]\ndaily = 9").await;
    for line in ["spend", "send shop", "freeze", "freeze shop --all", "history shop --since soon"] {
        assert_eq!(home.exits(2, line)["error"]["code"], "VALIDATION_FAILED");
        let run = home.run(line);
        assert!(
            run.status == 2 && run.stdout.is_empty() && run.stderr.starts_with("error: "),
            "{run:?}"
        );
    }
    for (line, status) in
        [("--help", 0), ("list", 0), ("history shop --csv", 0), ("limits nope --json", 1)]
    {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = home.bursar(line).stdout(writer).output().unwrap();
        assert_eq!(
            (output.status.code(), output.stderr.as_slice()),
            (Some(status), &[][..]),
            "{line}"
        );
    }
    // A mistake is found before a key is made for it.
    assert!(home.refused("VALIDATION_FAILED", "create shop").contains("exists already"));
    assert!(!home.dir().join("keystore.json").exists());
}

#[tokio::test]
async fn a_changed_passphrase_opens_the_same_keys_and_the_old_one_does_not() {
    let network = Network::start().await;
    let mut home = Home::new(network.url());
    assert_eq!(home.ok("init")["created"], true);
    let export = format!("agent export {} key.json", text(&home.ok("agent new")["agent"]));
    assert_eq!(home.ok("init")["created"], false);
    home.write("new.txt", "another long passphrase\n");
    home.ok("passphrase --new-file new.txt");
    home.refused("KEYSTORE_LOCKED", &export);
    home.set("BURSAR_PASSPHRASE", "");
    home.set("BURSAR_PASSPHRASE_FILE", "new.txt");
    home.ok(&export);
    assert!(home.dir().join("key.json").exists());
}
