use crate::{Exit, context::Context, show};
use bursar_client::Result;

/// Check that the agents on this machine can pay: node, journal, key, fee float, freeze, breaker
///
/// It exits with 1 if one of them cannot.
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let health = context.roster().await?.health().await?;
        let mut text = String::new();
        for node in &health.endpoints {
            text += &match (node.resting, node.failures) {
                (false, 0) => format!("Node {}: no failures.\n", node.host),
                (false, failures) => format!("Node {}: {failures} failed in a row.\n", node.host),
                (true, failures) => {
                    format!("Node {}: resting after {failures} failures.\n", node.host)
                }
            };
        }
        let known = |value: Option<String>| value.unwrap_or("unknown".into());
        let rows = health.agents.iter().map(|agent| {
            let problems: Vec<_> = agent.problems.iter().map(ToString::to_string).collect();
            [
                agent.name.clone(),
                known(agent.fee_float.as_ref().map(|sol| format!("{sol} SOL"))),
                known(agent.pending.map(|count| count.to_string())),
                known(agent.awaiting_approval.map(|count| count.to_string())),
                if problems.is_empty() { "none".into() } else { problems.join("\n") },
            ]
        });
        text += &match health.agents.is_empty() {
            true => "No agent is attached on this machine.".into(),
            false => {
                show::table(Some(["AGENT", "FEE FLOAT", "PENDING", "WAITING", "PROBLEMS"]), rows)
            }
        };
        context.ui.result(&health, text)?;
        Ok(if health.healthy { Exit::Done } else { Exit::Failed })
    }
}
