//! `vantage models`.

use clap::Args;
use vantage_protocol::{ChosenModel, ErrorCode, Listing, Problem, Refreshed};

use crate::client::{Client, fetch, local_setup};
use crate::terminal::{print_stderr, table};

#[derive(Args)]
pub struct List {
    /// List only this provider's models
    provider: Option<String>,
    /// First download the current catalogue of windows and prices
    #[arg(long)]
    refresh: bool,
    /// Use this model from now on, wherever the settings name none
    #[arg(long = "use", value_name = "MODEL", conflicts_with_all = ["provider", "refresh", "json"])]
    chosen: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl List {
    pub async fn run(self, client: &Client) -> Result<(), Problem> {
        if let Some(model) = &self.chosen {
            return keep_to(client, model).await;
        }
        if self.refresh {
            let Refreshed { models } = fetch(client.post("/v1/models/refresh", &local_setup()?)).await?;
            print_stderr(&format!("The catalogue now has {models} models."));
        }
        let request = client.post("/v1/models", &local_setup()?).query(&[("provider", &self.provider)]);
        let mut listing: Listing = fetch(request).await?;
        let is_empty = listing.presets.is_empty() && listing.models.is_empty();
        if self.json {
            crate::json::print(&listing);
        } else {
            let presets = listing.presets.iter().map(|preset| (&*preset.name, &*preset.summary));
            table(
                &presets.chain(listing.models.iter().map(|model| (&*model.name, &*model.summary))).collect::<Vec<_>>(),
            );
        }
        let failure = (is_empty && !self.refresh).then(|| {
            let none = "No provider has a model within reach. Export a key, run `vantage login`, or start Ollama.";
            listing.problems.pop().unwrap_or_else(|| ErrorCode::NoModel.because(none))
        });
        listing.problems.iter().for_each(|problem| print_stderr(&problem.detail));
        failure.map_or(Ok(()), Err)
    }
}

pub async fn keep_to(client: &Client, model: &str) -> Result<(), Problem> {
    let request = client.post("/v1/models/choose", &local_setup()?).query(&[("model", model), ("remember", "true")]);
    let ChosenModel { model } = fetch(request).await?;
    print_stderr(&format!("Using {model} from now on."));
    Ok(())
}
