use crate::{Exit, context::Context, files};
use bursar_client::{Error, ErrorCode, Result, Unsigned, signer};
use serde_json::json;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Show what transactions from --unsigned do, ask, and add a signature to their file
///
/// It needs no network.
#[derive(clap::Args)]
pub struct Args {
    /// What --unsigned printed; it is rewritten
    file: PathBuf,
    /// Sign with this key instead of the owner's
    #[arg(long, value_name = "KEY")]
    signer: Option<String>,
}

impl Args {
    pub async fn run(self, Context { settings, ui, .. }: &Context) -> Result<Exit> {
        let mut unsigned = read(&self.file)?;
        let signer = match self.signer.as_ref().or(settings.owner.as_ref()) {
            Some(spec) => signer::open(spec).await?,
            None => Arc::new(signer::local_owner()),
        };
        let (key, mut review) = (signer.address(), unsigned.review(settings)?);
        if !review.signers.contains(&key) {
            let wanted: Vec<_> = review.signers.iter().map(ToString::to_string).collect();
            let fix = format!(
                "This is for {} to sign. Pass the key with --signer.",
                wanted.join(" and ")
            );
            return Err(Error::new(ErrorCode::Unauthorized, fix));
        }
        ui.note(review.lines.join("\n"));
        ui.confirm(&format!("Sign this as {key}?"))?;
        unsigned.sign(&*signer).await?;
        files::replace(&self.file, &format!("{}\n", json!(unsigned)))?;

        review.missing.retain(|other| *other != key);
        let missing: Vec<_> = review.missing.iter().map(ToString::to_string).collect();
        let text = match missing.is_empty() {
            true => format!("Signed. Send it with `bursar submit {}`.", self.file.display()),
            false => format!("Signed. It still needs {}.", missing.join(" and ")),
        };
        ui.result(&json!({ "signer": key.to_string(), "missing": missing }), text)
    }
}

/// Reads what `--unsigned` printed.
pub fn read(file: &Path) -> Result<Unsigned> {
    files::read_json(file, "what `--unsigned` prints")
}
