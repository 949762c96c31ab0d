//! The wallets that agents opened, which the owner's commands on their parent must not overlook.

use crate::{actor::Actor, sent::Sent};
use bursar_client::owner::Remedy;
use bursar_client::program::VaultState;
use bursar_client::{Error, Plan, Result};

impl Actor<'_> {
    /// Carries out `plan`, and then `remedy` on each of the wallet's children.
    ///
    /// The parent goes first: nothing about a child can delay it, and after it a thief can open no
    /// more. The second result names every child that was not reached.
    pub async fn carry_out_with_children(
        &self,
        mut plan: Plan,
        parent: &VaultState,
        remedy: Remedy,
    ) -> Result<(Sent, Result<()>)> {
        if self.is_unsigned() {
            let add = async |of_child: Plan| {
                plan.steps.extend(of_child.steps);
                Ok(())
            };
            self.each_child(parent, remedy, add).await.unwrap_or_else(|error| self.ui.warn(error));
            return Ok((self.carry_out(plan).await?, Ok(())));
        }
        let sent = self.carry_out(plan).await?;
        Ok((sent, self.reach_children(parent, remedy).await))
    }

    /// Carries out `remedy` on each of the wallet's children, also after one has failed.
    pub async fn reach_children(&self, parent: &VaultState, remedy: Remedy) -> Result<()> {
        let send = async |plan| match self.carry_out(plan).await?.is_done() {
            true => Ok(()),
            false => Err(Error::chain("Its transaction has not landed yet.")),
        };
        self.each_child(parent, remedy, send).await
    }

    /// Warns that a command leaves the wallet's children as they are.
    pub async fn warn_of_children(&self, parent: &VaultState) -> Result<()> {
        if parent.wallets_opened > 0 {
            for child in self.client.children(&parent.address).await? {
                self.ui
                    .warn(format!("This does not reach {}, which an agent opened.", name(&child)));
            }
        }
        Ok(())
    }

    async fn each_child(
        &self,
        parent: &VaultState,
        remedy: Remedy,
        mut act: impl AsyncFnMut(Plan) -> Result<()>,
    ) -> Result<()> {
        let label = parent.label.as_str();
        let children = self.client.children(&parent.address).await.map_err(|error| Error {
            message: format!("This holds for {label}, but any wallets that its agents opened could not be found. {error}"),
            ..error
        })?;
        let (mut missed, mut code) = (String::new(), None);
        for child in children {
            let reach = async {
                act(self.client.remedy(&child, remedy, self.key, self.payer).await?).await
            };
            if let Err(error) = reach.await {
                missed += &format!("\n  {}: {error}", name(&child));
                code = code.or(Some(error.code));
            }
        }
        let message = format!(
            "This holds for {label}, but not for these wallets that its agents opened. Repeat it for each:{missed}"
        );
        code.map_or(Ok(()), |code| Err(Error::new(code, message)))
    }
}

fn name(child: &VaultState) -> String {
    format!("{} ({})", child.label.as_str(), child.address)
}
