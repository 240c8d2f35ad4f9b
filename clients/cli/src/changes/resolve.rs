//! `vantage accept`, `vantage reject` and `vantage unreject`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use serde::Serialize;
use serde_json::json;
use vantage_protocol::{ErrorCode, HunkSelection, Problem, ResolvedFile, ResolvedFiles};

use crate::client::{Client, current_folder, fetch};
use crate::location::shown;
use crate::terminal::{counted, print_line, print_stderr};

#[derive(Args)]
pub struct Selection {
    /// Only the hunks of these files or folders
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Only this hunk, by the id that `vantage changes` prints. Can be repeated
    #[arg(long = "hunk", value_name = "ID")]
    hunks: Vec<String>,
}

#[derive(Args)]
pub struct Reject {
    #[command(flatten)]
    selection: Selection,
    /// Also revert the hunks whose author is unknown. They may be your own work
    #[arg(long)]
    unknown: bool,
}

#[derive(Args)]
pub struct Unreject {
    /// Take back the last reject of each of these files, even one that was made in an editor
    #[arg(value_name = "FILE")]
    paths: Vec<PathBuf>,
}

impl Selection {
    pub async fn accept(self, client: &Client) -> Result<ExitCode, Problem> {
        Ok(report("Accepted", &send(client, "accept", &self.request(false)?).await?))
    }

    fn request(self, author_unknown: bool) -> Result<HunkSelection, Problem> {
        Ok(HunkSelection { paths: absolute(&self.paths)?, hunks: self.hunks, author_unknown })
    }
}

impl Reject {
    pub async fn run(self, client: &Client) -> Result<ExitCode, Problem> {
        let resolved = send(client, "reject", &self.selection.request(self.unknown)?).await?;
        let code = report("Rejected", &resolved);
        for path in &resolved.author_unknown {
            print_stderr(&format!(
                "Kept the hunks of an unknown author in {}. To revert them too, name the file or add --unknown.",
                shown(path)
            ));
        }
        if !resolved.items.is_empty() {
            print_stderr("`vantage unreject` takes this back.");
        }
        Ok(code)
    }
}

impl Unreject {
    pub async fn run(self, client: &Client) -> Result<ExitCode, Problem> {
        Ok(report("Restored", &send(client, "unreject", &json!({ "paths": absolute(&self.paths)? })).await?))
    }
}

async fn send(client: &Client, action: &str, body: &impl Serialize) -> Result<ResolvedFiles, Problem> {
    fetch(client.post(&format!("/v1/changes/{action}"), body).query(&[("workspace", current_folder()?)])).await
}

fn absolute(paths: &[PathBuf]) -> Result<Vec<PathBuf>, Problem> {
    let here = current_folder()?;
    let join = |path: &PathBuf| match path.to_str() {
        Some(_) => Ok(Path::new(&here).join(path)),
        None => Err(ErrorCode::InvalidRequest
            .because(format!("The name {} is not UTF-8, so it has no hunks. Use `vantage undo`.", path.display()))),
    };
    paths.iter().map(join).collect()
}

fn report(verb: &str, ResolvedFiles { items, errors, author_unknown }: &ResolvedFiles) -> ExitCode {
    for ResolvedFile { path, hunks } in items {
        print_line(&format!("{verb} {} in {}", counted(*hunks, "hunk"), shown(path)));
    }
    errors.iter().for_each(|problem| print_stderr(&problem.detail));
    if items.is_empty() && errors.is_empty() && author_unknown.is_empty() {
        print_stderr("No hunks are pending.");
    }
    if errors.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
