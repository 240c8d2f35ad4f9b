//! The commands about providers, models and what they cost.

mod list;
mod login;
mod offer;
mod usage;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Subcommand;
pub use offer::offer;
use vantage_config::Paths;
use vantage_protocol::{Check, Env, Problem};

use crate::client::here;
use crate::launch;
use crate::terminal::{harmless, say};

#[derive(Subcommand)]
pub enum Command {
    /// Store a provider's key, or sign in to a subscription. Without a provider, list them
    ///
    /// A key is typed unseen, or piped in. Copilot and ChatGPT show a code to enter in any browser.
    Login { provider: Option<String> },
    /// Forget the login that is stored for a provider
    Logout { provider: String },
    /// List the models within reach, with their windows and prices
    Models(list::List),
    /// Show tokens and cost by day, model and workspace
    Usage(usage::Usage),
}

impl Command {
    pub async fn run(self, paths: &Paths) -> Result<ExitCode, Problem> {
        let client = launch::connect(paths).await?;
        match self {
            Self::Login { provider: Some(provider) } => login::log_in(&client, &provider).await?,
            Self::Login { provider: None } => login::list(&client).await?,
            Self::Logout { provider } => login::log_out(&client, &provider).await?,
            Self::Models(list) => list.run(&client).await?,
            Self::Usage(usage) => usage.run(&client).await?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// What decides this process's settings and keys.
pub fn surroundings() -> Result<Check, Problem> {
    Ok(Check { workspace: Some(here()?.into()), env: Some(Env::current()), ..Check::default() })
}

/// Rows of a name and what there is to say about it, in two columns.
pub fn table(rows: &[(&str, &str)]) {
    let width = rows.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
    rows.iter().for_each(|(name, about)| say(format!("{name:width$}  {about}").trim_end()));
}

/// Unlike `Keyboard`, it reads nothing ahead, since a hidden key may follow.
fn read_line(question: &str) -> io::Result<String> {
    write!(io::stderr(), "{} ", harmless(question))?;
    Ok(io::stdin().lines().next().transpose()?.unwrap_or_default().trim().into())
}
