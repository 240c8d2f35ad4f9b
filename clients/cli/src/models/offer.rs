//! Helps the user choose a model when none is set.

use std::io::{self, IsTerminal};

use vantage_protocol::Problem;

use super::{list, login};
use crate::agents;
use crate::client::Client;
use crate::terminal::{print_stderr, read_line};

/// Offers each login that another program has made, each installed agent, and then a new login. Returns whether the
/// user took an offer.
pub async fn offer(client: &Client) -> Result<bool, Problem> {
    if !(io::stderr().is_terminal() && io::stdin().is_terminal()) {
        return Ok(false);
    }
    print_stderr("No model is set.");
    let providers = login::providers(client, None).await?;
    for provider in providers.iter().filter(|provider| provider.borrowed && provider.problem.is_none()) {
        let (Some(model), Some(file)) = (&provider.default_model, &provider.credential) else { continue };
        if agrees(&format!("Use {model}, with the login in {file}? [y/N]")) {
            return list::keep_to(client, model).await.map(|()| true);
        }
    }
    for agent in agents::list(client).await?.iter().filter(|agent| agent.installed) {
        if agrees(&format!("Use the agent {}, with its own login? [y/N]", agent.name)) {
            return list::keep_to(client, &agent.model).await.map(|()| true);
        }
    }
    let usable = providers.iter().filter(|provider| provider.default_model.is_some());
    let names = usable.map(|provider| &*provider.name).collect::<Vec<_>>().join(", ");
    match &*ask(&format!("Log in to one of {names}? [name, or Enter for none]")) {
        "" => Ok(false),
        name => login::log_in(client, name).await.map(|()| true),
    }
}

fn agrees(question: &str) -> bool {
    ["y", "yes"].contains(&&*ask(question).to_lowercase())
}

fn ask(question: &str) -> String {
    read_line(question).unwrap_or_default()
}
