use super::harness::*;
use bursar_client::audit::{self, Filter, Origin::*};
use bursar_client::journal::Record;
use bursar_client::program::{Approver, Payment};
use bursar_client::{IntentId, Pubkey, Status};
use serde_json::{Value, json};
use solana_rpc_client_api::request::RpcRequest;
use solana_signer::Signer;

#[tokio::test]
async fn a_long_history_is_paged_through_from_nothing() {
    let world = World::new().await;
    let (vault, owner) = (world.vault().await, world.owner.pubkey());
    let withdrawals: Vec<_> = (1..=300).map(|n| [PROGRAM.withdraw_sol(&vault, owner, n)]).collect();
    for some in withdrawals.chunks(30) {
        futures::future::join_all(some.iter().map(|withdraw| world.send(withdraw))).await;
    }
    let short_pages = world.node(|request, answer| {
        if let (RpcRequest::GetSignaturesForAddress, Value::Array(listed)) = (request, answer) {
            listed.truncate(70);
        }
    });
    let (vault, journal) = (world.vault().await, world.journal.clone());
    let sync =
        tokio::spawn(async move { audit::sync(&short_pages, PROGRAM, &journal, &vault).await });
    assert_eq!(sync.await.unwrap().unwrap().new_events, 301);

    let (vault, silent) = (world.vault().await, world.node(|request, _| panic!("asked {request}")));
    let report = audit::verify(&silent, PROGRAM, &world.journal, &vault).await.unwrap();
    assert_eq!((report.problem, report.mirror.unwrap().sequence), (None, 301));
    assert_eq!(world.events(&world.rpc, 250).await.unwrap().len(), 51);
}

#[tokio::test]
async fn a_reopened_vault_starts_a_new_history() {
    let world = World::new().await;
    world.pay_raw(&payment(IntentId::random())).await;
    let (vault, before) = (world.vault().await, world.wallet().await);
    world.sync().await;
    world.send(&[PROGRAM.remove_agent(&vault, &world.agent_at(world.agent).await)]).await;
    let [create, fund] = world.creation().await;
    world.send(&[PROGRAM.close_vault(&vault), create, fund]).await;

    let (vault, unlogged) = (world.vault().await, world.node_without_logs());
    assert_eq!(audit::sync(&unlogged, PROGRAM, &world.journal, &vault).await.unwrap().sequence, 1);
    assert_eq!(world.events(&world.rpc, 0).await.unwrap().len(), 1);
    let old = audit::history(&world.journal, before, &Filter::default()).await.unwrap();
    assert_eq!((old.rows.len(), world.rows(Filter::default()).await.len()), (2, 1));
}

#[tokio::test]
async fn only_a_writers_spends_that_the_journal_lacks_are_unknown() {
    let world = World::new().await;
    world.pay_raw(&payment(IntentId::random())).await;
    audit::mark_writer(&world.journal, &world.vault().await, world.agent, &world.key.pubkey())
        .await
        .unwrap();
    let paid = world.pay(IntentId::random()).await;
    let cosigned = Payment {
        approver: Some(Approver { deadline: i64::MAX, request: None }),
        ..payment(IntentId::random())
    };
    world.intend(&cosigned).await;
    world.pay_raw(&cosigned).await;
    assert_eq!(world.sync().await.unknown_spends, []);

    let (intended, refused) = (payment(IntentId::random()), payment(IntentId::random()));
    world.intend(&intended).await;
    world.journal.append(&world.intend(&refused).await.next(Status::Denied)).await.unwrap();
    let mut thefts = Vec::new();
    for theft in [
        payment(IntentId::random()),
        payment(paid.intent_id),
        refused,
        Payment { amount: 2 * CENT, ..intended.clone() },
        Payment { recipient: Pubkey::new_from_array([8; 32]), ..intended.clone() },
    ] {
        thefts.push(world.pay_raw(&theft).await);
    }
    let (vault, agent) = (world.vault().await, world.agent_at(world.agent).await);
    thefts.push(world.send(&[PROGRAM.top_up(&vault, &agent, CENT, [1; 16], &[])]).await);
    thefts.push(
        world
            .send(&[PROGRAM.request_approval(&vault, &agent, &payment(IntentId::random()), "", "")])
            .await,
    );
    let twice = world.transfer(&intended).await;
    thefts.push(world.send(&[twice.clone(), twice]).await);

    let unknown = world.sync().await.unknown_spends;
    assert!(unknown.iter().map(|event| &event.signature).eq(&thefts));
    let expected = [&[Control, External, Journal, Journal][..], &[Unknown; 7], &[Journal, Unknown]];
    assert_eq!(world.origins().await, expected.concat());
    let again = world.sync().await;
    assert_eq!((again.unknown_spends.len(), again.unknown_total), (0, 8));
}

#[tokio::test]
async fn a_plain_mark_makes_a_writer_from_its_time_on() {
    let world = World::new().await;
    world
        .journal
        .mark(world.wallet().await, world.agent, &audit::writer_mark(&world.key.pubkey()))
        .await
        .unwrap();
    bursar_localnet::control::warp(&world.rpc, std::time::Duration::from_secs(5)).await.unwrap();
    world.pay_raw(&payment(IntentId::random())).await;
    assert_eq!(world.sync().await.unknown_total, 1);
}

#[tokio::test]
async fn several_processes_store_each_event_and_tell_of_each_theft_once() {
    let world = World::attached().await;
    for _ in 0..3 {
        world.pay_raw(&payment(IntentId::random())).await;
    }
    let vault = world.vault().await;
    let syncs = (0..4).map(async |_| {
        audit::sync(&world.rpc, PROGRAM, &world.reopen().await, &vault).await.unwrap()
    });
    let synced = futures::future::join_all(syncs).await;
    assert!(synced.iter().all(|one| one.sequence == 4));
    assert_eq!(synced.iter().map(|one| one.new_events).sum::<u64>(), 4);
    assert_eq!(synced.iter().map(|one| one.unknown_spends.len()).sum::<usize>(), 3);
}

#[tokio::test]
async fn a_fork_drops_its_events_and_reopens_what_they_confirmed() {
    for replacements in 0..=3 {
        let world = World::attached().await;
        let kept = world.pay(IntentId::random()).await;
        let before = world.rpc.get_account(&world.address).await.unwrap();
        let lost = world.pay(IntentId::random()).await;
        let theft = world.pay_raw(&payment(IntentId::random())).await;
        assert_eq!(world.sync().await.unknown_total, 1);

        world.restore(&before).await;
        for _ in 0..replacements {
            world.pay(IntentId::random()).await;
        }
        let node = world.node_without(&[&lost.attempt.as_ref().unwrap().signature, &theft]);
        let synced =
            audit::sync(&node, PROGRAM, &world.journal, &world.vault().await).await.unwrap();
        assert_eq!((synced.forked, synced.new_events, synced.unknown_total), (2, replacements, 0));

        let unsettled = world.journal.unsettled(lost.wallet, lost.agent).await.unwrap();
        let [Record { status: Status::Pending, intent_id, attempt, .. }] = &unsettled[..] else {
            panic!("{unsettled:?}");
        };
        assert_eq!((*intent_id, attempt), (lost.intent_id, &lost.attempt));
        assert_eq!(world.journal.latest(kept.wallet, kept.intent_id).await, Ok(Some(kept)));
        assert!(world.rows(Filter::default()).await.iter().all(|row| row.origin != Unknown));

        world.pay_raw(&payment(lost.intent_id)).await;
        assert_eq!(world.sync().await.unknown_total, 0, "paying it again is no theft");
        assert_eq!(world.events(&world.rpc, 1).await.unwrap().len() as u64, replacements + 2);
    }
}

#[tokio::test]
async fn an_old_state_or_a_lagging_node_is_not_taken_for_a_fork() {
    let world = World::attached().await;
    let (old, account) =
        (world.vault().await, world.rpc.get_account(&world.address).await.unwrap());
    world.pay(IntentId::random()).await;
    world.sync().await;
    assert_eq!(audit::sync(&world.rpc, PROGRAM, &world.journal, &old).await.unwrap().forked, 0);

    world.restore(&account).await;
    let generation = old.revision.generation;
    let lagging = world.node(move |request, answer| {
        if request == RpcRequest::GetAccountInfo {
            answer["context"]["slot"] = json!(generation);
        }
    });
    let synced = audit::sync(&lagging, PROGRAM, &world.journal, &old).await.unwrap();
    assert_eq!((synced.forked, synced.sequence), (0, 2));
}

#[tokio::test]
async fn a_node_with_a_hole_in_its_history_changes_nothing() {
    let world = World::attached().await;
    world.sync().await;
    let hidden = world.pay_raw(&payment(IntentId::random())).await;
    world.pay(IntentId::random()).await;
    let (node, vault) = (world.node_without(&[&hidden]), world.vault().await);
    assert!(audit::sync(&node, PROGRAM, &world.journal, &vault).await.is_err());
    assert_eq!(world.origins().await, [Control]);
    assert_eq!(world.sync().await.unknown_spends[0].signature, hidden);
}
