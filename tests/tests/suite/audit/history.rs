use super::harness::*;
use bursar::token::SOL_MINT;
use bursar_client::audit::{self, Filter, Origin, Row};
use bursar_client::journal::Record;
use bursar_client::{Error, ErrorCode, IntentId, Status};
use solana_signer::Signer;

const REASON: &str = "=HYPERLINK(\"x\"),\n\"two\" lines";

/// The wallet's creation, a payment, a denial, a theft and a withdrawal.
async fn busy_world() -> World {
    let world = World::attached().await;
    world.pay(IntentId::random()).await;
    let denied = Record {
        reason: Some(REASON.into()),
        error: Some(Error::new(ErrorCode::Frozen, "Frozen.")),
        ..world.intend(&payment(IntentId::random())).await.next(Status::Denied)
    };
    world.journal.append(&denied).await.unwrap();
    world.pay_raw(&payment(IntentId::random())).await;
    bursar_localnet::control::warp(&world.rpc, std::time::Duration::from_secs(3600)).await.unwrap();
    world.send(&[PROGRAM.withdraw_sol(&world.vault().await, world.owner.pubkey(), SOL / 2)]).await;
    world.sync().await;
    world
}

#[tokio::test]
async fn history_shows_each_intent_and_each_other_event_once() {
    let world = busy_world().await;
    let all = world.rows(Filter::default()).await;
    assert!(all.is_sorted_by(|newer, older| newer.time >= older.time));
    let count = |origin| all.iter().filter(|row| row.origin == origin).count();
    assert_eq!([Origin::Journal, Origin::Control, Origin::Unknown].map(count), [2, 2, 1]);
    assert_eq!((all[0].kind, all[0].amount.as_deref()), ("withdrawn", Some("0.5")));
    let theft = all.iter().find(|row| row.origin == Origin::Unknown).unwrap();
    assert!(theft.summary.contains("stolen") && theft.summary.contains("0.01 SOL"));
    let proof = world.journal.prove(world.wallet().await, theft.position).await.unwrap();
    assert!(proof.entry.contains(theft.tx_id.as_ref().unwrap()));

    let any = Filter::default;
    for (filter, rows) in [
        (Filter { status: Some(Status::Denied), ..any() }, 1),
        (Filter { status: Some(Status::Pending), ..any() }, 0),
        (Filter { agent: Some(world.agent), ..any() }, 4),
        (Filter { mint: Some(usdc().mint), ..any() }, 0),
        (Filter { mint: Some(SOL_MINT), status: Some(Status::Confirmed), ..any() }, 3),
        (Filter { since: Some(all[0].time), ..any() }, 1),
        (Filter { until: Some(all[0].time), ..any() }, 4),
    ] {
        assert_eq!(world.rows(filter.clone()).await.len(), rows, "{filter:?}");
    }

    let wallet = world.wallet().await;
    let (mut paged, mut filter) = (Vec::<Row>::new(), Filter { limit: 2, ..any() });
    while paged.is_empty() || filter.before.is_some() {
        let page = audit::history(&world.journal, wallet, &filter).await.unwrap();
        paged.extend(page.rows);
        filter.before = page.next;
    }
    assert_eq!(paged, all);
    for bad in [Filter { limit: 0, ..any() }, Filter { before: Some("x".into()), ..any() }] {
        let refused = audit::history(&world.journal, wallet, &bad).await.unwrap_err();
        assert_eq!(refused.code, ErrorCode::ValidationFailed);
    }
}

#[tokio::test]
async fn an_agents_text_stays_one_inert_cell() {
    let world = busy_world().await;
    let mut file = Vec::new();
    let denials = world.rows(Filter { status: Some(Status::Denied), ..Filter::default() }).await;
    audit::write_csv(&denials, &mut file).unwrap();

    let mut reader = csv::Reader::from_reader(file.as_slice());
    let rows: Vec<std::collections::HashMap<String, String>> =
        reader.deserialize().map(Result::unwrap).collect();
    let [row] = &rows[..] else { panic!("{rows:?}") };
    assert_eq!(row["reason"], format!("'{REASON}"));
    assert_eq!([&row["amount"], &row["status"], &row["error_code"]], ["0.01", "denied", "FROZEN"]);
}
