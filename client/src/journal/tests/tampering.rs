use super::*;

fn row_of(record: &Record) -> String {
    format!("key = CAST('{}' AS BLOB)", intent_key(record.intent_id))
}

/// Cuts the journal back to where `KEEP_INDEX` was run, leaving it consistent with itself.
const KEEP_INDEX: &str = "CREATE TABLE kept AS SELECT * FROM bursar_subjects";
const ROLL_BACK: &str =
    "DELETE FROM bursar_entries WHERE position > (SELECT max(position) FROM kept);
    DELETE FROM bursar_subjects; INSERT INTO bursar_subjects SELECT * FROM kept";

#[tokio::test]
async fn any_change_to_the_rows_is_found_and_stops_every_process() {
    for change in [
        "UPDATE bursar_entries SET body = replace(body, 'pending', 'failed') WHERE position = 3",
        "UPDATE bursar_entries SET signature = 'other' WHERE position = 3",
        "UPDATE bursar_entries SET body = 7, mac = 'text' WHERE position = 3",
        "UPDATE bursar_entries SET body = CAST(x'ff' AS TEXT) WHERE position = 3",
        "DELETE FROM bursar_entries WHERE position = 1",
        "DELETE FROM bursar_entries WHERE position = 3",
        "DELETE FROM bursar_entries WHERE position > 6",
        "UPDATE bursar_entries SET position = -position WHERE position IN (3, 4);
         UPDATE bursar_entries SET position = 7 + position WHERE position < 0",
        "INSERT INTO bursar_entries SELECT book, 9, subject, signature, body, previous, mac
         FROM bursar_entries WHERE position = 8",
        "UPDATE bursar_subjects SET status = 'failed' WHERE position = 3",
        "UPDATE bursar_subjects SET agent = '' WHERE position = 3",
        "DELETE FROM bursar_subjects WHERE position = 3",
        "DELETE FROM bursar_subjects",
    ] {
        let home = Home::new();
        let record = home.fill(8).await.remove(0);
        let sender = home.open().await;
        sender.check(record.wallet).await.unwrap();

        home.sql(change).await;
        assert_corrupt(home.open_elsewhere().await.verify(record.wallet).await);
        assert_corrupt(sender.append(&record.next(Status::Confirmed)).await);
        assert_eq!(sender.append(&first_record()).await, Ok(true), "another wallet goes on");
    }
}

#[tokio::test]
async fn deleting_an_old_intent_does_not_make_its_key_look_unused() {
    for tables in [&["entries"][..], &["subjects"], &["entries", "subjects"]] {
        for asks_first in [true, false] {
            let home = Home::new();
            let record = home.fill(300).await.remove(4);
            for table in tables {
                home.sql(&format!("DELETE FROM bursar_{table} WHERE position = 5")).await;
            }
            let journal = home.open().await;
            if asks_first {
                assert_corrupt(journal.latest(record.wallet, record.intent_id).await);
            }
            assert_ne!(journal.append(&record).await, Ok(true));
        }
    }
}

#[tokio::test]
async fn relinking_the_index_around_a_deleted_intent_needs_the_key() {
    let home = Home::new();
    let record = home.fill(300).await.remove(4);
    let row = row_of(&record);
    home.sql(&format!(
        "UPDATE bursar_subjects SET next = (SELECT next FROM bursar_subjects WHERE {row})
         WHERE next = (SELECT key FROM bursar_subjects WHERE {row});
         DELETE FROM bursar_subjects WHERE {row}"
    ))
    .await;
    assert_corrupt(home.open().await.latest(record.wallet, record.intent_id).await);
}

#[tokio::test]
async fn an_index_row_put_back_from_an_older_copy_is_found() {
    let home = Home::new();
    let record = home.fill(3).await.remove(1);
    home.sql(KEEP_INDEX).await;
    home.open().await.append(&record.next(Status::Confirmed)).await.unwrap();
    let row = row_of(&record);
    home.sql(&format!("REPLACE INTO bursar_subjects SELECT * FROM kept WHERE {row}")).await;
    assert_corrupt(home.open().await.verify(record.wallet).await);
}

#[tokio::test]
async fn rows_cannot_be_moved_to_another_wallet() {
    let home = Home::new();
    let (record, other) = (home.fill(3).await.remove(0), first_record().wallet);
    for table in ["entries", "subjects"] {
        home.sql(&format!("UPDATE bursar_{table} SET book = '{}'", book::name_of(other))).await;
    }
    assert_corrupt(home.open().await.latest(other, record.intent_id).await);
}

#[tokio::test]
async fn truncation_past_a_checkpoint_is_found_though_the_writer_never_closed() {
    let home = Home::new();
    let first = home.fill(3).await.remove(0);
    home.sql(KEEP_INDEX).await;
    let killed = home.open().await;
    let records: Vec<_> = (0..300).map(|at| sibling(&first, Status::Denied, at)).collect();
    try_join_all(records.iter().map(|record| killed.append(record))).await.unwrap();
    killed.append(&first.next(Status::Failed)).await.unwrap();

    home.sql(ROLL_BACK).await;
    assert_eq!(home.open_elsewhere().await.verify(first.wallet).await.unwrap().entries, 3);
    assert_corrupt(home.open().await.check(first.wallet).await);
}

#[tokio::test]
async fn a_rollback_is_found_even_after_the_journal_has_grown_again() {
    let home = Home::new();
    let first = home.fill(3).await.remove(0);
    home.sql(KEEP_INDEX).await;
    let journal = home.open().await;
    journal.append(&first.next(Status::Confirmed)).await.unwrap();
    journal.close().await;

    home.sql(ROLL_BACK).await;
    let elsewhere = home.open_elsewhere().await;
    for at in 0..3 {
        elsewhere.append(&sibling(&first, Status::Denied, at)).await.unwrap();
    }
    assert_corrupt(home.open().await.check(first.wallet).await);
}

#[tokio::test]
async fn a_running_process_notices_a_rollback_with_no_anchor() {
    let home = Home::new();
    let first = home.fill(3).await.remove(0);
    home.sql(KEEP_INDEX).await;
    let (journal, paid) = (home.open_elsewhere().await, first.next(Status::Confirmed));
    journal.append(&paid).await.unwrap();
    home.sql(ROLL_BACK).await;
    assert_corrupt(journal.append(&paid).await);
}

#[tokio::test]
async fn a_deleted_database_is_not_taken_for_a_new_one() {
    let home = Home::new();
    let record = home.fill(1).await.remove(0);
    std::fs::remove_file(home.database()).unwrap();
    let journal = home.open().await;
    assert_corrupt(journal.latest(record.wallet, record.intent_id).await);
    assert_corrupt(journal.append(&record).await);
}

#[tokio::test]
async fn a_process_with_the_wrong_key_stops_only_itself() {
    let home = Home::new();
    let record = home.fill(2).await.remove(0);
    let wrong = JournalKey::from_secret(&"x".repeat(32)).unwrap();
    let stranger = Journal::open_sqlite(&home.database(), wrong).await.unwrap();
    let next = record.next(Status::Confirmed);
    let read = stranger.latest(record.wallet, record.intent_id).await.unwrap_err();
    assert!(read.message.contains("another key"), "{read}");
    assert_eq!(stranger.append(&next).await, Err(read));
    assert_eq!(home.open().await.append(&next).await, Ok(true));
}

#[tokio::test]
async fn records_are_salvaged_from_around_a_destroyed_page() {
    let home = Home::new();
    let records = home.fill(200).await;
    let mut bytes = std::fs::read(home.database()).unwrap();
    let victim = format!("\"intentId\":\"{}\"", records[100].intent_id);
    let at = bytes.windows(victim.len()).position(|part| part == victim.as_bytes()).unwrap();
    bytes[at / 4096 * 4096..][..4096].fill(0xaa);
    std::fs::write(home.database(), &bytes).unwrap();

    let (journal, moved_to) = Journal::recover_sqlite(&home.database(), home.key()).await.unwrap();
    let repair = journal.begin_repair(records[0].wallet).await.unwrap();
    let salvaged = repair.salvage(|_, _| Ok(None)).await.unwrap();
    repair.finish().await.unwrap();

    assert!((180..200).contains(&salvaged), "{salvaged}");
    let unsettled = journal.unsettled(records[0].wallet, records[0].agent).await.unwrap();
    assert_eq!((unsettled.first(), unsettled.last()), (records.first(), records.last()));
    assert_eq!(std::fs::read(moved_to.unwrap()).unwrap(), bytes);
}
