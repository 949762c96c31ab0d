use super::*;

#[tokio::test]
async fn the_demo_tells_its_story_whatever_the_users_settings_and_leaves_nothing() {
    let [home, scratch] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    std::fs::write(home.path().join("config.toml"), "not a setting").unwrap();
    let mut demo = command(binary("bursar"));
    demo.args(["demo", "--json"]).env("BURSAR_HOME", home.path()).env("TMPDIR", scratch.path());
    for name in ["RPC", "OWNER", "PROGRAM_ID", "DATABASE", "PASSPHRASE_FILE", "JOURNAL_KEY"] {
        demo.env(format!("BURSAR_{name}"), "unusable");
    }
    let output = demo.output().await.unwrap();
    assert!(output.status.success(), "{output:?}");

    let story: Value = serde_json::from_slice(&output.stdout).unwrap();
    let steps = story["steps"].as_array().unwrap().iter();
    let ends = steps.map(|step| step["code"].as_str().or(step["status"].as_str()).unwrap());
    let expected = "confirmed SPENDING_LIMIT_EXCEEDED ADDRESS_NOT_ALLOWED confirmed awaiting_approval \
        confirmed FROZEN AddressNotAllowed PerTransactionCapExceeded DailyCapExceeded \
        ApprovalRequired NotTheOwner";
    assert_eq!(ends.collect::<Vec<_>>().join(" "), expected);
    assert_eq!(
        story["balances"],
        json!({ "funded": "20", "beforeThief": "15.5", "afterThief": "15.5", "supplier": "4.5", "stranger": "0" })
    );
    let files = [&home, &scratch].map(|folder| folder.path().read_dir().unwrap().count());
    assert_eq!(files, [1, 0]);
}
