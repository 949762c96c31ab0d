//! The demo's script. It says what to try and what should come of it; the run says what did.

use super::stage::{Session, Stage};
use super::thief::Thief;
use super::transcript::{Step, Transcript};
use crate::{Exit, ui::Ui};
use bursar::error::BursarError;
use bursar_client::text::parse_address;
use bursar_client::tokens::Token;
use bursar_client::{Error, ErrorCode, IntentId, Outcome, Pubkey, Result, Status};
use serde_json::{Value, json};
use std::fmt::Display;

const EPILOGUE: &str = "
A stolen key can do what the policy allows the agent, and no more. To try it yourself:

   bursar localnet                # leave it running, and in another terminal:
   bursar create shop
   bursar fund shop 5
   bursar connect claude-code     # or claude-desktop, cursor, codex";

struct Story<'a> {
    stage: &'a Stage,
    out: Transcript,
    supplier: Pubkey,
    stranger: Pubkey,
}

/// Plays the whole story, and fails at the first result that is not what it should be.
pub async fn play(stage: &Stage, ui: Ui) -> Result<Exit> {
    let [supplier, stranger] = [(); 2].map(|()| Pubkey::new_from_array(rand::random()));
    let out = Transcript::new(ui, vec![(supplier, "supplier"), (stranger, "stranger")]);
    let mut story = Story { stage, out, supplier, stranger };
    story
        .out
        .say("Bursar, on a throwaway Solana network. Every result below comes from this run.")?;
    let vault = story.owner_opens_a_wallet().await?;
    let funded = story.balance(vault).await?;
    story.agent_pays().await?;
    let before = story.balance(vault).await?;
    story.thief_tries(vault).await?;
    let (after, stolen) = (story.balance(vault).await?, story.received(stranger).await?);

    let sol = Token::sol();
    let paid = story.received(supplier).await?;
    story.out.say(format_args!(
        "\n   The wallet held {} before the thief and holds {} after.\n   \
         The supplier has {}, and the stranger {}.",
        sol.show(before),
        sol.show(after),
        sol.show(paid),
        sol.show(stolen)
    ))?;
    if after != before || stolen != 0 || funded.checked_sub(paid) != Some(after) {
        return Err(Error::chain("The demo went wrong: the balances do not add up."));
    }
    let balances = json!({
        "funded": sol.amount(funded),
        "beforeThief": sol.amount(before),
        "afterThief": sol.amount(after),
        "supplier": sol.amount(paid),
        "stranger": sol.amount(stolen),
    });
    story.out.end(json!({ "wallet": vault.to_string(), "balances": balances }), EPILOGUE)
}

impl Story<'_> {
    async fn owner_opens_a_wallet(&self) -> Result<Pubkey> {
        self.out.heading("1. The owner opens a wallet, and puts its rules on chain")?;
        let policy = format!(
            "allow = [\"{}\"]  # the supplier\n\
             [limits.SOL]\nper_tx = \"5\"\ndaily = \"8\"\napprove_above = \"1\"\n",
            self.supplier
        );
        let file = self.stage.client.settings.home.join("policy.toml");
        std::fs::write(&file, &policy).map_err(|cause| Error::file(&file, cause))?;
        self.out.say("   $ cat policy.toml")?;
        policy.lines().try_for_each(|line| self.out.say(format_args!("       {line}")))?;
        let created = self.owner("create shop --policy policy.toml").await?;
        let vault = parse_address(created["address"].as_str().unwrap_or_default())?;
        self.owner("fund shop 20").await?;
        let held = Token::sol().show(self.balance(vault).await?);
        self.out.say(format_args!("       {vault} holds {held}."))?;
        Ok(vault)
    }

    async fn agent_pays(&mut self) -> Result<()> {
        use ErrorCode::{AddressNotAllowed, Frozen, SpendingLimitExceeded};
        self.out.heading("2. An agent pays through the MCP bridge, with wallet_transfer")?;
        let bridge = self.stage.bridge().await?;
        let (supplier, stranger) = (("the supplier", self.supplier), ("a stranger", self.stranger));
        self.pay(&bridge, "0.5", supplier, Status::Confirmed).await?;
        self.pay(&bridge, "6", supplier, SpendingLimitExceeded).await?;
        self.pay(&bridge, "0.5", stranger, AddressNotAllowed).await?;

        self.out.heading("3. A large payment needs the owner's signature too")?;
        self.out.say("   $ bursar send shop <supplier> 2 --cosign")?;
        let cosigned = self.stage.run(&format!("send shop {} 2 --cosign", self.supplier)).await?;
        let cosigned =
            serde_json::from_value(cosigned).map_err(|cause| Error::chain(cause.to_string()))?;
        self.out.step(agent_step("2 SOL, co-signed by the owner", cosigned), Status::Confirmed)?;
        let id = self.pay(&bridge, "2", supplier, Status::AwaitingApproval).await?;
        self.owner(&format!("approve {id}")).await?;
        let outcome = bridge.call("wallet_get_transaction_status", json!({ "intentId": id }));
        self.out.step(agent_step("The agent asks again", outcome.await?), Status::Confirmed)?;

        self.out.heading("4. A freeze stops everything")?;
        self.owner("freeze shop").await?;
        self.pay(&bridge, "0.1", supplier, Frozen).await?;
        self.owner("unfreeze shop").await?;
        bridge.close().await
    }

    async fn thief_tries(&mut self, vault: Pubkey) -> Result<()> {
        use BursarError::*;
        self.out.heading("5. A thief steals the agent's key, and goes around the bridge")?;
        self.out
            .say("   These are raw transactions with preflight off: only the chain can say no.")?;
        let thief = Thief::steal_key(self.stage, vault).await?;
        let (supplier, stranger) = (self.supplier, self.stranger);
        for (action, instruction, expected) in [
            ("0.5 SOL to a stranger", thief.payment("0.5", stranger)?, AddressNotAllowed),
            ("6 SOL at once", thief.payment("6", supplier)?, PerTransactionCapExceeded),
            ("4 SOL more today", thief.payment("4", supplier)?, DailyCapExceeded),
            ("2 SOL without the owner", thief.payment("2", supplier)?, ApprovalRequired),
            ("Withdraw it all, posing as the owner", thief.withdrawal(stranger), NotTheOwner),
        ] {
            self.out.step(thief.attempt(action, instruction).await?, expected.name())?;
        }
        Ok(())
    }

    async fn owner(&self, line: &str) -> Result<Value> {
        self.out.say(format_args!("   $ bursar {line}"))?;
        self.stage.run(line).await
    }

    async fn pay(
        &mut self,
        bridge: &Session,
        sol: &str,
        (name, to): (&str, Pubkey),
        expected: impl Display,
    ) -> Result<IntentId> {
        let arguments = json!({ "to": to.to_string(), "amount": sol });
        let outcome = bridge.call("wallet_transfer", arguments).await?;
        let id = outcome.intent_id;
        self.out.step(agent_step(&format!("{sol} SOL to {name}"), outcome), expected)?;
        Ok(id)
    }

    async fn balance(&self, vault: Pubkey) -> Result<u64> {
        Ok(self.stage.client.vault(vault).await?.balance())
    }

    async fn received(&self, address: Pubkey) -> Result<u64> {
        Ok(self.stage.client.rpc.account(address).await?.map_or(0, |account| account.lamports))
    }
}

fn agent_step(action: &str, Outcome { status, tx_id, summary, error, .. }: Outcome) -> Step {
    Step {
        actor: "agent",
        action: action.into(),
        status: status.to_string(),
        code: error.as_ref().map(|error| error.code.to_string()),
        message: error.map_or(summary, |error| error.message),
        tx_id,
    }
}
