//! `vantage login` and `vantage logout`.

use std::io::{self, IsTerminal};

use futures::StreamExt;
use rustix::termios::{LocalModes, OptionalActions, tcgetattr, tcsetattr};
use vantage_protocol::{Check, Checked, ErrorCode, LoggedOut, LoginStep, NewLogin, Problem, ProviderInfo, Providers};

use crate::client::{Client, events, fetch, local_setup, segment};
use crate::terminal::{print_line, read_line, read_piped_input, table};

/// No key is this long. The limit stops reading a large file that was piped in by mistake.
const KEY_LIMIT: u64 = 64 * 1024;

pub async fn providers(client: &Client, only: Option<&str>) -> Result<Vec<ProviderInfo>, Problem> {
    let Providers { items } = fetch(client.post("/v1/providers", &local_setup()?).query(&[("provider", only)])).await?;
    Ok(items)
}

/// Prints the providers. Returns true if no model is set.
pub async fn list(client: &Client) -> Result<bool, Problem> {
    let providers = providers(client, None).await?;
    let state = |provider: &ProviderInfo| match (&provider.problem, &provider.credential) {
        (Some(problem), _) => problem.detail.clone(),
        (None, Some(source)) => format!("has a key from {source}"),
        (None, None) => String::new(),
    };
    let states: Vec<_> = providers.iter().map(state).collect();
    table(&providers.iter().zip(&states).map(|(provider, state)| (&*provider.name, &**state)).collect::<Vec<_>>());
    let checked: Checked = fetch(client.post("/v1/check", &local_setup()?)).await?;
    Ok(checked.problem.is_some_and(|problem| problem.code == ErrorCode::NoModel))
}

pub async fn log_in(client: &Client, name: &str) -> Result<(), Problem> {
    let has_device_login = providers(client, Some(name)).await?.iter().any(|provider| provider.device_login);
    let key = if has_device_login { None } else { Some(read_key(name)?) };
    let Check { workspace, cwd, setup, env } = local_setup()?;
    let login = NewLogin { key, workspace, cwd, setup, env };
    let mut steps = events(client.post(&format!("/v1/providers/{}/login", segment(name)), &login)).await?;
    loop {
        match steps.next().await {
            Some(LoginStep::Code { url, code }) => {
                print_line(&format!("On any device, open {url}\nand enter the code {code}"))
            }
            Some(LoginStep::Done { message }) => {
                print_line(&message);
                return Ok(());
            }
            Some(LoginStep::Failed { error }) => return Err(error),
            None => return Err(ErrorCode::DaemonUnavailable.because("The daemon stopped during the login. Try again.")),
        }
    }
}

pub async fn log_out(client: &Client, name: &str) -> Result<(), Problem> {
    let request = client.post(&format!("/v1/providers/{}/logout", segment(name)), &local_setup()?);
    print_line(&fetch::<LoggedOut>(request).await?.message);
    Ok(())
}

fn read_key(provider: &str) -> Result<String, Problem> {
    let key = match io::stdin().is_terminal() {
        true => read_unseen(&format!("Key for {provider} (not shown):")),
        false => read_piped_input(KEY_LIMIT, "Waiting for the key on standard input.")
            .and_then(|bytes| String::from_utf8(bytes).map_err(io::Error::other)),
    };
    key.map_err(|error| ErrorCode::InvalidRequest.because(format!("Cannot read the key: {error}.")))
}

/// Turns echo off before it shows the question, so that a key that is pasted at once is hidden too.
fn read_unseen(question: &str) -> io::Result<String> {
    let usual = tcgetattr(io::stdin())?;
    let mut quiet = usual.clone();
    quiet.local_modes = (quiet.local_modes - LocalModes::ECHO) | LocalModes::ECHONL;
    tcsetattr(io::stdin(), OptionalActions::Now, &quiet)?;
    let line = read_line(question);
    tcsetattr(io::stdin(), OptionalActions::Now, &usual)?;
    line
}
