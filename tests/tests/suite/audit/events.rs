use super::harness::*;
use bursar::event::EventKind;
use bursar::{Role, WITHDRAW_ALL};
use bursar_client::audit::{self, ChainEvent};
use bursar_client::program::{Approver, Payment, TokenRoute, parse_name};
use bursar_client::{ErrorCode, IntentId};
use bursar_localnet::control::airdrop_token;
use serde_json::{Value, json};
use solana_keypair::Keypair;
use solana_rpc_client_api::request::RpcRequest;
use solana_signer::Signer;
use std::collections::BTreeSet;

/// Runs every instruction that has an event. Returns the child wallet's address.
async fn run_every_instruction(world: &World) -> bursar_client::Pubkey {
    let (owner, heir, address) = (world.owner.pubkey(), Keypair::new(), world.address);
    let (vault, agent) = (world.vault().await, world.agent_at(world.agent).await);
    let new = || payment(IntentId::random());
    let route = |to| TokenRoute::between(&address, &to, usdc().mint, usdc().token_program);
    for wallet in [address, owner] {
        airdrop_token(&world.rpc, wallet, usdc().mint, 50 * CENT).await.unwrap();
    }
    let token = TokenRoute { rent_payer: Some(owner), ..route(new().recipient) };
    world.pay_raw(&Payment { token: Some(token), ..new() }).await;
    world.send(&[PROGRAM.top_up(&vault, &agent, CENT, [1; 16], &[])]).await;
    let cosigner = Approver { deadline: i64::MAX, request: None };
    world.pay_raw(&Payment { approver: Some(cosigner), ..new() }).await;

    world.rpc.request_airdrop(&agent.key, SOL).await.unwrap();
    for is_approved in [true, false] {
        let (vault, asked) = (world.vault().await, new());
        let request = PROGRAM.next_request_address(&vault);
        world.send(&[PROGRAM.request_approval(&vault, &agent, &asked, "why", "")]).await;
        if is_approved {
            let approver = Some(Approver { request: Some(request), ..cosigner });
            world.pay_raw(&Payment { approver, ..asked }).await;
        } else {
            world.send(&[PROGRAM.reject_request(owner, address, request)]).await;
        }
    }

    world.send(&[PROGRAM.set_wallet_quota(&vault, true, 3)]).await;
    let [child, second] = ["child", "second"].map(|name| parse_name(name).unwrap());
    world.send(&[PROGRAM.open_wallet(&vault, &agent, &child, [2; 16], &[])]).await;
    for whom in [None, Some(world.agent)] {
        world.send(&[PROGRAM.freeze(owner, address, whom)]).await;
        world.send(&[PROGRAM.unfreeze(&world.vault().await, whom)]).await;
    }
    let policy = world.stage("[limits.SOL]\nper_tx = \"2\"\ndaily = \"3\"").await;
    let vault = world.vault().await;
    world.send(&[PROGRAM.commit_policy(&vault, Some(&agent), Some(&policy), owner)]).await;
    world.send(&[PROGRAM.commit_policy(&world.vault().await, None, None, owner)]).await;
    let key = Keypair::new().pubkey();
    world.send(&[PROGRAM.add_agent(&world.vault().await, owner, (&second, key), &policy)]).await;
    let second = world.agent_at(PROGRAM.agent_address(&address, &second)).await;
    world
        .send(&[
            PROGRAM.rotate_agent(&vault, &second, Keypair::new().pubkey()),
            PROGRAM.remove_agent(&vault, &second),
            PROGRAM.remove_agent(&vault, &world.agent_at(world.agent).await),
            PROGRAM.withdraw_sol(&vault, owner, CENT),
            PROGRAM.withdraw_token(&vault, &route(owner), WITHDRAW_ALL),
            PROGRAM.close_token_account(&vault, route(owner).source, usdc().token_program),
        ])
        .await;
    let propose = PROGRAM.set_role(&world.vault().await, &[], Role::NextOwner, Some(heir.pubkey()));
    world.send(&[propose]).await;
    world.send_with(&[PROGRAM.accept_ownership(&world.vault().await)], &[&heir]).await;
    world.send_with(&[PROGRAM.close_vault(&world.vault().await)], &[&heir]).await;
    PROGRAM.vault_address(&address, &child)
}

#[tokio::test]
async fn every_kind_of_event_is_rebuilt_without_its_log() {
    let world = World::new().await;
    let child = run_every_instruction(&world).await;
    for vault in [world.vault().await, world.vault_at(child).await] {
        let logged = audit::events_after(&world.rpc, PROGRAM, &vault, 0).await.unwrap();
        let rebuilt = audit::events_after(&world.node_without_logs(), PROGRAM, &vault, 0).await;
        assert_eq!(logged.len() as u64, vault.sequence);
        for (logged, rebuilt) in logged.iter().zip(rebuilt.unwrap()) {
            assert!(logged.rent.is_some() && rebuilt.rent.is_none(), "{logged:?}");
            assert!(rebuilt.moved.is_none() || rebuilt.moved == logged.moved, "{logged:?}");
            let ChainEvent { time, moved, rent, micro_usd, .. } = *logged;
            assert_eq!(*logged, ChainEvent { time, moved, rent, micro_usd, ..rebuilt });
        }
    }

    let events = world.events(&world.rpc, 0).await.unwrap();
    let kinds: BTreeSet<_> = events.iter().map(|event| event.entry.kind).collect();
    assert!(kinds.into_iter().eq(1..=EventKind::TokenAccountClosed as u8));
    assert!(events[1].rent > Some(0) && events[1].decimals == Some(usdc().decimals));
    assert!(events[4].request.is_some() && events[4].request == events[5].request);

    world.sync().await;
    let stored = audit::mirrored(&world.journal, &world.vault().await, 0, 99).await.unwrap();
    assert!(stored.into_iter().map(|one| one.event).eq(events));
}

#[tokio::test]
async fn events_past_the_runtimes_log_limit_are_recovered() {
    let world = World::new().await;
    let freeze = PROGRAM.freeze(world.key.pubkey(), world.address, Some(world.agent));
    world.send(&vec![freeze; 40]).await;
    for after in [1, 39] {
        let events = world.events(&world.rpc, after).await.unwrap();
        assert!(events.iter().map(|event| event.sequence).eq(after + 1..=41));
        assert_eq!(events.last().map(|last| last.rent), Some(None), "its log was not lost");
    }
}

#[tokio::test]
async fn events_stop_at_the_given_state_and_none_cost_no_call() {
    let world = World::new().await;
    let mut signatures = Vec::new();
    for _ in 0..3 {
        signatures.push(world.pay_raw(&payment(IntentId::random())).await);
    }
    let then = world.vault().await;
    world.pay_raw(&payment(IntentId::random())).await;

    let events = audit::events_after(&world.rpc, PROGRAM, &then, 2).await.unwrap();
    assert!(events.iter().map(|event| &event.signature).eq(&signatures[1..]));
    let silent = world.node(|request, _| panic!("asked {request}"));
    assert_eq!(audit::events_after(&silent, PROGRAM, &then, 4).await, Ok(Vec::new()));
    assert!(audit::events_after(&silent, PROGRAM, &then, 5).await.is_err());
}

#[tokio::test]
async fn a_node_that_leaves_anything_out_is_an_error() {
    let world = World::new().await;
    let mut signatures = Vec::new();
    for _ in 0..3 {
        signatures.push(world.pay_raw(&payment(IntentId::random())).await);
    }
    let mut nodes: Vec<_> = signatures.iter().map(|one| world.node_without(&[one])).collect();
    nodes.push(world.node(|request, answer| {
        if request == RpcRequest::GetTransaction {
            *answer = Value::Null;
        }
    }));
    nodes.push(world.node(|request, answer| {
        if request == RpcRequest::GetTransaction {
            answer["meta"]["err"] = json!("AccountInUse");
        }
    }));
    for refused in futures::future::join_all(nodes.iter().map(|node| world.events(node, 1))).await {
        assert_eq!(refused.unwrap_err().code, ErrorCode::ChainError);
    }
}

#[tokio::test]
async fn history_that_is_pruned_only_before_the_events_wanted_is_enough() {
    let world = World::new().await;
    let creation = world.events(&world.rpc, 0).await.unwrap().remove(0).signature;
    let paid = world.pay_raw(&payment(IntentId::random())).await;
    let pruned = world.node_without(&[&creation]);
    assert_eq!(world.events(&pruned, 1).await.unwrap()[0].signature, paid);
    assert!(world.events(&pruned, 0).await.unwrap_err().message.contains("full history"));
}
