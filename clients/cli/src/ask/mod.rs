//! `vantage ask`: one run, with its answer on stdout and all else on stderr.

mod answer;
mod follow;
mod progress;

use std::io::{self, IsTerminal, Read};
use std::path::Path;
use std::process::ExitCode;

use clap::Args;
use reqwest::RequestBuilder;
use tokio::signal::unix::{SignalKind, signal};
use vantage_config::Paths;
use vantage_protocol::{Context, Env, ErrorCode, NewRun, Problem, SessionId, SessionPage};
use vantage_server::BODY_LIMIT;

use crate::client::{Client, fetch};
use crate::launch;

#[derive(Args)]
pub struct Ask {
    /// Go on with this conversation
    #[arg(long, short, value_name = "ID")]
    session: Option<String>,
    /// Go on with this project's latest chat
    #[arg(long = "continue", short, conflicts_with = "session")]
    continue_latest: bool,
    /// provider/model, or the name of a preset
    #[arg(long, short)]
    model: Option<String>,
    /// Without one, piped text is the prompt
    prompt: Vec<String>,
}

impl Ask {
    pub async fn run(self, paths: &Paths) -> Result<ExitCode, Problem> {
        let request = self.request()?;
        let client = launch::connect(paths).await?;
        let submit = self.submit(&client, &request).await?;
        // From before the run exists, so that no Ctrl-C can leave it running.
        let interrupts =
            signal(SignalKind::interrupt()).map_err(|error| ErrorCode::Internal.because(error.to_string()))?;
        follow::follow(&client, &fetch(submit).await?, interrupts).await
    }

    fn request(&self) -> Result<NewRun, Problem> {
        let (prompt, context) = match (self.prompt.join(" "), piped()?) {
            (prompt, Some(text)) if prompt.trim().is_empty() => (text, None),
            (prompt, piped) => (prompt, piped.map(|text| Context::Text { label: Some("standard input".into()), text })),
        };
        let settings = self.model.iter().map(|model| ("model".into(), model.as_str().into())).collect();
        Ok(NewRun {
            prompt,
            context: context.into_iter().collect(),
            settings,
            env: Some(Env::current()),
            ..NewRun::default()
        })
    }

    async fn submit(&self, client: &Client, request: &NewRun) -> Result<RequestBuilder, Problem> {
        let in_session = |id: &SessionId| {
            let id = percent_encoding::utf8_percent_encode(id.as_str(), percent_encoding::NON_ALPHANUMERIC);
            client.post(&format!("/v1/sessions/{id}/runs"), request)
        };
        if let Some(id) = &self.session {
            return Ok(in_session(&id.clone().into()));
        }
        let here = std::env::current_dir().map_err(|error| {
            ErrorCode::WorkspaceNotFound
                .because(format!("The current folder is unusable: {error}. Change to one that exists."))
        })?;
        if self.continue_latest {
            return Ok(in_session(&latest_chat(client, &here).await?));
        }
        Ok(client.post("/v1/runs", request).query(&[("workspace", here.to_string_lossy())]))
    }
}

async fn latest_chat(client: &Client, here: &Path) -> Result<SessionId, Problem> {
    let query = [("workspace", &*here.to_string_lossy()), ("kind", "chat"), ("limit", "1")];
    let SessionPage { items, .. } = fetch(client.get("/v1/sessions").query(&query)).await?;
    let none =
        || ErrorCode::NotFound.because("This project has no chat to continue. Ask without --continue to start one.");
    items.into_iter().next().map(|session| session.id).ok_or_else(none)
}

fn piped() -> Result<Option<String>, Problem> {
    let mut bytes = Vec::new();
    if !io::stdin().is_terminal() {
        let read = io::stdin().take(BODY_LIMIT as u64 + 1).read_to_end(&mut bytes);
        read.map_err(|error| ErrorCode::InvalidRequest.because(format!("Cannot read standard input: {error}.")))?;
    }
    if bytes.len() > BODY_LIMIT {
        let detail = format!("Standard input is over the limit of {} MiB. Send less.", BODY_LIMIT >> 20);
        return Err(ErrorCode::TooLarge.because(detail));
    }
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    Ok(Some(text.into_owned()).filter(|text| !text.trim().is_empty()))
}
