//! From an agent's words to an exact payment, and what the chain's accounts make of it.

use super::Agent;
use crate::journal::{Action, Record};
use crate::program::{Approver, Payment, TokenRoute};
use crate::snapshot::Snapshot;
use crate::text::parse_address;
use crate::tokens::{Delivery, Token, check_opens_account, check_recipient};
use crate::{Client, Error, ErrorCode, Intent, IntentId, Pubkey, Result, Standing};
use bursar::state::{MAX_MEMO_BYTES, key};
use bursar::token::{MEMO_PROGRAM, SOL_MINT, TOKEN_2022_PROGRAM};
use bursar_policy::{Purpose, Spend};
use solana_instruction::Instruction;

/// Most bytes in a reason. A request on chain keeps the first 200.
const MAX_REASON_BYTES: usize = 2_000;
/// Most bytes in an idempotency key.
const MAX_KEY_BYTES: usize = 256;

/// A payment whose arguments have been understood.
#[derive(Clone, Debug)]
pub(crate) struct Order {
    pub to: Pubkey,
    pub token: Token,
    pub units: u64,
    pub memo: Option<String>,
}

impl Order {
    pub(super) fn action(&self) -> Action {
        let Order { to, ref token, units, ref memo } = *self;
        Action::Transfer {
            to,
            mint: token.mint,
            units,
            decimals: token.decimals,
            memo: memo.clone(),
        }
    }

    pub(super) fn description(&self) -> String {
        format!("{} to {}", self.token.show(self.units), self.to)
    }
}

pub(crate) fn memo_instruction(order: &Order) -> Option<Instruction> {
    let memo = order.memo.as_ref().filter(|memo| !memo.is_empty())?;
    Some(Instruction::new_with_bytes(MEMO_PROGRAM, memo.as_bytes(), Vec::new()))
}

impl Record {
    /// Takes a call's reason and key. One that is past its limit is refused and never journaled.
    pub(super) fn label(&mut self, reason: Option<&str>, key: Option<&str>) -> Result<()> {
        if key.is_some_and(|key| key.trim().is_empty()) {
            return Err(Error::invalid(
                "The idempotency key is empty. Give each payment its own, or leave it out.",
            ));
        }
        check_len("idempotency key", key, MAX_KEY_BYTES)?;
        self.idempotency_key = key.map(Into::into);
        check_len("reason", reason, MAX_REASON_BYTES)?;
        self.reason = reason.map(Into::into);
        Ok(())
    }
}

fn check_len(what: &str, text: Option<&str>, most: usize) -> Result<()> {
    match text.map(str::len) {
        Some(len) if len > most => {
            Err(Error::invalid(format!("The {what} has {len} bytes, and the limit is {most}.")))
        }
        _ => Ok(()),
    }
}

impl Agent {
    #[tracing::instrument(name = "validate", skip_all)]
    pub(super) async fn order(&self, intent: &Intent) -> Result<Order> {
        check_len("memo", intent.memo.as_deref(), MAX_MEMO_BYTES)?;
        let to = parse_address(&intent.to)?;
        let token = self.token(intent.token.as_deref()).await?;
        let memo = intent.memo.clone().filter(|memo| !memo.is_empty());
        Ok(Order { to, units: token.parse(&intent.amount)?, token, memo })
    }

    /// The token that `name` means to this agent: a known symbol, one from its policy, or a mint.
    pub async fn token(&self, name: Option<&str>) -> Result<Token> {
        let client = self.client();
        // An owner's symbol can be given to another mint, so the policy is read afresh for those.
        let (mint, standing) = match client.mint_named(name, &[]) {
            Ok(mint) => (mint, self.hints().standing.clone()),
            Err(_) => {
                let standing = self.standing().await?;
                (
                    client.mint_named(name, &standing.policies().collect::<Vec<_>>())?,
                    Some(standing.into()),
                )
            }
        };
        let Some(mint) = mint else { return Ok(Token::sol()) };
        if let Some(token) = self.hints().tokens.get(&mint) {
            return Ok(token.clone());
        }
        let policies: Vec<_> = standing.iter().flat_map(|standing| standing.policies()).collect();
        let token = client.token_from(mint, client.rpc.account(mint).await?.as_ref(), &policies)?;
        self.hints().tokens.insert(mint, token.clone());
        Ok(token)
    }

    /// Quotes an order in one round trip, by reading the accounts that the last call needed.
    pub(super) async fn quote(&self, order: &Order) -> Result<Quote> {
        let last = self.hints().standing.clone();
        let hints = last.map(|last| {
            [last.price_accounts(&[order.token.mint, SOL_MINT]), vec![last.agent.key]].concat()
        });
        let (hints, attachment) = (hints.unwrap_or_default(), self.attachment());
        let quote =
            self.client().quote(attachment.wallet.vault, attachment.agent, order, &hints).await;
        let mut quote =
            quote.inspect_err(|_| drop(self.hints().tokens.remove(&order.token.mint)))?;
        let key = self.adopt(&quote.standing)?.agent.key;
        if !hints.contains(&key) {
            quote.snapshot.accounts.extend(self.client().rpc.accounts(&[key]).await?);
        }
        Ok(quote)
    }
}

/// The state of every account that an order touches.
pub(crate) struct Quote {
    pub standing: Standing,
    pub snapshot: Snapshot,
    /// Absent for SOL itself.
    pub delivery: Option<Delivery>,
}

impl Client {
    /// Reads what an order touches, and refuses a recipient that could not take it.
    #[tracing::instrument(name = "read", skip_all)]
    pub(crate) async fn quote(
        &self,
        vault: Pubkey,
        agent: Pubkey,
        order: &Order,
        hints: &[Pubkey],
    ) -> Result<Quote> {
        let Order { to, units, ref token, .. } = *order;
        let route = token.route(&vault, &to);
        let of_route = route.iter().flat_map(|route| [route.mint, route.source, route.destination]);
        let others: Vec<_> = of_route.chain([to]).chain(hints.iter().copied()).collect();
        let (standing, snapshot) =
            self.standing_with(vault, agent, &[token.mint, SOL_MINT], &others).await?;
        check_recipient(self.program, &vault, &to, &snapshot)?;
        let Some(route) = route else {
            check_opens_account(&to, units, &snapshot)?;
            return Ok(Quote { standing, snapshot, delivery: None });
        };
        let current = self.token_from(token.mint, snapshot.accounts.get(&token.mint), &[])?;
        if (current.decimals, current.program) != (token.decimals, token.program) {
            return Err(bursar_policy::Denial::TokenChanged.into());
        }
        let delivery = Some(self.delivery(route, (vault, to), units, &snapshot).await?);
        Ok(Quote { standing, snapshot, delivery })
    }
}

impl Quote {
    /// The lamports that opening the recipient's token account takes.
    pub fn rent(&self) -> u64 {
        self.delivery.as_ref().map_or(0, |delivery| delivery.rent)
    }

    /// The lamports that the order takes from the vault.
    pub fn lamports(&self, order: &Order) -> u64 {
        self.delivery.as_ref().map_or(order.units, |delivery| delivery.rent)
    }

    pub fn spend<'a>(&self, order: &'a Order, lane: u8, approved: bool) -> Spend<'a> {
        Spend {
            purpose: Purpose::Payment(key(&order.to)),
            mint: key(&order.token.mint),
            decimals: order.token.decimals,
            is_token_2022: order.token.program == Some(TOKEN_2022_PROGRAM),
            amount: order.units,
            rent: self.rent(),
            lane,
            approved,
        }
    }

    /// Why the vault cannot cover the order, if it cannot.
    pub fn shortfall(&self, order: &Order) -> Option<Error> {
        let (sol, token) = (self.standing.vault.balance(), &order.token);
        let message = match &self.delivery {
            Some(delivery) if delivery.balance < order.units => {
                format!("The wallet holds only {}.", token.show(delivery.balance))
            }
            _ if sol >= self.lamports(order) => return None,
            Some(delivery) => format!(
                "Opening the recipient's {} account takes {}, and the wallet holds only {}.",
                token.symbol,
                Token::sol().show(delivery.rent),
                Token::sol().show(sol)
            ),
            None => format!("The wallet holds only {}.", token.show(sol)),
        };
        Some(Error::new(
            ErrorCode::InsufficientBalance,
            format!("{message} Its owner can fund it."),
        ))
    }

    /// The order in words, with what it costs beyond its amount.
    pub fn description(&self, order: &Order) -> String {
        let mut words = order.description();
        if let Some(fee) =
            self.delivery.as_ref().map(|delivery| delivery.transfer_fee).filter(|fee| *fee > 0)
        {
            words += &format!(
                ", who gets {} after the token's transfer fee",
                order.token.show(order.units.saturating_sub(fee))
            );
        }
        if self.rent() > 0 {
            words +=
                &format!(", plus {} to open their token account", Token::sol().show(self.rent()));
        }
        words
    }

    /// The order as an instruction's input. `payer` fronts any rent.
    pub fn payment(
        &self,
        order: &Order,
        intent_id: IntentId,
        lane: u8,
        approver: Option<Approver>,
        payer: Pubkey,
    ) -> Payment {
        let mints = [order.token.mint, SOL_MINT];
        let route = |delivery: &Delivery| TokenRoute {
            rent_payer: delivery.opens_account.then_some(payer),
            ..delivery.route.clone()
        };
        Payment {
            recipient: order.to,
            amount: order.units,
            token: self.delivery.as_ref().map(route),
            intent_id: intent_id.0,
            lane,
            price_accounts: self.standing.price_accounts(if self.rent() > 0 {
                &mints
            } else {
                &mints[..1]
            }),
            approver,
        }
    }
}
