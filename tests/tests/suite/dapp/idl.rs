//! A client that knows Bursar only by its IDL. Of our crates it takes a network and a policy's bytes.

// The generated code tests for Solana's target and for Anchor's features.
#![allow(unexpected_cfgs)]

use anchor_client::{Client, ClientError, Cluster, CommitmentConfig};
use anchor_lang::{self, AccountDeserialize, declare_program, prelude::Pubkey, system_program};
use base64::prelude::{BASE64_STANDARD, Engine};
use bursar_client::policy::{PolicyDoc, Target};
use bursar_localnet::{Localnet, Options};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use solana_instruction::error::InstructionError;
use solana_keypair::Keypair;
use solana_signer::Signer;
use solana_transaction_error::TransactionError;
use std::{error::Error, sync::Arc};

// Reads tests/idls/bursar.json, which is a link to the committed IDL.
declare_program!(bursar);
use self::bursar::client::{accounts, args};
use self::bursar::{accounts::Vault, constants, error::BursarError, parsers::Event, types};

const SOL: u64 = 1_000_000_000;

fn derive(seeds: &[&[u8]]) -> Pubkey {
    Pubkey::find_program_address(seeds, &self::bursar::ID).0
}

fn idl() -> Value {
    serde_json::from_str(include_str!("../../../idls/bursar.json")).unwrap()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap().iter()
}

fn error_number(error: ClientError) -> Option<u32> {
    let ClientError::SolanaClientError(error) = error else { return None };
    match error.get_transaction_error()? {
        TransactionError::InstructionError(_, InstructionError::Custom(code)) => Some(code),
        _ => None,
    }
}

#[tokio::test]
async fn the_idl_is_enough_to_open_a_vault_pay_and_read_the_event() -> Result<(), Box<dyn Error>> {
    let network = Localnet::start(Options::default()).await?;
    let (owner_key, agent_key) = (Arc::new(Keypair::new()), Arc::new(Keypair::new()));
    let (owner, key, recipient) = (owner_key.pubkey(), agent_key.pubkey(), Pubkey::new_unique());
    // The second address is for WebSockets, which this test does not use.
    let cluster = Cluster::Custom(network.rpc_url().into(), network.rpc_url().into());
    let client = Client::new_with_options(cluster, owner_key, CommitmentConfig::confirmed());
    let program = client.program(self::bursar::ID)?;
    let rpc = program.rpc();
    rpc.poll_for_signature_with_commitment(
        &rpc.request_airdrop(&owner, 10 * SOL).await?,
        rpc.commitment(),
    )
    .await?;

    let target = Target::new(bursar_client::known::Cluster::Local, 1_800_000_000);
    let bytes = PolicyDoc::from_toml("limits.SOL.daily = 1")?.compile(&target)?.bytes().to_vec();
    let (hash, total_len): ([u8; 32], _) = (Sha256::digest(&bytes).into(), bytes.len() as u32);
    let vault = derive(&[constants::VAULT, owner.as_ref(), b"shop"]);
    let agent = derive(&[constants::AGENT, vault.as_ref(), b"main"]);
    let policy = derive(&[constants::POLICY, vault.as_ref(), owner.as_ref(), &hash]);
    let system_program = system_program::ID;
    program
        .request()
        .accounts(accounts::StagePolicy { stager: owner, policy, system_program })
        .args(args::StagePolicy {
            args: types::StagePolicyArgs { vault, hash, total_len, offset: 0, bytes },
        })
        .send()
        .await?;
    let first_agent = types::NewAgent { name: "main".into(), key, policy_hash: hash };
    program
        .request()
        .instruction(solana_system_interface::instruction::transfer(&owner, &vault, 5 * SOL))
        .accounts(accounts::CreateVault {
            owner,
            payer: owner,
            vault,
            agent,
            policy,
            system_program,
        })
        .args(args::CreateVault {
            args: types::CreateVaultArgs { label: "shop".into(), agent: first_agent },
        })
        .send()
        .await?;
    let opened: Vault = program.account(vault).await?;
    assert_eq!((opened.owner, opened.sequence), (owner, 1));

    let pay = |amount| {
        let args = types::TransferArgs { amount, intent_id: [7; 16], lane: 0, approval: None };
        let accounts = accounts::TransferSol {
            vault,
            agent,
            policy,
            signer: key,
            recipient,
            shared_policy: None,
            clock: None,
            cosigner: None,
            request: None,
        };
        program
            .request()
            .accounts(accounts)
            .args(args::TransferSol { args })
            .signer(agent_key.clone())
    };
    let signature = pay(SOL).send().await?;
    let refusal = error_number(pay(1).send().await.unwrap_err());
    assert_eq!((refusal, u32::from(BursarError::DailyCapExceeded)), (Some(6081), 6081));
    assert_eq!(rpc.get_balance(&recipient).await?, SOL);
    assert_eq!(rpc.get_balance(&vault).await?, 4 * SOL);

    let config = serde_json::from_value(json!({ "commitment": "confirmed" }))?;
    let landed = serde_json::to_value(rpc.get_transaction_with_config(&signature, config).await?)?;
    let logged = items(&landed["meta"]["logMessages"])
        .find_map(|line| line.as_str()?.strip_prefix("Program data: "))
        .ok_or("no event was logged")?;
    let Event::VaultEvent(event) = Event::parse(&BASE64_STANDARD.decode(logged)?)?;
    assert_eq!((event.kind, event.sequence, event.effect.moved), (1, 2, SOL));
    assert_eq!(event.intent_id, [7; 16]);
    let sol: Pubkey = "So11111111111111111111111111111111111111112".parse()?;
    let entry = (SOL, agent, recipient, sol, event.intent_id, [1u8, 0, 0, 0, 0, 0, 0, 0]);
    let hashed = anchor_lang::prelude::borsh::to_vec(&(opened.audit_hash, event.sequence, entry))?;
    assert_eq!(event.hash[..], Sha256::digest(hashed)[..]);
    assert_eq!(program.account::<Vault>(vault).await?.audit_hash, event.hash);

    // Counters follow an agent's fields, and Anchor's decoder takes no more than the fields.
    type Agent = self::bursar::accounts::Agent;
    let data = rpc.get_account_data(&agent).await?;
    let stored = Agent::try_deserialize(&mut &data[..8 + size_of::<Agent>()])?;
    assert_eq!((stored.vault, stored.key, stored.policy), (vault, key, policy));
    Ok(())
}

#[test]
fn every_seed_in_the_idl_names_an_argument_or_a_distinct_account() {
    let idl = idl();
    let mut derived = 0;
    for instruction in items(&idl["instructions"]) {
        for account in items(&instruction["accounts"]).filter(|account| account["pda"].is_object())
        {
            let seeds: Vec<_> = items(&account["pda"]["seeds"]).collect();
            for (at, seed) in seeds.iter().enumerate().filter(|(_, seed)| seed["kind"] != "const") {
                let list = if seed["kind"] == "arg" { "args" } else { "accounts" };
                let root = seed["path"].as_str().unwrap().split('.').next().unwrap();
                let is_named = items(&instruction[list]).any(|item| item["name"] == root);
                assert!(is_named && !seeds[..at].contains(seed), "{}: {seed}", instruction["name"]);
            }
            derived += 1;
        }
    }
    assert!(derived > 0);
}

#[test]
fn the_manual_lists_the_idls_errors_and_instructions() {
    let (idl, page) = (idl(), include_str!("../../../../docs/dapps.md"));
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let row = |error: &Value| {
        format!("| {} | `{}` | {} |", error["code"], text(&error["name"]), text(&error["msg"]))
    };
    let expected: Vec<_> = items(&idl["errors"]).map(row).collect();
    let (_, section) = page.split_once("\n## Errors").unwrap();
    let listed: Vec<_> = section.lines().filter(|line| line.starts_with("| 6")).collect();
    assert!(listed == expected, "docs/dapps.md should have:\n{}", expected.join("\n"));

    for name in items(&idl["instructions"]).map(|instruction| text(&instruction["name"])) {
        assert!(page.contains(&format!("`{name}`")), "docs/dapps.md lacks `{name}`");
    }
}
