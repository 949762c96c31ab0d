//! Test money.

use crate::known::Cluster;
use crate::{Client, Error, Pubkey, Result, signer};
use std::time::Duration;
use tokio::time::{sleep, timeout};

/// The lamports that the throwaway owner is kept above, for rent and fees.
const THROWAWAY_FLOOR: u64 = 10_000_000_000;
const POLL: Duration = Duration::from_millis(200);

impl Client {
    /// Asks a test network's faucet for SOL, and waits until it has arrived.
    pub async fn airdrop(&self, to: &Pubkey, lamports: u64) -> Result<()> {
        if self.cluster == Cluster::Mainnet {
            return Err(Error::invalid("Mainnet has no faucet. Use `bursar fund`."));
        }
        let signature = [self.rpc.request_airdrop(to, lamports).await?];
        let landed = async {
            loop {
                let status =
                    self.rpc.get_signature_statuses(&signature).await?.value.pop().flatten();
                match status.filter(|status| status.satisfies_commitment(self.rpc.commitment())) {
                    Some(status) => return Ok::<_, Error>(status),
                    None => {
                        sleep(if self.cluster == Cluster::Local { POLL / 10 } else { POLL }).await
                    }
                }
            }
        };
        let late = |_| Error::chain("The faucet's payment has not arrived. It still may.");
        let status = timeout(self.settings.confirm_timeout, landed).await.map_err(late)??;
        self.rpc.require_slot(status.slot);
        status.err.map_or(Ok(()), |cause| {
            Err(Error::chain(format!("The faucet's payment failed: {cause}.")))
        })
    }

    /// If `key` is the local network's throwaway owner, sees that it has `lamports` to spare.
    pub async fn fund_throwaway(&self, key: &Pubkey, lamports: u64) -> Result<()> {
        if self.cluster != Cluster::Local || !signer::is_throwaway(key) {
            return Ok(());
        }
        let wanted = lamports.saturating_add(THROWAWAY_FLOOR);
        match self.snapshot(&[*key]).await?.lamports(key) < wanted {
            true => self.airdrop(key, wanted.saturating_add(THROWAWAY_FLOOR)).await,
            false => Ok(()),
        }
    }
}
