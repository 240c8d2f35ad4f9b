//! `vantage blame`: shows the prompt that led to a line, or asks a model about that line.

use std::process::ExitCode;

use clap::Args;
use vantage_config::Paths;
use vantage_protocol::{ErrorCode, NewThread, Problem, ThreadKind};

use super::{Location, ModelChoice, create, follow_answer, here, new_thread};
use crate::client::fetch;
use crate::launch;
use crate::terminal::{one_line, print_line, print_markdown};

#[derive(Args)]
pub struct Blame {
    #[arg(value_name = "FILE:LINE")]
    at: Location,
    /// A question about the line. The model that answers gets the conversation that wrote the line
    question: Vec<String>,
    #[command(flatten)]
    model: ModelChoice,
    /// Print the session, the run and the prompt as JSON
    #[arg(long, conflicts_with = "question")]
    json: bool,
}

impl Blame {
    pub async fn run(self, paths: &Paths) -> Result<ExitCode, Problem> {
        let no_line = || ErrorCode::InvalidRequest.because("Name a line, as in `vantage blame src/main.rs:12`.");
        let query =
            [("path", self.at.absolute_path()?), ("line", self.at.range.ok_or_else(no_line)?.start.to_string())];
        let client = launch::connect(paths).await?;
        let blame: vantage_protocol::Blame = fetch(here(client.get("/v1/blame"))?.query(&query)).await?;
        if !self.question.is_empty() {
            let question = new_thread(ThreadKind::Question, Some(self.at), &self.question)?;
            let question = NewThread { blame: true, settings: self.model.settings(), ..question };
            return follow_answer(&client, create(&client, &question)?).await;
        }
        if self.json {
            crate::json::print(&blame);
            return Ok(ExitCode::SUCCESS);
        }
        let time = blame.created_at.to_zoned(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M");
        print_line(one_line(&format!("{time}  {}  {}", blame.title, blame.model.unwrap_or_default())).trim_end());
        print_line(&format!("\nPrompt:\n{}", blame.prompt));
        if let Some(answer) = &blame.answer {
            print_line("\nAnswer:");
            print_markdown(answer);
        }
        print_line(&format!("\nTo read the whole conversation, run `vantage sessions export {}`.", blame.session));
        Ok(ExitCode::SUCCESS)
    }
}
