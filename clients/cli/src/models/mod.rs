//! The commands about providers, models and what they cost.

mod list;
mod login;
mod offer;
mod usage;

use std::process::ExitCode;

use clap::Subcommand;
pub use offer::offer;
use vantage_config::Paths;
use vantage_protocol::Problem;

use crate::launch;

#[derive(Subcommand)]
pub enum Command {
    /// Store a provider's key, or sign in to a subscription. Without a provider, list them
    ///
    /// Type the key, which is not shown, or pipe it in. Copilot and ChatGPT show a code to enter in any browser.
    Login {
        provider: Option<String>,
        /// Print each provider as a line of JSON
        #[arg(long, conflicts_with = "provider")]
        json: bool,
    },
    /// Forget the login that is stored for a provider
    Logout { provider: String },
    /// List the available models, with their context windows and prices
    Models(list::List),
    /// Show tokens and cost by day, model and workspace
    Usage(usage::Usage),
}

impl Command {
    pub async fn run(self, paths: &Paths) -> Result<ExitCode, Problem> {
        let client = launch::connect(paths).await?;
        match self {
            Self::Login { provider: Some(provider), .. } => login::log_in(&client, &provider).await?,
            Self::Login { json: true, .. } => crate::json::print_each(&login::providers(&client, None).await?),
            Self::Login { provider: None, .. } => {
                if login::list(&client).await? {
                    offer(&client).await?;
                }
            }
            Self::Logout { provider } => login::log_out(&client, &provider).await?,
            Self::Models(list) => list.run(&client).await?,
            Self::Usage(usage) => usage.run(&client).await?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
