//! `vantage tour`: has a model write a walkthrough or a diff tour, or prints the saved one.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use vantage_protocol::{self as protocol, DiffTour, DiffWaypoint, Problem, RunResult, Side, Waypoint};

use super::{RunOptions, print_note, submit};
use crate::ask::follow::Output;
use crate::client::{Client, current_folder, fetch};
use crate::json;
use crate::location::shown;
use crate::terminal::print_stderr;

#[derive(Args)]
pub struct Tour {
    /// What the tour should show, such as "how a request is handled"
    #[arg(required_unless_present_any = ["diff", "base", "target", "last"])]
    topic: Vec<String>,
    /// Tour a diff, by default the changes to tracked files since HEAD
    #[arg(long)]
    diff: bool,
    /// Tour the diff from this ref
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Tour the diff up to this ref, instead of the working tree
    #[arg(long, value_name = "REF")]
    target: Option<String>,
    /// Print the saved tour, or with --diff the saved diff tour. No model is called
    #[arg(long, conflicts_with_all = ["topic", "base", "target", "lens", "model"])]
    last: bool,
    #[command(flatten)]
    options: RunOptions,
    /// Print each stop as a line of JSON, with paths from the workspace's root
    #[arg(long)]
    json: bool,
}

impl Tour {
    pub async fn run(self, client: &Client) -> Result<ExitCode, Problem> {
        let is_diff = self.diff || self.base.is_some() || self.target.is_some();
        if self.last {
            let query = [("workspace", current_folder()?)];
            if is_diff {
                print_diff_tour(fetch(client.get("/v1/diff-tour").query(&query)).await?, self.json);
            } else {
                print_walkthrough(fetch(client.get("/v1/walkthrough").query(&query)).await?, self.json);
            }
            return Ok(ExitCode::SUCCESS);
        }
        let mut request = self.options.request(if is_diff { "diff_tour" } else { "walkthrough" }, &self.topic);
        // With no topic, the model has nothing to take the refs from.
        request.args.base = self.base.or_else(|| (is_diff && self.topic.is_empty()).then(|| "HEAD".into()));
        request.args.target = self.target;
        let ending = submit(client, &request, Output::Nothing).await?;
        let skipped = match ending.result {
            Some(RunResult::Walked { walkthrough, skipped }) => {
                print_walkthrough(walkthrough, self.json);
                skipped
            }
            Some(RunResult::Toured { diff_tour, skipped }) => {
                print_diff_tour(diff_tour, self.json);
                skipped
            }
            _ => Vec::new(),
        };
        skipped.iter().for_each(|cause| print_stderr(&format!("Skipped {cause}.")));
        Ok(ending.code)
    }
}

fn print_walkthrough(protocol::Tour { root, stops }: protocol::Tour, as_json: bool) {
    if as_json {
        return json::print_each(&stops);
    }
    print_stops(root, stops.into_iter().map(|waypoint| DiffWaypoint { waypoint, side: Side::Right }).collect());
}

fn print_diff_tour(DiffTour { root, stops, .. }: DiffTour, as_json: bool) {
    if as_json { json::print_each(&stops) } else { print_stops(root, stops) }
}

fn print_stops(root: PathBuf, stops: Vec<DiffWaypoint>) {
    let count = stops.len();
    if count == 0 {
        print_stderr("The tour has no stops.");
    }
    for (DiffWaypoint { waypoint, side }, number) in stops.into_iter().zip(1..) {
        let Waypoint { file, line, anchor, description, stale } = waypoint;
        let old = if side == Side::Left { " (in the old version)" } else { "" };
        let stale = if stale { " (stale)" } else { "" };
        let place = format!("{}:{line}", shown(&root.join(file)));
        print_note(&place, &format!("{number} of {count}{old}{stale}"), &anchor, &description);
    }
}
