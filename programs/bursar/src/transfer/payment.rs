use crate::TransferArgs;
use crate::error::{BursarError, Checked, ensure};
use crate::event::{Effect, Entry, EventKind};
use crate::oracle::TransferPrices;
use crate::spend::{Budget, Gate};
use crate::state::{Agent, Fixed, StoredPolicy, Vault, key};
use crate::token::{TOKEN_2022_PROGRAM, TOKEN_PROGRAM};
use anchor_lang::Discriminator;
use bursar_policy::{Key, Purpose, Spend};
use pinocchio::sysvars::{Sysvar, clock::Clock};
use pinocchio::{AccountView, Address};

/// The accounts with which both transfers start.
pub(super) struct Payment<'a>(pub &'a [AccountView; 8]);

/// What a payment is made in.
pub(super) struct Currency<'a> {
    /// The mint that the policy knows it by.
    pub mint: &'a Address,
    /// The mint that a request for it names: zero for SOL itself.
    pub requested_as: &'a Address,
    pub decimals: u8,
    pub is_token_2022: bool,
}

macro_rules! accounts {
    ($($index:literal $name:ident),*) => {
        $(#[inline(always)]
        pub fn $name(&self) -> &AccountView {
            &self.0[$index]
        })*
    };
}

impl Payment<'_> {
    accounts!(0 vault, 1 agent, 2 policy, 3 signer, 4 recipient, 5 shared_policy, 6 cosigner, 7 request);

    /// Checks the accounts and the signers, charges the policy and records the event.
    ///
    /// Nothing has moved yet, so the caller must pay or fail. Returns the vault's rent reserve.
    #[inline(always)]
    pub fn settle(
        &self,
        args: &TransferArgs,
        currency: &Currency,
        rent: u64,
        prices: &[AccountView],
    ) -> Checked<u64> {
        let (mut vault_view, mut agent_view) = (*self.vault(), *self.agent());
        ensure(vault_view.owned_by(&crate::ID), BursarError::WrongVault)?;
        ensure(agent_view.owned_by(&crate::ID), BursarError::WrongAgent)?;
        // The borrows also refuse one account passed in two places.
        let mut vault_data = vault_view.try_borrow_mut().or(Err(BursarError::WrongVault))?;
        let mut agent_data = agent_view.try_borrow_mut().or(Err(BursarError::WrongAgent))?;
        let (vault, shared_counters) =
            Vault::split(&mut vault_data).ok_or(BursarError::WrongVault)?;
        let (agent, counters) = Agent::split(&mut agent_data).ok_or(BursarError::WrongAgent)?;
        ensure(agent.vault == *self.vault().address(), BursarError::WrongAgent)?;

        let now = Clock::get().or(Err(BursarError::CallFailed))?.unix_timestamp;
        self.check_authority((vault, agent), args, currency.requested_as, now)?;
        ensure(args.amount > 0, BursarError::ZeroAmount)?;
        check_recipient(self.recipient())?;

        // A policy in force cannot be closed or changed, so its address vouches for its bytes.
        let own_data = policy_data(self.policy(), &agent.policy)?;
        let shared_data;
        let shared = if *key(&vault.shared_policy) == Key::NONE {
            None
        } else {
            shared_data = policy_data(self.shared_policy(), &vault.shared_policy)?;
            Some(Budget { policy: StoredPolicy::rules(&shared_data)?, counters: shared_counters })
        };
        let own = Budget { policy: StoredPolicy::rules(&own_data)?, counters };
        let (recipient, approved) = (self.recipient().address(), args.approval.is_some());
        let spend = Spend {
            purpose: Purpose::Payment(key(recipient)),
            mint: key(currency.mint),
            decimals: currency.decimals,
            is_token_2022: currency.is_token_2022,
            amount: args.amount,
            rent,
            lane: args.lane,
            approved,
        };
        let gate = Gate { vault, agent, own, shared };
        let micro_usd = gate.pass(&spend, now, &TransferPrices(prices))?;

        let entry = Entry {
            amount: args.amount,
            agent: *self.agent().address(),
            party: *recipient,
            detail: *currency.mint,
            intent_id: args.intent_id,
            lane: args.lane,
            approved: approved.into(),
            ..Entry::of(EventKind::Paid)
        };
        let effect = Effect { time: now, moved: args.amount, rent, micro_usd };
        vault.record(self.vault().address(), entry, effect)?;
        Ok(vault.rent_reserve)
    }
}

#[inline(always)]
fn policy_data<'a>(
    account: &'a AccountView,
    in_force: &Address,
) -> Checked<pinocchio::account::Ref<'a, [u8]>> {
    ensure(account.address() == in_force, BursarError::WrongPolicy)?;
    account.try_borrow().or(Err(BursarError::WrongPolicy))
}

/// Refuses the recipients from which money never comes back. Must run while the vault is borrowed.
#[inline(always)]
fn check_recipient(recipient: &AccountView) -> Checked<()> {
    #[cold]
    fn is_wallet(recipient: &AccountView) -> bool {
        if recipient.owned_by(&crate::ID) {
            // Another vault is a wallet. This one is borrowed, so it fails here.
            return recipient.try_borrow().is_ok_and(|data| data.starts_with(Vault::DISCRIMINATOR));
        }
        let is_token_state = [TOKEN_PROGRAM, TOKEN_2022_PROGRAM].contains(recipient.owner());
        !recipient.executable() && !is_token_state
    }
    let is_plain = *key(recipient.owner()) == Key::NONE;
    ensure(is_plain || is_wallet(recipient), BursarError::RecipientNotAWallet)
}
