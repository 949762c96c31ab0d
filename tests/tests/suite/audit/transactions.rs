//! Transactions that are written by hand, in the shapes that a node can return.

use super::harness::PROGRAM;
use anchor_lang::Event;
use base64::prelude::{BASE64_STANDARD, Engine};
use bursar::event::{Effect, Entry, EventKind, VaultEvent};
use bursar_client::Pubkey;
use bursar_client::audit::{Sighting, events_in};
use serde_json::{Value, json};
use solana_instruction::Instruction;
use solana_message::{AddressLookupTableAccount, Message, VersionedMessage, v0, v1};
use solana_transaction::versioned::VersionedTransaction;

const OWNER: Pubkey = Pubkey::new_from_array([1; 32]);
const VAULT: Pubkey = Pubkey::new_from_array([2; 32]);
const OTHER: Pubkey = Pubkey::new_from_array([3; 32]);

fn freeze() -> Instruction {
    PROGRAM.freeze(OWNER, VAULT, None)
}

fn frozen() -> Entry {
    Entry { party: OWNER, ..Entry::of(EventKind::Frozen) }
}

fn log_of(sequence: u64) -> String {
    let effect = Effect { time: 5, moved: 0, rent: 0, micro_usd: 0 };
    let event = VaultEvent {
        hash: [9; 32],
        sequence,
        intent_id: [0; 16],
        kind: frozen().kind.into(),
        effect,
    };
    format!("Program data: {}", BASE64_STANDARD.encode(event.data()))
}

fn invoke(program: Pubkey, depth: u8) -> String {
    format!("Program {program} invoke [{depth}]")
}

fn success(program: Pubkey) -> String {
    format!("Program {program} success")
}

fn legacy(instructions: &[Instruction]) -> VersionedMessage {
    VersionedMessage::Legacy(Message::new(instructions, Some(&OWNER)))
}

fn sightings(message: VersionedMessage, mut meta: Value) -> Vec<Sighting> {
    let signed = VersionedTransaction { signatures: vec![Default::default()], message };
    let encoded = BASE64_STANDARD.encode(wincode::serialize(&signed).unwrap());
    let rest = json!({ "status": { "Ok": null }, "fee": 0, "preBalances": [], "postBalances": [] });
    meta.as_object_mut().unwrap().extend(rest.as_object().unwrap().clone());
    let answer = json!({ "slot": 1, "transaction": [encoded, "base64"], "meta": meta });
    events_in(PROGRAM, &VAULT, &serde_json::from_value(answer).unwrap()).unwrap()
}

/// The entry and the logged sequence number, or 0, of each event.
fn found(message: VersionedMessage, meta: Value) -> Vec<(Entry, u64)> {
    sightings(message, meta).iter().map(|seen| (seen.event.entry, seen.event.sequence)).collect()
}

#[test]
fn every_version_of_transaction_is_read() {
    let logs = [invoke(PROGRAM.id, 1), log_of(7), success(PROGRAM.id)];
    let table = AddressLookupTableAccount { key: OTHER, addresses: vec![VAULT] };
    let v0 = v0::Message::try_compile(&OWNER, &[freeze()], &[table], Default::default()).unwrap();
    assert!(!v0.account_keys.contains(&VAULT));
    let v1 = v1::Message::try_compile(&OWNER, &[freeze()], Default::default()).unwrap();
    for (message, loaded) in [
        (legacy(&[freeze()]), vec![]),
        (VersionedMessage::V0(v0), vec![VAULT.to_string()]),
        (VersionedMessage::V1(v1), vec![]),
    ] {
        let loaded = json!({ "writable": loaded, "readonly": [] });
        let meta = json!({ "logMessages": logs, "loadedAddresses": loaded });
        assert_eq!(found(message, meta), [(frozen(), 7)]);
    }
}

#[test]
fn a_call_through_another_program_is_read_with_or_without_its_log() {
    let message = legacy(&[Instruction { program_id: OTHER, ..freeze() }]);
    let place = |key| message.static_account_keys().iter().position(|at| *at == key);
    let inner = json!([{ "index": 0, "instructions": [{
        "programIdIndex": place(PROGRAM.id),
        "accounts": ([OWNER, VAULT, PROGRAM.id].map(place)),
        "data": bs58::encode(freeze().data).into_string(),
    }]}]);
    let whole =
        [invoke(OTHER, 1), invoke(PROGRAM.id, 2), log_of(7), success(PROGRAM.id), log_of(8)];
    // The runtime lets short lines through after the limit, so the stack can no longer be trusted.
    let cut = [invoke(OTHER, 1), invoke(PROGRAM.id, 2), "Log truncated".into(), log_of(8)];
    for (logs, sequence) in [(json!(whole), 7), (json!(cut), 0), (Value::Null, 0)] {
        let meta = json!({ "logMessages": logs, "innerInstructions": inner });
        assert_eq!(found(message.clone(), meta), [(frozen(), sequence)]);
    }
}

#[test]
fn another_programs_look_alike_logs_count_for_nothing() {
    let imitation = Instruction { program_id: OTHER, ..freeze() };
    let mut logs = vec![
        invoke(OTHER, 1),
        log_of(1),
        format!("Program log: {}", invoke(PROGRAM.id, 2)),
        format!("Program log: x\n{}\n{}", invoke(PROGRAM.id, 2), log_of(2)),
        "Program log: invoke [2]".into(),
        "Program log: success".into(),
        "Program log: Log truncated".into(),
        log_of(3),
        success(OTHER),
    ];
    assert_eq!(found(legacy(std::slice::from_ref(&imitation)), json!({ "logMessages": logs })), []);

    logs.extend([invoke(PROGRAM.id, 1), log_of(7), invoke(OTHER, 2), log_of(4), success(OTHER)]);
    let both = legacy(&[imitation, freeze()]);
    assert_eq!(found(both, json!({ "logMessages": logs })), [(frozen(), 7)]);
}

#[test]
fn a_failed_transaction_and_another_vaults_call_have_no_events() {
    let logs = [invoke(PROGRAM.id, 1), log_of(7), success(PROGRAM.id)];
    let failed =
        json!({ "logMessages": logs, "err": { "InstructionError": [1, "InvalidArgument"] } });
    assert_eq!(found(legacy(&[freeze()]), failed), []);
    assert_eq!(found(legacy(&[PROGRAM.freeze(OWNER, OTHER, Some(VAULT))]), json!({})), []);
}

#[test]
fn bytes_after_the_arguments_do_not_hide_a_call() {
    let mut padded = freeze();
    padded.data.extend([1, 2, 3]);
    assert_eq!(found(legacy(&[padded]), json!({})), [(frozen(), 0)]);
}
