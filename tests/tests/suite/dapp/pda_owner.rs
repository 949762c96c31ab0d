//! A PDA holds a vault's roles and signs through CPI, as a multisig does.

use super::{assert_refused, call, lamports, start};
use anchor_lang::error::ErrorCode as AnchorError;
use bursar::{Role, WITHDRAW_ALL, error::BursarError};
use bursar_client::Pubkey;
use bursar_client::program::{Approver, parse_name};
use bursar_fixture::{
    AgentState, BURSAR, Error, FUNDS, Payment, Result, SOL, TestVault, VaultState, compile, send,
    stage,
};
use solana_instruction::{AccountMeta, Instruction, error::InstructionError};
use solana_keypair::Keypair;
use solana_program_test::ProgramTestContext;
use solana_signer::Signer;
use solana_system_interface::instruction::transfer;
use solana_transaction_error::TransactionError;
use subscriptions::{accounts, instruction, treasury};

/// A vault of ten SOL that a member's treasury has opened and paid for.
struct Multisig {
    context: ProgramTestContext,
    member: Keypair,
    treasury: Pubkey,
    key: Keypair,
    vault: Pubkey,
    agent: Pubkey,
}

impl Multisig {
    async fn open(policy: &str) -> Result<Multisig> {
        let (context, member, key) = (start().await, Keypair::new(), Keypair::new());
        let (payer, treasury) = (context.payer.pubkey(), treasury(&member.pubkey()));
        let (label, name) = (parse_name("dao")?, parse_name("bot")?);
        let vault = BURSAR.vault_address(&treasury, &label);
        let staged = stage(&context, vault, &compile(&context, policy).await?).await?;
        let create =
            BURSAR.create_vault(treasury, treasury, &label, (&name, key.pubkey()), &staged);
        let steps = [
            transfer(&payer, &treasury, SOL),
            execute(member.pubkey(), create),
            transfer(&payer, &vault, 10 * SOL),
        ];
        send(&context, &steps, &[&member]).await?;
        let agent = BURSAR.agent_address(&vault, &name);
        Ok(Multisig { context, member, treasury, key, vault, agent })
    }

    async fn read(&self) -> Result<(VaultState, AgentState)> {
        let account = async |address| self.context.banks_client.get_account(address).await;
        Ok((
            VaultState::decode(BURSAR, self.vault, &account(self.vault).await?.unwrap())?,
            AgentState::decode(BURSAR, self.agent, &account(self.agent).await?.unwrap())?,
        ))
    }

    async fn execute(&self, instruction: Instruction) -> Result<Vec<String>> {
        send(&self.context, &[execute(self.member.pubkey(), instruction)], &[&self.member]).await
    }

    async fn pay(&self, recipient: Pubkey, amount: u64) -> Result<Vec<String>> {
        let (vault, agent) = self.read().await?;
        let payment = Payment { recipient, amount, ..Payment::default() };
        send(&self.context, &[BURSAR.transfer(&vault, &agent, &payment)], &[&self.key]).await
    }
}

/// Wraps an instruction that the member's treasury must sign.
fn execute(member: Pubkey, inner: Instruction) -> Instruction {
    let treasury = treasury(&member);
    let accounts = accounts::Execute { member, treasury, callee: inner.program_id };
    let mut outer = call(accounts, instruction::Execute { data: inner.data });
    outer.accounts.extend(
        inner.accounts.into_iter().map(|meta| AccountMeta {
            is_signer: meta.is_signer && meta.pubkey != treasury,
            ..meta
        }),
    );
    outer
}

#[tokio::test]
async fn a_pda_opens_freezes_and_empties_its_vault() -> Result<()> {
    let dao = Multisig::open("limits.SOL.daily = 5").await?;
    let payee = Pubkey::new_unique();
    dao.pay(payee, SOL).await?;
    dao.execute(BURSAR.freeze(dao.treasury, dao.vault, None)).await?;
    assert_refused(dao.pay(payee, SOL).await, BursarError::VaultFrozen);

    let before = lamports(&dao.context, dao.treasury).await;
    dao.execute(BURSAR.withdraw_sol(&dao.read().await?.0, dao.treasury, WITHDRAW_ALL)).await?;
    assert_eq!(lamports(&dao.context, dao.treasury).await, before + 9 * SOL);
    assert_eq!(lamports(&dao.context, payee).await, SOL);
    assert_eq!(dao.read().await?.0.balance(), 0);
    Ok(())
}

#[tokio::test]
async fn only_its_member_makes_a_treasury_sign() -> Result<()> {
    let (dao, stranger) = (Multisig::open("limits.SOL.daily = 5").await?, Keypair::new());
    let withdraw = BURSAR.withdraw_sol(&dao.read().await?.0, stranger.pubkey(), SOL);
    let mut by_stranger = execute(dao.member.pubkey(), withdraw);
    by_stranger.accounts[0].pubkey = stranger.pubkey();
    let sent = send(&dao.context, &[by_stranger], &[&stranger]).await;
    assert_refused(sent, AnchorError::ConstraintSeeds);
    assert_eq!(dao.read().await?.0.balance(), 10 * SOL);
    Ok(())
}

#[tokio::test]
async fn a_pda_commits_a_large_policy_in_one_instruction() -> Result<()> {
    let dao = Multisig::open("limits.SOL.daily = 5").await?;
    let (listed, unlisted) = (Pubkey::new_unique(), Pubkey::new_unique());
    dao.pay(unlisted, SOL).await?;

    // Both the policy and its counters are larger than one instruction can allocate.
    let others = std::iter::repeat_with(Pubkey::new_unique).take(999);
    let allow: Vec<_> = others.chain([listed]).map(|address| address.to_string()).collect();
    let window = |minutes| format!("{{ length = \"{minutes}m\", max = 9 }},");
    let windows: String = (1..=100).map(window).collect();
    let file = format!("allow = {allow:?}\nlimits.SOL = {{ daily = 3, windows = [{windows}] }}");
    let policy = compile(&dao.context, &file).await?;
    assert!(policy.bytes().len() > 32_000);

    let staged = stage(&dao.context, dao.vault, &policy).await?;
    let (payer, (vault, agent)) = (dao.context.payer.pubkey(), dao.read().await?);
    let have = agent.counters.len();
    let reserve = BURSAR.reserve_counters(payer, dao.vault, Some(dao.agent), have, &policy);
    send(&dao.context, &reserve, &[]).await?;
    dao.execute(BURSAR.commit_policy(&vault, Some(&agent), Some(&staged), dao.treasury)).await?;

    assert_refused(dao.pay(unlisted, SOL).await, BursarError::AddressNotAllowed);
    assert_refused(dao.pay(listed, 2 * SOL + 1).await, BursarError::DailyCapExceeded);
    dao.pay(listed, 2 * SOL).await?;
    assert_eq!(lamports(&dao.context, listed).await, 2 * SOL);
    assert_eq!(dao.read().await?.0.balance(), 7 * SOL);
    Ok(())
}

#[tokio::test]
async fn a_pda_approver_executes_a_waiting_request_once() -> Result<()> {
    let (mut context, member, key) = (start().await, Keypair::new(), Keypair::new());
    let policy = "limits.SOL = { daily = 9, approve_above = 1 }";
    let wallet = TestVault::open(&mut context, policy, |_| key.pubkey()).await?;
    let (vault, agent) = wallet.read(&context).await?;
    let approver = Some(treasury(&member.pubkey()));
    let appoint = BURSAR.set_role(&vault, &[agent], Role::Approver, approver);
    let float = transfer(&context.payer.pubkey(), &key.pubkey(), SOL);
    send(&context, &[appoint, float], &[&wallet.owner]).await?;

    let (vault, agent) = wallet.read(&context).await?;
    let recipient = Pubkey::new_unique();
    let mut payment = Payment { recipient, amount: 3 * SOL, ..Payment::default() };
    let unapproved = send(&context, &[BURSAR.transfer(&vault, &agent, &payment)], &[&key]).await;
    assert_refused(unapproved, BursarError::ApprovalRequired);
    let ask = BURSAR.request_approval(&vault, &agent, &payment, "servers", "");
    send(&context, &[ask], &[&key]).await?;
    assert_eq!(lamports(&context, recipient).await, 0);

    let request = Some(BURSAR.next_request_address(&vault));
    payment.approver = Some(Approver { deadline: i64::MAX, request });
    let approve = [execute(member.pubkey(), BURSAR.transfer(&vault, &agent, &payment))];
    send(&context, &approve, &[&member]).await?;
    assert_refused(send(&context, &approve, &[&member]).await, BursarError::RequestDecided);
    assert_eq!(lamports(&context, recipient).await, 3 * SOL);
    assert_eq!(wallet.read(&context).await?.0.balance(), (FUNDS - 3) * SOL);
    Ok(())
}

#[tokio::test]
async fn freeze_works_at_full_call_depth() -> Result<()> {
    let dao = Multisig::open("limits.SOL.daily = 5").await?;
    let payee = Pubkey::new_unique();
    // The runtime's limit is 5 or 9 by its features, so go deeper until it refuses.
    let mut freeze = BURSAR.freeze(dao.treasury, dao.vault, None);
    let mut depth = 1;
    let too_deep = loop {
        if let Err(error) = dao.execute(freeze.clone()).await {
            break error;
        }
        assert_refused(dao.pay(payee, SOL).await, BursarError::VaultFrozen);
        dao.execute(BURSAR.unfreeze(&dao.read().await?.0, None)).await?;
        (freeze, depth) = (execute(dao.member.pubkey(), freeze), depth + 1);
    };

    let Error::Failed { error, log } = too_deep else { return Err(too_deep) };
    assert_eq!(error, TransactionError::InstructionError(0, InstructionError::CallDepth));
    let entered = format!("Program {} invoke", BURSAR.id);
    assert!(!log.iter().any(|line| line.starts_with(&entered)), "Bursar needed more depth");
    assert!(depth >= 5, "{depth}");
    assert_eq!(dao.read().await?.0.balance(), 10 * SOL);
    Ok(())
}
