//! The tests that every [`Store`] must pass.

use super::{Attempt, BookState, CHECKPOINT_ENTRIES, Changes, Journal, JournalKey, Locked};
use super::{Query, Record, Store, WalletId, book::name_of, corrupt};
use crate::{ErrorCode, IntentId, Pubkey, Result, Status};
use futures::future::try_join_all;
use jiff::Timestamp;

/// Runs the suite. Each call of `connect` must give a new connection to the same storage, as
/// another process would have. The suite only adds wallets with random addresses.
///
/// # Panics
///
/// If the store answers wrongly.
pub async fn run<S: Store>(connect: impl AsyncFn() -> Result<S>) -> Result<()> {
    let key = JournalKey::from_secret(&hex::encode(rand::random::<[u8; 32]>()))?;
    let stores = try_join_all((0..4).map(|_| connect())).await?;
    let journals: Vec<_> =
        stores.into_iter().map(|store| Journal::new(store, key.clone())).collect();
    let (one, other) = (&journals[0], &journals[1]);

    records_are_read_back_by_every_route(one, other).await?;
    one_writer_wins_each_step(&journals).await?;
    lists_show_only_the_newest_record_of_each_intent(one).await?;
    pages_neither_skip_nor_repeat(one).await?;
    checkpoints_prove_entries(one, other).await?;
    a_refused_plan_writes_nothing(one).await?;
    damage_stops_all_writers_until_it_is_repaired(one, other).await?;
    for journal in journals {
        journal.close().await;
    }
    Ok(())
}

/// A pending record in a wallet of its own.
pub(crate) fn first_record() -> Record {
    let [vault, agent] = rand::random::<[[u8; 32]; 2]>().map(Pubkey::from);
    Record::new(
        WalletId { vault, generation: u64::MAX },
        agent,
        IntentId::random(),
        Status::Pending,
    )
}

/// Another intent of the same agent, at a time in seconds.
pub(crate) fn sibling(of: &Record, status: Status, at: i64) -> Record {
    let at = Timestamp::constant(at, 0);
    Record { at, ..Record::new(of.wallet, of.agent, IntentId::random(), status) }
}

fn signed(record: Record, signature: &str) -> Record {
    let signature = signature.into();
    let attempt = Attempt { signature, transaction: None, last_valid_height: 9, vault_sequence: 1 };
    Record { attempt: Some(attempt), ..record }
}

async fn records_are_read_back_by_every_route(writer: &Journal, reader: &Journal) -> Result<()> {
    let reason = Some("'); DROP TABLE bursar_entries; --\0 $1 ? \u{1f4b8}\n".into());
    let first = signed(Record { reason, ..first_record() }, "first");
    let (wallet, agent, intent) = (first.wallet, first.agent, first.intent_id);
    let second = signed(first.next(Status::Confirmed), "second");
    assert_eq!(reader.latest(wallet, intent).await?, None);
    assert!(writer.append(&first).await? && writer.append(&second).await?);

    let second = Some(second);
    assert_eq!(reader.latest(wallet, intent).await?, second);
    assert_eq!(reader.find_intent(intent).await?, second);
    assert_eq!(reader.by_signature(wallet, "first").await?, second);
    assert_eq!(reader.by_signature(wallet, "second").await?, second);
    for unknown in ["third", "", "\0"] {
        assert_eq!(reader.by_signature(wallet, unknown).await?, None);
    }
    let reopened = WalletId { generation: 7, ..wallet };
    assert_eq!(reader.latest(reopened, intent).await?, None);
    assert_eq!(reader.by_signature(reopened, "first").await?, None);

    // A collation that ignores case or punctuation would put these in another order.
    for name in ["a b", "B", "a-c", "ab", "\0é"] {
        assert_eq!(reader.marked_at(wallet, agent, name).await?, None);
        writer.mark(wallet, agent, name).await?;
        assert!(reader.marked_at(wallet, agent, name).await? >= Some(first.at));
    }
    assert_eq!(reader.verify(wallet).await?.entries, 7);
    Ok(())
}

async fn one_writer_wins_each_step(journals: &[Journal]) -> Result<()> {
    let first = first_record();
    let mut records: Vec<_> = (0..40).map(|at| sibling(&first, Status::Pending, at)).collect();
    for _ in 0..2 {
        let races = records.iter().map(|record| {
            try_join_all(journals.iter().chain(journals).map(|journal| journal.append(record)))
        });
        for results in try_join_all(races).await? {
            assert_eq!(results.iter().filter(|won| **won).count(), 1);
        }
        records = records.iter().map(|record| record.next(Status::Pending)).collect();
    }
    assert_eq!(journals[0].verify(first.wallet).await?.entries, 80);
    Ok(())
}

async fn lists_show_only_the_newest_record_of_each_intent(journal: &Journal) -> Result<()> {
    let first = first_record();
    let (wallet, agent) = (first.wallet, first.agent);
    let pending = sibling(&first, Status::Pending, 10);
    let waiting = sibling(&first, Status::AwaitingApproval, 20);
    let denied = sibling(&first, Status::Denied, 30);
    let another_agents = Record { agent: wallet.vault, ..sibling(&first, Status::Pending, 40) };
    let paid = first.next(Status::Confirmed);
    for record in [&first, &waiting, &denied, &pending, &another_agents, &paid] {
        assert!(journal.append(record).await?);
    }
    assert_eq!(journal.unsettled(wallet, agent).await?, [pending, waiting.clone()]);
    assert_eq!(journal.recent(wallet, agent, waiting.at, 1).await?, std::slice::from_ref(&paid));
    assert_eq!(journal.recent(wallet, agent, waiting.at, 9).await?, [paid, denied, waiting]);
    Ok(())
}

async fn pages_neither_skip_nor_repeat(journal: &Journal) -> Result<()> {
    let first = first_record();
    let mut records: Vec<_> = (0..10).map(|n| sibling(&first, Status::Denied, n / 4)).collect();
    try_join_all(records.iter().map(|record| journal.append(record))).await?;
    records.sort_by_key(|record| std::cmp::Reverse((record.at, record.intent_id)));

    let (book, mut query) = (journal.book(first.wallet), Query { limit: 3, ..Query::default() });
    for expected in records.chunks(3) {
        let page = book.select::<Record>(&query).await?;
        query.before = page.last().map(|last| (last.subject.labels.at, last.subject.key.clone()));
        assert!(page.iter().map(|found| &found.body).eq(expected));
    }
    let in_a_mint = Query { mint: Some(first.agent.to_string()), limit: 3, ..Query::default() };
    assert!(book.select::<Record>(&in_a_mint).await?.is_empty());
    Ok(())
}

async fn checkpoints_prove_entries(writer: &Journal, reader: &Journal) -> Result<()> {
    let first = first_record();
    let records: Vec<_> = (0..300).map(|at| sibling(&first, Status::Denied, at)).collect();
    try_join_all(records.iter().map(|record| writer.append(record))).await?;
    writer.append(&first).await?;
    let checkpoint = reader.verify(first.wallet).await?.checkpoint;
    assert_eq!(checkpoint.as_ref().map(|made| made.last), Some(CHECKPOINT_ENTRIES));

    let old = reader.prove(first.wallet, 100).await?;
    assert_eq!(Some(&old.checkpoint), checkpoint.as_ref());
    let new = reader.prove_intent(first.wallet, first.intent_id).await?;
    assert!(new.entry.contains(&first.intent_id.to_string()));
    old.check().and(new.check())
}

async fn a_refused_plan_writes_nothing(journal: &Journal) -> Result<()> {
    let record = first_record();
    journal.append(&record).await?;
    let (store, book) = (&journal.shared.store, name_of(record.wallet));
    let refused = store.write(&book, "", &[], Box::new(|_| Err(corrupt("refused")))).await;
    assert_eq!(refused, Err(corrupt("refused")));

    // The second entry takes a position that is taken, so the first must not stay either.
    let clashing = |locked: Locked| {
        let last = locked.last.unwrap_or_default();
        let entries = (2..100).chain([1]).map(|position| super::Entry { position, ..last.clone() });
        Ok(Changes { entries: entries.collect(), ..Changes::default() })
    };
    assert!(store.write(&book, "", &[], Box::new(clashing)).await.is_err());
    assert_eq!(journal.verify(record.wallet).await?.entries, 1);
    Ok(())
}

async fn damage_stops_all_writers_until_it_is_repaired(
    one: &Journal,
    other: &Journal,
) -> Result<()> {
    let (record, elsewhere) = (first_record(), first_record());
    let (wallet, next) = (record.wallet, record.next(Status::Confirmed));
    other.append(&record).await?;
    let stranger = BookState { key_id: "another key".into(), damage: "not ours to say".into() };
    one.shared.store.stop(&name_of(wallet), &stranger).await?;
    other.check(wallet).await?;

    one.book(wallet).stop(corrupt("first")).await;
    one.book(wallet).stop(corrupt("second")).await;
    assert!(other.append(&next).await.is_err_and(|error| error.message.contains("first")));
    assert!(other.append(&elsewhere).await?);

    let (overtaken, repair) = (one.begin_repair(wallet).await?, one.begin_repair(wallet).await?);
    assert_eq!(one.shared.store.scan(&overtaken.archive, 0, 9).await?.len(), 1);
    assert!(overtaken.finish().await.is_err());
    assert_eq!(
        other.append(&next).await.map_err(|error| error.code),
        Err(ErrorCode::JournalCorrupt)
    );
    repair.salvage(|_, _| Ok(None)).await?;
    repair.finish().await?;
    assert_eq!(other.find_intent(record.intent_id).await?.as_ref(), Some(&record));
    assert!(!other.append(&record).await? && other.append(&next).await?);
    other.verify(wallet).await.map(drop)
}
