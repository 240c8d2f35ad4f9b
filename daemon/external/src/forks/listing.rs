//! Lists the conversations in a workspace that the user can fork. Nothing is sent to a model.

use std::cmp::Reverse;
use std::path::PathBuf;
use std::sync::Arc;

use vantage_agent::Agent;
use vantage_protocol::{AdjacentChoice, AdjacentConversation, AdjacentConversations, ClientSetup, Env, Problem};

use crate::forks::pi::{self, Report};
use crate::forks::transcript::{Format, Listed};
use vantage_workspace::blocking;

const TITLE_CHARS: usize = 100;

pub async fn conversations(agent: &Arc<Agent>, root: PathBuf, client: ClientSetup) -> AdjacentConversations {
    let env = client.env.unwrap_or_else(Env::current);
    let mut items = Vec::new();
    let mut problems = Vec::new();
    for bridge in pi::bridges(&root, &env).await {
        match bridge.and_then(running) {
            Ok(item) => items.push(item),
            Err(problem) => problems.push(problem.detail),
        }
    }

    let folder = root.clone();
    let variables = env.clone();
    let mut listed: Vec<_> =
        blocking(move || Format::ALL.into_iter().flat_map(|format| format.list(&folder, &variables)).collect()).await;
    listed.sort_by_key(|one| Reverse(one.modified));
    if !listed.is_empty() {
        match vantage_agent::inspect::run_context(agent, root, client.setup, Some(env)).await {
            Ok(run_context) => items.extend(
                listed.into_iter().map(|one| on_disk(one, run_context.model().provider(), run_context.model_name())),
            ),
            Err(problem) => problems.push(problem.detail),
        }
    }
    AdjacentConversations { items, problems }
}

fn running(report: Report) -> Result<AdjacentConversation, Problem> {
    Ok(AdjacentConversation {
        model: report.model_name()?,
        agent: "Pi".into(),
        title: one_line(&report.title),
        updated_at: None,
        choice: AdjacentChoice::Pi { socket: report.socket },
    })
}

fn on_disk(Listed { format, id, title, modified }: Listed, provider: &str, model: &str) -> AdjacentConversation {
    let provider = provider.into();
    AdjacentConversation {
        choice: match format {
            Format::ClaudeCode => AdjacentChoice::ClaudeCode { id, provider },
            Format::Codex => AdjacentChoice::Codex { id, provider },
        },
        agent: format.name().into(),
        title: one_line(&title),
        updated_at: modified.try_into().ok(),
        model: model.into(),
    }
}

fn one_line(text: &str) -> String {
    let spaced = text.split_whitespace().flat_map(|word| word.chars().chain([' ']));
    spaced.filter(|c| !c.is_control()).take(TITLE_CHARS).collect::<String>().trim_end().into()
}
