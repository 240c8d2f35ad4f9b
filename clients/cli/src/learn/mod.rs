//! The commands that help to understand code: `vantage explain`, `vantage annotate` and `vantage tour`.

mod annotate;
mod tour;

use std::process::ExitCode;

use clap::{Args, Subcommand};
use console::style;
use vantage_config::Paths;
use vantage_protocol::{CommandArgs, Context, Env, Lens, NewRun, Problem};

use crate::ask::catch_interrupts;
use crate::ask::follow::{Ending, Output, follow_as};
use crate::client::{Client, current_folder, fetch};
use crate::launch;
use crate::location::Location;
use crate::terminal::{one_line, print_line, print_styled};

#[derive(Subcommand)]
pub enum Command {
    /// Explain a file or some of its lines, or answer a question about them
    Explain(Explain),
    /// Get notes on the lines of a file, or list or remove its notes
    Annotate(annotate::Annotate),
    /// Get a guided tour of the code or of a diff
    Tour(tour::Tour),
}

#[derive(Args)]
pub struct Explain {
    #[arg(value_name = "FILE[:LINE[-LINE]]")]
    at: Location,
    /// A question about the code. By default, the code is explained
    question: Vec<String>,
    #[command(flatten)]
    options: RunOptions,
    /// Print the run's events, one JSON object on each line
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
struct RunOptions {
    /// What to pay attention to
    #[arg(long, value_name = "TEXT")]
    lens: Option<String>,
    /// provider/model, or the name of a preset
    #[arg(long, short)]
    model: Option<String>,
}

impl Command {
    pub async fn run(self, paths: &Paths) -> Result<ExitCode, Problem> {
        let client = launch::connect(paths).await?;
        match self {
            Self::Explain(explain) => explain.run(&client).await,
            Self::Annotate(annotate) => annotate.run(&client).await,
            Self::Tour(tour) => tour.run(&client).await,
        }
    }
}

impl Explain {
    async fn run(self, client: &Client) -> Result<ExitCode, Problem> {
        let command = if self.question.is_empty() { "explain" } else { "question" };
        let request = NewRun { context: vec![code(&self.at)?], ..self.options.request(command, &self.question) };
        Ok(submit(client, &request, if self.json { Output::Events } else { Output::Answer }).await?.code)
    }
}

impl RunOptions {
    fn request(self, command: &str, prompt: &[String]) -> NewRun {
        let lens = self.lens.map(|text| Lens { mode: "general".into(), text });
        NewRun {
            command: Some(command.into()),
            prompt: prompt.join(" "),
            args: CommandArgs { lens, ..CommandArgs::default() },
            settings: self.model.into_iter().map(|model| ("model".into(), model.into())).collect(),
            env: Some(Env::current()),
            ..NewRun::default()
        }
    }
}

fn code(at: &Location) -> Result<Context, Problem> {
    let path = Some(at.absolute_path()?.into());
    Ok(Context::Code { path, language: None, text: None, range: at.range, cursor: None, version: None })
}

async fn submit(client: &Client, request: &NewRun, output: Output) -> Result<Ending, Problem> {
    let interrupts = catch_interrupts()?;
    let run = fetch(client.post("/v1/runs", request).query(&[("workspace", current_folder()?)])).await?;
    follow_as(client, &run, interrupts, output).await
}

/// Prints a note below its place and its line of code.
fn print_note(place: &str, label: &str, code: &str, text: &str) {
    print_styled(format_args!("{}  {}", style(one_line(place)).bold(), style(one_line(label)).dim()));
    print_styled(format_args!("    {}", style(format!("│ {}", one_line(code))).dim()));
    text.lines().for_each(|line| print_line(format!("    {line}").trim_end()));
    print_line("");
}
