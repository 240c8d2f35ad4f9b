//! `vantage secrets`: lists what was masked, and lets a value through.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Subcommand};
use reqwest::Method;
use vantage_config::Paths;
use vantage_protocol::{
    AllowSecret, Env, ErrorCode, MaskedSecret, MaskedSecrets, Problem, Scan, Scanned, SecretInText,
};

use crate::client::{Client, current_folder, fetch};
use crate::terminal::{print_line, print_stderr};
use crate::{json, launch};

#[derive(Args)]
pub struct Secrets {
    /// Print each secret as a line of JSON. No value is printed
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Subcommand)]
enum Action {
    /// Send this value to models from now on, in every workspace
    Allow {
        /// The value's placeholder, or only its digits
        #[arg(value_parser = id_of)]
        id: String,
    },
    /// Mask an allowed value again
    Mask {
        /// The value's placeholder, or only its digits
        #[arg(value_parser = id_of)]
        id: String,
    },
    /// Print what would be masked in these files. Nothing is sent to a model
    Scan {
        #[arg(required = true)]
        files: Vec<PathBuf>,
    },
}

impl Secrets {
    pub async fn run(self, paths: &Paths) -> Result<ExitCode, Problem> {
        let client = launch::connect(paths).await?;
        let (id, allowed) = match self.action {
            Some(Action::Allow { id }) => (id, true),
            Some(Action::Mask { id }) => (id, false),
            Some(Action::Scan { files }) => return scan(&client, &files, self.json).await,
            None => {
                let secrets: MaskedSecrets = fetch(client.request(Method::GET, "/v1/secrets")).await?;
                if self.json {
                    json::print_each(&secrets.items)
                } else {
                    list(secrets)
                }
                return Ok(ExitCode::SUCCESS);
            }
        };
        let secret: MaskedSecret = fetch(client.post(&format!("/v1/secrets/{id}"), &AllowSecret { allowed })).await?;
        let source = &secret.source;
        match allowed {
            _ if self.json => json::print(&secret),
            true => print_line(&format!("Allowed: {source}. A model gets the value the next time that it reads it.")),
            false => print_line(&format!("Masked again: {source}.")),
        }
        Ok(ExitCode::SUCCESS)
    }
}

async fn scan(client: &Client, files: &[PathBuf], as_json: bool) -> Result<ExitCode, Problem> {
    let query = [("workspace", current_folder()?)];
    for file in files {
        let name = file.display();
        let unreadable = |error| ErrorCode::InvalidRequest.because(format!("Cannot read {name}: {error}."));
        let bytes = std::fs::read(file).map_err(unreadable)?;
        let scan = Scan { text: encoding_rs::UTF_8.decode(&bytes).0.into(), env: Some(Env::current()) };
        let Scanned { items } = fetch(client.post("/v1/secrets/scan", &scan).query(&query)).await?;
        for SecretInText { line, secret } in items {
            if as_json {
                json::print(&serde_json::json!({ "path": name.to_string(), "line": line, "secret": secret }));
            } else {
                print_line(&format!("{name}:{line}: {} {}", secret.source, secret.placeholder));
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn list(MaskedSecrets { items }: MaskedSecrets) {
    for MaskedSecret { id, source, allowed, .. } in &items {
        print_line(&format!("{id}  {:7}  {source}", if *allowed { "allowed" } else { "masked" }));
    }
    print_stderr(match items.is_empty() {
        true => "Nothing has been masked since the daemon started.",
        false => "`vantage secrets allow ID` lets a value through, and `vantage secrets mask ID` masks it again.",
    });
}

fn id_of(given: &str) -> Result<String, &'static str> {
    let digits = given.trim().trim_matches(['[', ']']).trim_start_matches("secret:");
    let is_id = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_id.then(|| digits.into()).ok_or("give an id that `vantage secrets` lists")
}
