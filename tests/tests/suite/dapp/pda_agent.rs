//! The example pays subscriptions, with its PDA as the vault's agent.

use super::{assert_refused, call, lamports, start};
use anchor_lang::{AccountSerialize, error::ErrorCode as AnchorError};
use bursar::{Role, error::BursarError};
use bursar_client::Pubkey;
use bursar_client::known::{self, Cluster, KnownToken, PYTH_RECEIVER};
use bursar_fixture::{
    BURSAR, FUNDS, Result, SOL, TestVault, TokenRoute, compile, send, set_token_balance, stage,
    token_balance,
};
use pyth_solana_receiver_sdk::price_update::{PriceFeedMessage, PriceUpdateV2, VerificationLevel};
use solana_account::Account;
use solana_clock::Clock;
use solana_instruction::{AccountMeta, Instruction};
use solana_keypair::Keypair;
use solana_program_test::ProgramTestContext;
use solana_signer::Signer;
use solana_system_interface::{instruction::transfer, program::ID as SYSTEM};
use subscriptions::{
    SubscriptionError, Terms, accounts, collector, instruction, subscription_address,
};

const HOUR: u32 = 3_600;

/// A vault whose owner has subscribed to one merchant, by the hour.
struct Shop {
    context: ProgramTestContext,
    vault: TestVault,
    merchant: Keypair,
    subscription: Pubkey,
    terms: Terms,
}

impl Shop {
    async fn open(policy: &str, mint: Option<Pubkey>, amount: u64, lane: u8) -> Result<Shop> {
        let (mut context, merchant) = (start().await, Keypair::new());
        let vault = TestVault::open(&mut context, policy, collector).await?;
        let terms = Terms { merchant: merchant.pubkey(), mint, amount, period: HOUR, lane };
        let owner = vault.owner.pubkey();
        send(&context, &[subscribe(vault.address, owner, terms)], &[&vault.owner]).await?;
        let subscription = subscription_address(&vault.address, &owner, &terms.merchant);
        Ok(Shop { context, vault, merchant, subscription, terms })
    }

    /// One SOL an hour, under a cap of two a day.
    async fn in_sol() -> Result<Shop> {
        Shop::open("limits.SOL.daily = 2", None, SOL, 0).await
    }

    fn accounts(&self) -> accounts::Collect {
        accounts::Collect {
            merchant: self.terms.merchant,
            subscription: self.subscription,
            collector: collector(&self.vault.address),
            vault: self.vault.address,
            agent: self.vault.agent,
            policy: self.vault.policy,
            shared_policy: None,
            bursar_program: BURSAR.id,
        }
    }

    async fn as_merchant(&self, instruction: Instruction) -> Result<Vec<String>> {
        send(&self.context, &[instruction], &[&self.merchant]).await
    }

    async fn as_owner(&self, instruction: Instruction) -> Result<Vec<String>> {
        send(&self.context, &[instruction], &[&self.vault.owner]).await
    }

    async fn collect(&self) -> Result<Vec<String>> {
        self.as_merchant(call(self.accounts(), instruction::CollectSol {})).await
    }

    async fn collect_token(&self, token: &KnownToken, to: Pubkey) -> Result<Vec<String>> {
        let TokenRoute { mint, source, destination, token_program, .. } =
            TokenRoute::between(&self.vault.address, &to, token.mint, token.token_program);
        let collect = self.accounts();
        let accounts = accounts::CollectToken { collect, mint, source, destination, token_program };
        self.as_merchant(call(accounts, instruction::CollectToken {})).await
    }

    async fn clock(&self) -> Result<Clock> {
        Ok(self.context.banks_client.get_sysvar().await?)
    }

    async fn warp(&self, seconds: u32) -> Result<()> {
        let clock = self.clock().await?;
        let unix_timestamp = clock.unix_timestamp + i64::from(seconds);
        self.context.set_sysvar(&Clock { unix_timestamp, ..clock });
        Ok(())
    }

    /// The merchant has this many lamports, and the vault all the rest.
    async fn assert_paid(&self, amount: u64) -> Result<()> {
        assert_eq!(lamports(&self.context, self.terms.merchant).await, amount);
        assert_eq!(self.vault.read(&self.context).await?.0.balance(), FUNDS * SOL - amount);
        Ok(())
    }
}

fn subscribe(vault: Pubkey, subscriber: Pubkey, terms: Terms) -> Instruction {
    let subscription = subscription_address(&vault, &subscriber, &terms.merchant);
    let accounts = accounts::Subscribe { subscriber, vault, subscription, system_program: SYSTEM };
    call(accounts, instruction::Subscribe { terms })
}

fn token(symbol: &str) -> &'static KnownToken {
    known::tokens(Cluster::Local).iter().find(|token| token.symbol == symbol).unwrap()
}

#[tokio::test]
async fn a_subscription_pays_once_a_period_and_forfeits_missed_ones() -> Result<()> {
    let shop = Shop::open("limits.SOL.daily = 100", None, SOL, 0).await?;
    shop.collect().await?;
    shop.warp(HOUR - 1).await?;
    assert_refused(shop.collect().await, SubscriptionError::NotDue);
    shop.assert_paid(SOL).await?;

    shop.warp(1).await?;
    shop.collect().await?;
    shop.warp(10 * HOUR).await?;
    shop.collect().await?;
    assert_refused(shop.collect().await, SubscriptionError::NotDue);
    shop.assert_paid(3 * SOL).await
}

#[tokio::test]
async fn a_due_payment_is_refused_over_the_cap() -> Result<()> {
    let shop = Shop::in_sol().await?;
    for _ in 0..2 {
        shop.collect().await?;
        shop.warp(HOUR).await?;
    }
    assert_refused(shop.collect().await, BursarError::DailyCapExceeded);
    shop.assert_paid(2 * SOL).await?;

    shop.warp(24 * HOUR).await?;
    shop.collect().await?;
    shop.assert_paid(3 * SOL).await
}

#[tokio::test]
async fn a_payment_is_refused_while_frozen_and_stays_due() -> Result<()> {
    let shop = Shop::in_sol().await?;
    shop.as_owner(BURSAR.freeze(shop.vault.owner.pubkey(), shop.vault.address, None)).await?;
    assert_refused(shop.collect().await, BursarError::VaultFrozen);
    shop.assert_paid(0).await?;

    shop.as_owner(BURSAR.unfreeze(&shop.vault.read(&shop.context).await?.0, None)).await?;
    shop.collect().await?;
    shop.assert_paid(SOL).await
}

#[tokio::test]
async fn a_token_is_paid_only_to_the_merchant_in_the_agreed_mint_and_within_the_cap() -> Result<()>
{
    const UNIT: u64 = 1_000_000;
    let policy = "limits = { SOL.daily = 9, USDC.daily = 9, PYUSD.daily = 9 }";
    // One of each token program.
    for (agreed, other) in [(token("USDC"), token("PYUSD")), (token("PYUSD"), token("USDC"))] {
        let mut shop = Shop::open(policy, Some(agreed.mint), 5 * UNIT, 0).await?;
        let (merchant, stranger) = (shop.terms.merchant, Pubkey::new_unique());
        for (wallet, token) in [(merchant, agreed), (merchant, other), (stranger, agreed)] {
            set_token_balance(&mut shop.context, wallet, token.mint, 0).await?;
        }
        assert_refused(shop.collect().await, SubscriptionError::WrongAsset);
        assert_refused(shop.collect_token(other, merchant).await, SubscriptionError::WrongAsset);
        assert_refused(shop.collect_token(agreed, stranger).await, BursarError::WrongTokenAccount);

        shop.collect_token(agreed, merchant).await?;
        shop.warp(HOUR).await?;
        assert_refused(shop.collect_token(agreed, merchant).await, BursarError::DailyCapExceeded);
        assert_eq!(token_balance(&shop.context, merchant, agreed.mint).await?, 5 * UNIT);
        let left = token_balance(&shop.context, shop.vault.address, agreed.mint).await?;
        assert_eq!(left, (FUNDS - 5) * UNIT);
        shop.assert_paid(0).await?;
    }
    Ok(())
}

#[tokio::test]
async fn the_lane_and_the_price_accounts_reach_bursar() -> Result<()> {
    let policy = r#"
        limits = { SOL.daily = 100, USD.daily = 150 }
        lanes = [{ name = "nobody", allow = [] }, { name = "anybody", limits.SOL.per_tx = 1 }]
    "#;
    let mut shop = Shop::open(policy, None, SOL, 2).await?;
    let (feed, now) = (token("SOL").feed, shop.clock().await?.unix_timestamp);
    let update = PriceUpdateV2 {
        write_authority: feed.account,
        verification_level: VerificationLevel::Full,
        price_message: PriceFeedMessage {
            feed_id: feed.id,
            price: 100 * 100_000_000,
            conf: 0,
            exponent: -8,
            publish_time: now,
            prev_publish_time: now,
            ema_price: 0,
            ema_conf: 0,
        },
        posted_slot: 1,
    };
    let mut price = Account::new(SOL, PriceUpdateV2::LEN, &PYTH_RECEIVER);
    update.try_serialize(&mut &mut price.data[..]).unwrap();
    shop.context.set_account(&feed.account, &price.into());

    assert_refused(shop.collect().await, BursarError::PriceUnavailable);
    let mut priced = call(shop.accounts(), instruction::CollectSol {});
    priced.accounts.push(AccountMeta::new_readonly(feed.account, false));
    shop.as_merchant(priced).await?;
    shop.assert_paid(SOL).await
}

#[tokio::test]
async fn only_the_owner_subscribes_and_only_the_merchant_collects() -> Result<()> {
    let mut shop = Shop::in_sol().await?;
    let other = TestVault::open(&mut shop.context, "limits.SOL.daily = 2", collector).await?;

    let billed = subscribe(other.address, shop.vault.owner.pubkey(), shop.terms);
    assert_refused(shop.as_owner(billed).await, SubscriptionError::NotTheOwner);
    let endless = Terms { merchant: Pubkey::new_unique(), period: 0, ..shop.terms };
    let endless = subscribe(shop.vault.address, shop.vault.owner.pubkey(), endless);
    assert_refused(shop.as_owner(endless).await, SubscriptionError::InvalidTerms);

    let as_stranger = accounts::Collect { merchant: other.owner.pubkey(), ..shop.accounts() };
    let as_stranger = [call(as_stranger, instruction::CollectSol {})];
    let sent = send(&shop.context, &as_stranger, &[&other.owner]).await;
    assert_refused(sent, AnchorError::ConstraintAddress);

    let from_other_vault = accounts::Collect {
        collector: collector(&other.address),
        vault: other.address,
        agent: other.agent,
        policy: other.policy,
        ..shop.accounts()
    };
    let sent = shop.as_merchant(call(from_other_vault, instruction::CollectSol {})).await;
    assert_refused(sent, AnchorError::ConstraintHasOne);

    assert_eq!(other.read(&shop.context).await?.0.balance(), FUNDS * SOL);
    shop.assert_paid(0).await
}

#[tokio::test]
async fn a_cancelled_subscription_refunds_its_rent_and_pays_no_more() -> Result<()> {
    let shop = Shop::in_sol().await?;
    let subscription = shop.subscription;
    let cancel =
        |subscriber| call(accounts::Cancel { subscriber, subscription }, instruction::Cancel {});
    let sent = shop.as_merchant(cancel(shop.terms.merchant)).await;
    assert_refused(sent, AnchorError::ConstraintHasOne);

    shop.as_owner(cancel(shop.vault.owner.pubkey())).await?;
    assert_eq!(lamports(&shop.context, shop.vault.owner.pubkey()).await, SOL);
    assert_refused(shop.collect().await, AnchorError::AccountNotInitialized);
    shop.assert_paid(0).await
}

#[tokio::test]
async fn a_subscription_does_not_bind_the_next_owner() -> Result<()> {
    let (shop, heir) = (Shop::in_sol().await?, Keypair::new());
    let (vault, agent) = shop.vault.read(&shop.context).await?;
    shop.as_owner(BURSAR.set_role(&vault, &[agent], Role::NextOwner, Some(heir.pubkey()))).await?;
    let (vault, _) = shop.vault.read(&shop.context).await?;
    send(&shop.context, &[BURSAR.accept_ownership(&vault)], &[&heir]).await?;

    assert_refused(shop.collect().await, SubscriptionError::NotTheOwner);
    shop.assert_paid(0).await
}

#[tokio::test]
async fn a_subscription_does_not_bind_a_reopened_vault() -> Result<()> {
    let mut shop = Shop::in_sol().await?;
    let (vault, agent) = shop.vault.read(&shop.context).await?;
    shop.context.warp_to_slot(vault.revision.generation + 2).unwrap();
    shop.as_owner(BURSAR.remove_agent(&vault, &agent)).await?;
    shop.as_owner(BURSAR.close_vault(&vault)).await?;

    let policy = compile(&shop.context, "limits.SOL.daily = 2").await?;
    let staged = stage(&shop.context, vault.address, &policy).await?;
    let (owner, same_agent) = (vault.owner, (&agent.name, agent.key));
    shop.as_owner(BURSAR.create_vault(owner, owner, &vault.label, same_agent, &staged)).await?;
    shop.as_owner(transfer(&owner, &vault.address, FUNDS * SOL)).await?;

    assert_refused(shop.collect().await, SubscriptionError::NotTheOwner);
    shop.assert_paid(0).await
}
