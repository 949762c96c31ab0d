//! One random history.

use super::reference::{Attempt, Expectation, Ledger, Market};
use super::rules::{Author, Measure};
use crate::program::*;
use bursar::error::BursarError;
use bursar::spend::sol_spend;
use bursar::state::key;
use bursar_client::{Standing, known::Cluster};
use bursar_policy::{Purpose, Spend};
use rand::prelude::*;
use std::collections::BTreeMap;

struct Agent {
    seat: Seat,
    ledger: Ledger,
    is_frozen: bool,
}

#[derive(Clone, Copy)]
struct Request {
    address: Pubkey,
    agent: usize,
    attempt: Attempt,
    made_at: i64,
    is_void: bool,
    is_paid: bool,
}

pub struct Run<'a> {
    seed: u64,
    rng: StdRng,
    tally: &'a mut BTreeMap<String, usize>,
    w: World,
    people: Vec<Pubkey>,
    agents: Vec<Agent>,
    /// The index of the agent in focus.
    acting: usize,
    shared: Option<Ledger>,
    is_frozen: bool,
    requests: Vec<Request>,
    market: Market,
}

impl<'a> Run<'a> {
    pub fn new(seed: u64, tally: &'a mut BTreeMap<String, usize>) -> Self {
        let mut w = World::new("");
        w.give(w.seat.vault, USDC, 100_000 * TOKEN);
        let seats = [w.seat, w.add_agent("second", "")];
        let agent = |seat| Agent { seat, ledger: Ledger::default(), is_frozen: false };
        let mut run = Run {
            seed,
            rng: StdRng::seed_from_u64(seed),
            tally,
            people: (0..5).map(|_| w.holder(USDC)).collect(),
            w,
            agents: seats.map(agent).into(),
            acting: 0,
            shared: None,
            is_frozen: false,
            requests: Vec::new(),
            market: Market::new(),
        };
        run.publish();
        for index in [0, 1] {
            run.act_as(index);
            run.edit_own();
        }
        run
    }

    pub fn step(&mut self) {
        match self.rng.random_range(0..100) {
            0..54 => {
                let attempt = self.attempt();
                self.spend(attempt, None);
            }
            54..58 => self.top_up(),
            58..63 => self.ask(),
            63..69 => self.approve(),
            69..86 => self.jump(),
            86..89 => self.act_as(1 - self.acting),
            89..92 => self.edit_own(),
            92..94 => self.edit_shared(),
            94..95 => {
                self.w.rotate();
                self.void_requests();
            }
            _ => self.freeze_or_thaw(),
        }
    }

    fn act_as(&mut self, index: usize) {
        (self.acting, self.w.seat) = (index, self.agents[index].seat);
    }

    fn void_requests(&mut self) {
        self.requests.iter_mut().for_each(|request| request.is_void = true);
    }

    fn edited(&mut self, old: &Ledger, is_shared: bool) -> Ledger {
        self.void_requests();
        let now = self.w.now();
        let mut author = Author { rng: &mut self.rng, people: &self.people, now };
        old.under(author.edit(&old.rules, is_shared), now)
    }

    fn edit_own(&mut self) {
        let ledger = self.edited(&self.agents[self.acting].ledger.clone(), false);
        self.w.apply(&ledger.rules.file());
        self.agents[self.acting].ledger = ledger;
    }

    fn edit_shared(&mut self) {
        let old = self.shared.take();
        if old.is_some() && self.rng.random_bool(0.5) {
            let vault = self.w.vault();
            self.w.run(BURSAR.commit_policy(&vault, None, None, vault.owner));
            return self.void_requests();
        }
        let ledger = self.edited(&old.unwrap_or_default(), true);
        self.w.apply_shared(&ledger.rules.file());
        self.shared = Some(ledger);
    }

    fn freeze_or_thaw(&mut self) {
        let (vault, agent) = (self.w.vault(), &mut self.agents[self.acting]);
        let flags = [(&mut self.is_frozen, None), (&mut agent.is_frozen, Some(agent.seat.agent))];
        for (is_frozen, agent) in flags {
            *is_frozen = self.rng.random_bool(0.03);
            self.w.run(match is_frozen {
                true => BURSAR.freeze(vault.owner, vault.address, agent),
                false => BURSAR.unfreeze(&self.w.vault(), agent),
            });
        }
    }

    /// Often by a window's exact length, or one second less.
    fn jump(&mut self) {
        let scales = [60, 60, 601, 1_000, 1_000, HOUR, HOUR, 6 * HOUR, DAY, DAY, WEEK];
        let scale =
            if self.rng.random_bool(0.02) { MONTH } else { *scales.choose(&mut self.rng).unwrap() };
        let any = self.rng.random_range(0..scale);
        self.w.warp(*[scale - 1, scale, any, any / 20].choose(&mut self.rng).unwrap());
        if self.rng.random_bool(0.9) {
            self.publish();
        }
    }

    fn publish(&mut self) {
        for (asset, symbol, dollars) in [(Measure::Sol, "SOL", 100), (Measure::Usdc, "USDC", 1)] {
            let mut pyth = Pyth::of(symbol, dollars);
            if self.rng.random() {
                pyth.price += self.rng.random_range(-pyth.price / 3..pyth.price / 3);
                pyth.confidence = self.rng.random_range(0..pyth.price as u64 / 47);
            }
            self.w.publish(pyth);
            self.market.insert(asset, (pyth, self.w.now()));
        }
    }

    fn attempt(&mut self) -> Attempt {
        let asset = if self.rng.random() { Measure::Sol } else { Measure::Usdc };
        let is_newcomer = asset == Measure::Usdc && self.rng.random_bool(0.15);
        let known = *self.people.choose(&mut self.rng).unwrap();
        let lanes = self.agents[self.acting].ledger.rules.lanes.len() as u8;
        let mut attempt = Attempt {
            asset,
            amount: self.rng.random_range(1..=9) * asset.step()
                + u64::from(self.rng.random_bool(0.1)),
            rent: if is_newcomer { self.w.rent(165) } else { 0 },
            recipient: Some(if is_newcomer { self.w.address() } else { known }),
            lane: self.rng.random_range(lanes.min(1)..=lanes),
            approved: self.rng.random_bool(0.2),
        };
        match self.rng.random_range(0..100) {
            0..3 => attempt.lane = self.rng.random_range(0..5),
            3..50 => {
                attempt.lane = with_spend(&attempt, |spend| self.standing().best_lane(spend).lane)
            }
            _ => {}
        }
        attempt
    }

    fn top_up(&mut self) {
        self.w.spend_float();
        let amount = self.rng.random_range(1..=6) * 1_000_000;
        let (asset, recipient) = (Measure::Sol, None);
        self.spend(Attempt { asset, amount, rent: 0, recipient, lane: 0, approved: false }, None);
    }

    fn ask(&mut self) {
        let attempt = Attempt { approved: true, ..self.attempt() };
        let (payment, agent) = (self.payment(&attempt), self.acting);
        self.w.airdrop(self.w.agent().key, SOL);
        match self.freezes().certain.first() {
            Some(freeze) => self.w.fails(self.w.asking(&payment), *freeze),
            None => self.requests.push(Request {
                address: self.w.ask(&payment),
                agent,
                attempt,
                made_at: self.w.now(),
                is_void: false,
                is_paid: false,
            }),
        }
    }

    fn approve(&mut self) {
        let recent = self.requests.len().saturating_sub(2)..self.requests.len();
        let Some(index) = recent.choose(&mut self.rng) else { return };
        let request = self.requests[index];
        self.act_as(request.agent);
        let faults = [
            (request.is_paid, RequestDecided),
            (request.is_void, StaleRevision),
            (self.w.now() >= request.made_at + i64::from(DAY), ApprovalExpired),
        ];
        if let Some((_, fault)) = faults.into_iter().find(|(applies, _)| *applies) {
            self.w.refuses(self.payment(&request.attempt).approving(request.address), fault);
            return self.count(&format!("{fault:?}"), true);
        }
        self.requests[index].is_paid = self.spend(request.attempt, Some(request.address));
    }

    fn payment(&self, attempt: &Attempt) -> Payment {
        let recipient = attempt.recipient.unwrap_or(self.w.agent().key);
        let payment = match attempt.asset {
            Measure::Sol => self.w.sol(recipient, attempt.amount),
            _ => (self.w.token(USDC, recipient, attempt.amount))
                .routed(|route| route.rent_payer = Some(self.w.faucet)),
        };
        let price_accounts = self.standing().price_accounts(&[SOL_MINT, USDC]);
        Payment { intent_id: [1; 16], lane: attempt.lane, price_accounts, ..payment }
    }

    fn freezes(&self) -> Expectation {
        let mut expect = Expectation::default();
        expect.unless(!self.is_frozen, VaultFrozen);
        expect.unless(!self.agents[self.acting].is_frozen, AgentFrozen);
        expect
    }

    fn standing(&self) -> Standing {
        let (w, vault, agent) = (&self.w, self.w.vault(), self.w.agent());
        let feeds = self.market.values().map(|(pyth, _)| (pyth.account, w.account(pyth.account)));
        Standing {
            policy: w.policy(agent.policy),
            shared: vault.shared_policy().map(|address| w.policy(address)),
            vault,
            agent,
            cluster: Cluster::Local,
            now: w.now(),
            prices: feeds.collect(),
        }
    }

    /// Asks the reference, the dry run and the chain. Returns whether the spend landed.
    fn spend(&mut self, attempt: Attempt, request: Option<Pubkey>) -> bool {
        let mut expect = self.freezes();
        let mut after =
            |ledger: &Ledger| ledger.after(&attempt, self.w.now(), &self.market, &mut expect);
        let (own, shared) =
            (after(&self.agents[self.acting].ledger), self.shared.as_ref().map(after));
        let dry_run = with_spend(&attempt, |spend| self.standing().judge(spend).denial);

        let verdict = self.execute(&attempt, request);
        let seed = self.seed;
        let story =
            || format!("seed {seed}: {attempt:?} got {verdict:?} under\n{}", own.rules.file());
        assert!(expect.admits(verdict), "{}\nbut the reference has {expect:?}", story());
        assert_eq!(dry_run.map(BursarError::from), verdict, "{}", story());

        let lowest = expect.certain.iter().copied().min_by_key(|error| *error as u32);
        let is_open =
            expect.possible.iter().any(|it| Some(*it) != lowest && expect.admits(Some(*it)));
        self.count("judged", true);
        self.count("left to the slack", is_open);
        if let Some(error) = verdict {
            self.count(&format!("{error:?}"), true);
            return false;
        }
        (self.agents[self.acting].ledger, self.shared) = (own, shared);
        self.count("landed", true);
        self.count("paid", attempt.recipient.is_some() && !attempt.approved);
        self.count("co-signed", attempt.approved && request.is_none());
        self.count("approved", request.is_some());
        self.count("topped-up", attempt.recipient.is_none());
        self.count("paid-with-rent", attempt.rent > 0);
        self.count("paid-in-a-lane", attempt.lane > 0);
        true
    }

    /// Sends the spend, and checks that all of its money moved or none.
    fn execute(&mut self, attempt: &Attempt, request: Option<Pubkey>) -> Option<BursarError> {
        let payment = self.payment(attempt);
        let instruction = match request {
            _ if attempt.recipient.is_none() => self.w.top_up(attempt.amount),
            Some(request) => self.w.transfer(&payment.clone().approving(request)),
            None if attempt.approved => self.w.transfer(&payment.clone().cosigned()),
            None => self.w.transfer(&payment),
        };
        let ((from, to), sol) = (self.w.balances(&payment), self.w.vault().balance());
        let verdict = self.w.send(&[instruction]).err().map(|refusal| match refusal {
            Refusal::Bursar(error) => error,
            other => panic!("seed {}: {attempt:?} got {other:?}", self.seed),
        });
        let (moved, rent) = if verdict.is_none() { (attempt.amount, attempt.rent) } else { (0, 0) };
        assert_eq!(self.w.balances(&payment), (from - moved, to + moved));
        let sol_out = if attempt.asset == Measure::Sol { moved } else { rent };
        assert_eq!(self.w.vault().balance(), sol - sol_out);
        verdict
    }

    fn count(&mut self, outcome: &str, happened: bool) {
        *self.tally.entry(outcome.into()).or_default() += usize::from(happened);
    }
}

/// The attempt as the dry run takes it.
fn with_spend<T>(attempt: &Attempt, judge: impl FnOnce(&Spend) -> T) -> T {
    let Attempt { asset, amount, rent, recipient, lane, approved } = *attempt;
    let purpose = recipient.as_ref().map_or(Purpose::TopUp, |to| Purpose::Payment(key(to)));
    let sol = Spend { rent, lane, approved, ..sol_spend(purpose, amount) };
    judge(&if asset == Measure::Sol { sol } else { Spend { mint: key(&USDC), decimals: 6, ..sol } })
}
