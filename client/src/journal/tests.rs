use super::*;

#[tokio::test(flavor = "multi_thread")]
async fn sqlite_keeps_the_contract() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a b?c%41#é/journal.sqlite");
    contract::run(async || SqlStore::sqlite(&path).await).await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs a PostgreSQL server in BURSAR_TEST_POSTGRES"]
async fn postgres_keeps_the_contract() {
    let url = std::env::var("BURSAR_TEST_POSTGRES").expect("BURSAR_TEST_POSTGRES");
    contract::run(async || SqlStore::postgres(&url).await).await.unwrap();
}
