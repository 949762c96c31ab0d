//! The channel that posts notices to a URL.

use super::{
    Channel, Kind, Notice, WebhookSettings, chat,
    endpoint::{Endpoint, Failure, event_id},
};
use crate::Result;
use async_trait::async_trait;
use std::time::Duration;

const PAUSE_SECONDS: [u64; 4] = [1, 4, 15, 60];
const MAX_PAUSE: Duration = Duration::from_secs(60);

/// Posts each notice, and tries again while the receiver is unreachable or busy.
pub struct Webhook {
    endpoint: Endpoint,
    kinds: Option<Vec<Kind>>,
}

impl Webhook {
    /// Checks the settings without using the network. Errors and logs call the webhook `name`.
    pub fn new(name: &str, settings: &WebhookSettings) -> Result<Self> {
        let WebhookSettings { url, secret, kinds, allow_private } = settings;
        let endpoint = Endpoint::new(name, url, secret.as_ref(), *allow_private)?;
        if kinds.as_ref().is_some_and(Vec::is_empty) {
            return Err(endpoint.error("Its list of kinds is empty; leave it out to get all."));
        }
        Ok(Webhook { endpoint, kinds: kinds.clone() })
    }
}

#[async_trait]
impl Channel for Webhook {
    fn wants(&self, kind: Kind) -> bool {
        self.kinds.as_ref().is_none_or(|kinds| kinds.contains(&kind))
    }

    async fn deliver(&self, notice: &Notice) -> Result<()> {
        let (id, body) = (event_id(), chat::body(notice).to_string());
        let mut pauses = PAUSE_SECONDS.into_iter().map(Duration::from_secs);
        loop {
            let pause = match self.endpoint.post(&id, &body).await {
                Ok(_) => return Ok(()),
                Err(Failure::Lasting(error)) => return Err(error),
                Err(Failure::Passing(error, asked)) => {
                    let planned = pauses.next().ok_or(error)?;
                    asked.unwrap_or(planned)
                }
            };
            tokio::time::sleep(pause.min(MAX_PAUSE)).await;
        }
    }
}
