//! `vantage undo` and `vantage redo`.

use std::process::ExitCode;

use clap::Args;
use reqwest::RequestBuilder;
use serde_json::{Value, json};
use vantage_protocol::{Problem, Rewound};

use crate::client::{Client, current_folder, fetch, session_route};
use crate::location::shown;
use crate::terminal::{one_line, print_line, print_stderr};

/// This many characters of the undone prompt are shown.
const PROMPT_WIDTH: usize = 70;

#[derive(Args)]
pub struct Undo {
    /// Undo the last run of this conversation, even if it changed no file
    #[arg(long, short, value_name = "ID")]
    session: Option<String>,
    /// Also revert the changes whose author is unknown. They may be your own work
    #[arg(long)]
    unknown: bool,
}

#[derive(Args)]
pub struct Redo {
    /// Redo the last undo of this conversation
    #[arg(long, short, value_name = "ID")]
    session: Option<String>,
}

impl Undo {
    pub async fn run(self, client: &Client) -> Result<ExitCode, Problem> {
        let body = json!({ "author_unknown": self.unknown });
        let rewound: Rewound = fetch(request(client, self.session.as_deref(), "undo", &body)?).await?;
        let prompt = one_line(rewound.prompt.as_deref().unwrap_or("the last step"));
        print_line(&format!("Undid: {}", console::truncate_str(&prompt, PROMPT_WIDTH, "…")));
        print_files(&rewound);
        for command in &rewound.stopped_jobs {
            print_stderr(&format!("Stopped the job: {}", one_line(command)));
        }
        for command in &rewound.not_reverted {
            print_stderr(&format!("Undo cannot take back all that this did: {}", one_line(command)));
        }
        for path in &rewound.author_unknown {
            print_stderr(&format!("Kept the changes of an unknown author in {}.", shown(path)));
        }
        if !rewound.author_unknown.is_empty() {
            print_stderr("To revert those too, run `vantage redo`, and then undo again with --unknown.");
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Redo {
    pub async fn run(self, client: &Client) -> Result<ExitCode, Problem> {
        let rewound: Rewound = fetch(request(client, self.session.as_deref(), "redo", &json!({}))?).await?;
        print_line("Redid the last undo.");
        print_files(&rewound);
        Ok(ExitCode::SUCCESS)
    }
}

fn request(client: &Client, session: Option<&str>, action: &str, body: &Value) -> Result<RequestBuilder, Problem> {
    Ok(match session {
        Some(session) => client.post(&session_route(session, &format!("/{action}")), body),
        None => client.post(&format!("/v1/{action}"), body).query(&[("workspace", current_folder()?)]),
    })
}

fn print_files(rewound: &Rewound) {
    rewound.files.iter().for_each(|path| print_line(&format!("  {}", shown(path))));
    if rewound.files.is_empty() {
        print_stderr("No file was changed.");
    }
}
