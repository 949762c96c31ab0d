//! The main rules and refusals again, on a validator's own bank through `solana-program-test`.

use super::*;
use bursar_client::program::{DEFAULT_AGENT_NAME, parse_name};
use bursar_fixture::add_program;
use solana_clock::Clock;
use solana_compute_budget_interface::ComputeBudgetInstruction;
use solana_program_test::{ProgramTest, ProgramTestContext};

/// Transactions run on the bank. `w` only mirrors its accounts, to make and sign instructions.
struct Bank {
    context: ProgramTestContext,
    w: World,
    shop: Pubkey,
    stranger: Pubkey,
    fake_token: Pubkey,
    sent: u64,
}

impl Bank {
    async fn start() -> Bank {
        let mut w = World::empty();
        let (shop, stranger, fake_token) = (w.holder(USDC), w.holder(USDC), w.address());
        let mut test = ProgramTest::default();
        // That has turned on debug logs for the whole process, which no test captures.
        log::set_max_level(log::LevelFilter::Off);
        add_program(&mut test, BURSAR.id, &bursar_binary());
        add_program(&mut test, fake_token, &helper_binary("fake_token"));
        let tokens = w.svm.get_program_accounts(&TOKEN_PROGRAM);
        let people = [w.faucet, shop, stranger].map(|key| (key, w.account(key)));
        for (address, account) in tokens.into_iter().chain(people) {
            test.add_account(address, account);
        }
        let mut bank = Bank {
            context: test.start_with_context().await,
            w,
            shop,
            stranger,
            fake_token,
            sent: 0,
        };
        bank.set_time(START).await;
        bank
    }

    /// Opens a wallet, and puts it in focus. Its addresses are sent lamports and tokens first.
    async fn open(&mut self, label: &str, file: &str) -> Seat {
        let (owner, key, faucet) = (self.w.key(), self.w.key(), self.w.faucet);
        let seat = Seat::first(owner, label);
        let staged = BURSAR.stage(seat.vault, faucet, &self.w.compile(file), &[]);
        let tokens = self.w.give(seat.vault, USDC, 1_000 * TOKEN);
        self.context.set_account(&tokens, &self.w.account(tokens).into());
        for (address, lamports) in
            [(seat.vault, 100 * SOL), (seat.agent, SOL), (staged.address, SOL)]
        {
            self.run(solana_system_interface::instruction::transfer(&faucet, &address, lamports))
                .await;
        }
        for write in staged.writes.clone() {
            self.run(write).await;
        }
        let [label, name] = [label, DEFAULT_AGENT_NAME].map(|text| parse_name(text).unwrap());
        self.run(BURSAR.create_vault(owner, faucet, &label, (&name, key), &staged)).await;
        self.w.seat = seat;
        seat
    }

    async fn set_time(&mut self, unix_timestamp: i64) {
        let clock: Clock = self.context.banks_client.get_sysvar().await.unwrap();
        self.context.set_sysvar(&Clock { unix_timestamp, ..clock });
    }

    async fn send(&mut self, instruction: Instruction) -> Option<Refusal> {
        let client = &self.context.banks_client;
        // A bank takes the same transaction only once.
        self.sent += 1;
        let both = [instruction, ComputeBudgetInstruction::set_compute_unit_price(self.sent)];
        let transaction = self.w.sign(&both, client.get_latest_blockhash().await.unwrap());
        let outcome = client.process_transaction_with_metadata(transaction).await.unwrap();
        for meta in both[0].accounts.iter().filter(|meta| meta.is_writable) {
            let now = client.get_account(meta.pubkey).await.unwrap().unwrap_or_default();
            self.w.edit(meta.pubkey, |mirrored| *mirrored = now);
        }
        outcome.result.err().map(Refusal::from)
    }

    async fn run(&mut self, instruction: Instruction) {
        assert_eq!(self.send(instruction).await, None);
    }

    async fn pays(&mut self, payment: Payment) {
        let (from, to) = self.w.balances(&payment);
        self.run(self.w.transfer(&payment)).await;
        assert_eq!(self.w.balances(&payment), (from - payment.amount, to + payment.amount));
    }

    async fn refuses(&mut self, payment: &Payment, reason: impl Into<Refusal>) {
        self.refuses_tampered(payment, |honest| honest, reason).await;
    }

    async fn refuses_tampered(
        &mut self,
        payment: &Payment,
        tamper: impl FnOnce(Instruction) -> Instruction,
        reason: impl Into<Refusal>,
    ) {
        let before = self.w.balances(payment);
        assert_eq!(self.send(tamper(self.w.transfer(payment))).await, Some(reason.into()));
        assert_eq!(self.w.balances(payment), before);
    }

    /// A payment of SOL or of USDC to the shop, of whole tokens and then single units.
    fn payment(&self, in_usdc: bool, whole: u64, units: u64) -> Payment {
        match in_usdc {
            true => self.w.token(USDC, self.shop, whole * TOKEN + units),
            false => self.w.sol(self.shop, whole * SOL + units),
        }
    }
}

#[tokio::test]
async fn each_rule_holds_at_its_boundary() {
    let mut b = Bank::start().await;
    let file = format!(
        r#"
        timezone = "America/New_York"
        allow = ["{}"]
        hours = [{{ days = ["mon", "tue"], start = "09:00", end = "17:00" }}]
        limits.SOL = {{ per_tx = "10", daily = "16", approve_above = "5" }}
        limits.USDC = {{ per_tx = "10", daily = "16", approve_above = "5" }}
        "#,
        b.shop
    );
    let (hour, day) = (i64::from(HOUR), i64::from(DAY));
    let nine_on_monday = START + 2 * hour;
    for in_usdc in [false, true] {
        let vault = b.open("wallet", &file).await.vault;
        let one_unit = b.payment(in_usdc, 0, 1);

        b.set_time(nine_on_monday - 1).await;
        b.refuses(&one_unit, OutsideHours).await;
        b.set_time(nine_on_monday).await;
        b.refuses(&b.payment(in_usdc, 5, 1), ApprovalRequired).await;
        b.pays(b.payment(in_usdc, 5, 0)).await;

        b.set_time(nine_on_monday + 8 * hour).await;
        b.refuses(&one_unit, OutsideHours).await;
        b.set_time(nine_on_monday + 8 * hour - 1).await;
        b.refuses(&b.payment(in_usdc, 10, 1).cosigned(), PerTransactionCapExceeded).await;
        b.pays(b.payment(in_usdc, 10, 0).cosigned()).await;
        b.refuses(&b.payment(in_usdc, 1, 1), DailyCapExceeded).await;
        b.pays(b.payment(in_usdc, 1, 0)).await;

        // On Tuesday the morning's five have left the window, and the evening's eleven have not.
        b.set_time(nine_on_monday + day).await;
        b.refuses(&b.payment(in_usdc, 5, 1).cosigned(), DailyCapExceeded).await;
        b.pays(b.payment(in_usdc, 5, 0)).await;
        b.set_time(nine_on_monday + day + 8 * hour - 2).await;
        b.refuses(&one_unit, DailyCapExceeded).await;
        b.set_time(nine_on_monday + day + 8 * hour - 1).await;
        b.pays(one_unit.clone()).await;

        let stranger = b.stranger;
        let astray = if in_usdc { b.w.token(USDC, stranger, 1) } else { b.w.sol(stranger, 1) };
        b.refuses(&astray, AddressNotAllowed).await;
        b.run(BURSAR.freeze(b.w.vault().owner, vault, None)).await;
        b.refuses(&one_unit, VaultFrozen).await;
        b.run(BURSAR.unfreeze(&b.w.vault(), None)).await;
        b.pays(one_unit).await;
    }
}

#[tokio::test]
async fn wrong_signers_accounts_and_programs_are_refused() {
    let mut b = Bank::start().await;
    let theirs = b.open("theirs", r#"limits = { SOL.daily = "99", USDC.daily = "99" }"#).await;
    let their_policy = b.w.agent().policy;
    let ours = b.open("ours", GATED).await;
    let (owner, key, policy) = (b.w.vault().owner, b.w.agent().key, b.w.agent().policy);
    let (shop, stranger) = (b.shop, b.stranger);

    for payment in [false, true].map(|in_usdc| b.payment(in_usdc, 1, 0)) {
        b.refuses_tampered(&payment, |pay| pay.unsigned_by(key), NotTheAgent).await;
        let swaps = [
            (key, stranger, NotTheAgent),
            (owner, stranger, NotTheApprover),
            (owner, key, NotTheApprover),
            (ours.vault, theirs.vault, WrongAgent),
            (ours.agent, theirs.agent, WrongAgent),
            (policy, their_policy, WrongPolicy),
            (ours.vault, stranger, WrongVault),
            (ours.agent, ours.vault, WrongAgent),
            (policy, ours.agent, WrongPolicy),
            (shop, ours.vault, RecipientNotAWallet),
        ];
        for (account, other, error) in swaps {
            let cosigned = payment.clone().cosigned();
            b.refuses_tampered(&cosigned, |pay| pay.replacing(account, other), error).await;
        }
        b.pays(payment).await;
    }

    let (payment, route) = (b.payment(true, 1, 0), b.w.route(USDC, shop));
    let swaps = [
        (TOKEN_PROGRAM, b.fake_token, WrongProgram),
        (route.source, b.w.route(USDC, theirs.vault).destination, WrongTokenAccount),
        (route.destination, b.w.route(USDC, stranger).destination, WrongTokenAccount),
        (route.destination, route.source, WrongTokenAccount),
    ];
    for (account, other, error) in swaps {
        b.refuses_tampered(&payment, |pay| pay.replacing(account, other), error).await;
    }
    let withdraw = BURSAR.withdraw_sol(&b.w.vault(), stranger, SOL);
    assert_eq!(b.send(withdraw.clone().replacing(owner, key)).await, Some(NotTheOwner.into()));
    b.run(withdraw).await;
    assert_eq!(b.w.lamports(stranger), 2 * SOL);
}
