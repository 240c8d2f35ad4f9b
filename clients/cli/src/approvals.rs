//! `vantage approvals`: lists and answers pending approvals, and formats them for a terminal.

use std::process::ExitCode;

use clap::{Args, ValueEnum};
use console::{Style, Term};
use vantage_config::Paths;
use vantage_protocol::{Answer, Approval, Decision, ErrorCode, Problem, Risk, TypedReply};

use crate::client::{Client, fetch, segment, send};
use crate::launch;
use crate::terminal::sanitize;

#[derive(Args)]
pub struct Approvals {
    /// The answer to give. Without an answer, the pending approvals are listed
    answer: Option<Choice>,
    /// The approval's id, or its start or end. Not needed when only one approval is pending
    #[arg(requires = "answer")]
    id: Option<String>,
    /// The reason for a denial, or with `allow` the answer to a question. The model sees this and continues
    #[arg(long, short, requires = "answer")]
    reason: Option<String>,
    /// Print each pending approval as a line of JSON
    #[arg(long, conflicts_with = "answer")]
    json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Choice {
    Allow,
    /// Allow, and save the rule that is shown
    Always,
    /// Allow, and allow edits and confined commands for the rest of the conversation
    Conversation,
    Deny,
}

impl Approvals {
    pub async fn run(self, paths: &Paths) -> Result<ExitCode, Problem> {
        let client = launch::connect(paths).await?;
        let vantage_protocol::Approvals { mut items } = fetch(client.get("/v1/approvals")).await?;
        let decision = match self.answer {
            Some(Choice::Allow) => Decision::Allow,
            Some(Choice::Always) => Decision::Always,
            Some(Choice::Conversation) => Decision::Conversation,
            Some(Choice::Deny) => Decision::Deny,
            None if self.json => {
                crate::json::print_each(&items);
                return Ok(ExitCode::SUCCESS);
            }
            None => {
                for approval in &items {
                    let origin =
                        format!("{}  {}: {}", approval.id, approval.workspace.display(), approval.conversation);
                    let _ = Term::stdout().write_line(&format!(
                        "{}\n{}",
                        sanitize(&origin),
                        describe(approval, Style::new())
                    ));
                }
                return Ok(ExitCode::SUCCESS);
            }
        };
        // The daemon knows only prefixes. Text that starts one id and ends another must answer neither approval.
        let is_meant = |id: &str| self.id.as_ref().is_none_or(|given| id.starts_with(given) || id.ends_with(given));
        items.retain(|approval| is_meant(approval.id.as_str()));
        match &items[..] {
            [only] => answer(&client, only, Answer { decision, reason: self.reason }).await.map(|()| ExitCode::SUCCESS),
            [] => Err(ErrorCode::NotFound.because("No such approval is waiting. `vantage approvals` lists them.")),
            _ => Err(ErrorCode::InvalidRequest
                .because("Several approvals are waiting. Give an id from `vantage approvals`.")),
        }
    }
}

pub async fn answer(client: &Client, approval: &Approval, answer: Answer) -> Result<(), Problem> {
    send(client.post(&format!("/v1/approvals/{}", segment(approval.id.as_str())), &answer)).await.map(drop)
}

/// Answers with a line that the user typed. A line that is no known answer is the reason for a denial.
pub async fn reply(client: &Client, approval: &Approval, text: String) -> Result<(), Problem> {
    let path = format!("/v1/approvals/{}/reply", segment(approval.id.as_str()));
    send(client.post(&path, &TypedReply { text, other_text_denies: true })).await.map(drop)
}

/// Formats an approval. The style `plain` belongs to an output stream, which decides whether colours are used.
pub fn describe(approval: &Approval, plain: Style) -> String {
    let heading = if approval.risk == Risk::Warn { plain.clone().yellow().bold() } else { plain.clone().bold() };
    let diff = approval.diff.iter().flat_map(|diff| diff.lines()).map(|line| match line.chars().next() {
        Some('+') => (plain.clone().green(), line.to_owned()),
        Some('-') => (plain.clone().red(), line.to_owned()),
        _ => (plain.clone(), line.to_owned()),
    });
    let reason = if approval.choices.is_some() { String::new() } else { format!(" ({})", approval.reason) };
    let choices = approval.choices.iter().flatten().zip(1..).map(|(choice, number)| format!("\n  {number}. {choice}"));
    let question = (heading, format!("{}{reason}{}", approval.title, choices.collect::<String>()));
    let conversation =
        approval.conversation_allows.iter().map(|what| format!("conversation: allow {what} for this conversation"));
    let always = approval.always_allows.iter().map(|what| format!("always: allow {what} in this project"));
    let notes = conversation.chain(always).chain(approval.hint.clone()).map(|note| (plain.clone().dim(), note));
    diff.chain([question]).chain(notes).map(|(style, line)| format!("{}\n", style.apply_to(sanitize(&line)))).collect()
}
