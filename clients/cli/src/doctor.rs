//! Check the settings, keys, socket, database and watch limits, and say how to fix each problem.

use std::os::unix::fs::MetadataExt;
use std::process::ExitCode;

use vantage_config::{Layers, Paths};
use vantage_protocol::{
    Check, Checked, Checkup, CheckupState as State, Diagnosis, ErrorCode, Health, LiveCheck, Problem, Providers,
};

use crate::client::{Client, fetch};
use crate::control::check_request;
use crate::launch::{self, Program};
use crate::terminal::print_line;

/// A topic comes after the topics that it depends on.
const TOPICS: [&str; 7] = ["daemon", "socket", "settings", "model", "keys", "database", "watching"];

#[derive(clap::Args)]
pub struct Doctor {
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
    /// Also test the model against its provider, with a tool call and a follow-up. This costs two small requests
    #[arg(long)]
    live: bool,
    /// Check this model in place of the chat's: provider/model, or a preset's name
    #[arg(short, long)]
    model: Option<String>,
}

impl Doctor {
    pub async fn run(self, paths: &Paths) -> Result<ExitCode, Problem> {
        let mut here = check_request();
        here.setup.extend(self.model.clone().map(|model| ("model".into(), model.into())));
        let client = launch::connect(paths).await;
        let mut items = match &client {
            Ok(client) => examine(client, &here, paths).await?,
            Err(problem) => without_daemon(problem, paths),
        };
        items.extend(open_settings(paths));
        items.sort_by_key(|item| TOPICS.iter().position(|topic| *topic == item.topic).unwrap_or(TOPICS.len()));
        // The live check takes seconds, so the other findings are printed before it.
        self.print_lines(&items);
        if self.live
            && let Ok(client) = &client
        {
            let steps = check_live(client, self.model.clone()).await;
            self.print_lines(&steps);
            items.extend(steps);
        }
        let has_failed = items.iter().any(|item| item.state == State::Error);
        if self.json {
            crate::json::print(&Diagnosis { items });
        }
        Ok(if has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }

    fn print_lines(&self, items: &[Checkup]) {
        if !self.json {
            items.iter().for_each(print);
        }
    }
}

async fn check_live(client: &Client, model: Option<String>) -> Vec<Checkup> {
    let Check { workspace, cwd, setup, env } = check_request();
    match fetch(client.post("/v1/diagnosis/live", &LiveCheck { model, workspace, cwd, setup, env })).await {
        Ok(Diagnosis { items }) => items,
        Err(problem) if problem.code == ErrorCode::NotFound => {
            vec![State::Error.of("live", "The running daemon is too old for this check. Run `vantage stop` first.")]
        }
        Err(problem) => vec![State::Error.of("live", problem.detail)],
    }
}

async fn examine(client: &Client, here: &Check, paths: &Paths) -> Result<Vec<Checkup>, Problem> {
    let mut items = vec![daemon(&fetch(client.get("/v1/health")).await?, paths)?, socket(paths)];
    items.extend(settings(fetch(client.post("/v1/check", here)).await?));
    // This fails on bad settings, which have just been reported.
    if let Ok(providers) = fetch(client.post("/v1/providers", here)).await {
        items.extend(keys(providers));
    }
    match fetch(client.post("/v1/diagnosis", here)).await {
        Ok(Diagnosis { items: more }) => items.extend(more),
        Err(problem) if problem.code == ErrorCode::NotFound => {
            items.push(
                State::Warning.of("database", "The older daemon cannot check it. Try again once it is replaced."),
            );
        }
        Err(problem) => items.push(State::Error.of("database", problem.detail)),
    }
    Ok(items)
}

fn without_daemon(problem: &Problem, paths: &Paths) -> Vec<Checkup> {
    let file = paths.config_file();
    let settings = match Layers::from_file(&file) {
        Ok(_) => State::Ok.of("settings", format!("{} has no errors.", file.display())),
        Err(problem) => State::Error.of("settings", problem.detail),
    };
    vec![State::Error.of("daemon", format!("{problem} The other checks need it.")), settings]
}

fn daemon(health: &Health, paths: &Paths) -> Result<Checkup, Problem> {
    let Health { version, pid, active_runs, .. } = health;
    let running = format!("Version {version} is running (pid {pid}, {active_runs} active runs).");
    let program = Program::this()?;
    Ok(if launch::is_outdated(health, program, paths) {
        State::Warning.of("daemon", format!("{running} This newer program takes over once they end."))
    } else if version != env!("CARGO_PKG_VERSION") {
        let own = env!("CARGO_PKG_VERSION");
        State::Warning.of(
            "daemon",
            format!("{running} This program is {own}. Upgrade the older of the two, and run `vantage stop`."),
        )
    } else {
        State::Ok.of("daemon", running)
    })
}

fn socket(paths: &Paths) -> Checkup {
    let socket = paths.socket();
    match socket.metadata() {
        Ok(found) if found.mode() & 0o077 == 0 => {
            State::Ok.of("socket", format!("{} is yours alone.", socket.display()))
        }
        _ => State::Warning.of("socket", format!("It is open to others. Run `chmod 600 {}`.", socket.display())),
    }
}

fn settings(Checked { config_file, model, sandbox_obstacle, problem, .. }: Checked) -> Vec<Checkup> {
    let state = if config_file.exists() { "has no errors" } else { "does not exist, so the defaults apply" };
    let file = State::Ok.of("settings", format!("{} {state}.", config_file.display()));
    let mut items = match problem {
        Some(problem) if problem.code == ErrorCode::InvalidSettings => {
            vec![State::Error.of("settings", problem.detail)]
        }
        Some(problem) => vec![file, State::Error.of("model", problem.detail)],
        None => vec![file, State::Ok.of("model", model.unwrap_or_default())],
    };
    let sandbox = sandbox_obstacle.map(|why| format!("Commands ask, since the sandbox cannot work: {why}"));
    items.extend(sandbox.map(|detail| State::Warning.of("settings", detail)));
    items
}

/// Settings can run commands and hold keys.
fn open_settings(paths: &Paths) -> Option<Checkup> {
    let file = paths.config_file();
    let mode = file.metadata().ok()?.mode();
    let settings = Layers::from_file(&file).ok()?.settings().ok()?;
    let has_key = settings.agent.models.iter().any(|preset| preset.api_key.is_some())
        || settings.agent.options.contains_key("apiKey");
    let (topic, risk) = match mode {
        _ if mode & 0o002 != 0 => ("settings", "Anyone may change your settings"),
        _ if mode & 0o044 != 0 && has_key => ("keys", "Others may read the keys in your settings"),
        _ => return None,
    };
    Some(State::Warning.of(topic, format!("{risk}. Run `chmod 600 {}`.", file.display())))
}

/// Says where each key comes from, and never shows a key.
fn keys(Providers { items }: Providers) -> Vec<Checkup> {
    let found = items.into_iter().filter_map(|provider| match (provider.problem, provider.credential) {
        (Some(problem), _) => Some(State::Warning.of("keys", problem.detail)),
        (None, source) => Some(State::Ok.of("keys", format!("{}: from {}", provider.name, source?))),
    });
    let mut found: Vec<_> = found.collect();
    if found.is_empty() {
        found.push(State::Ok.of("keys", "None. A local model needs none; `vantage login` stores one."));
    }
    found
}

fn print(item: &Checkup) {
    let state = match item.state {
        State::Ok => "ok",
        State::Warning => "WARNING",
        State::Error => "ERROR",
    };
    print_line(&format!("{state:7} {:8}  {}{}", item.topic, item.detail, figures(item)));
}

/// The time, tokens and cost of a step of the live check. Other findings have none.
fn figures(item: &Checkup) -> String {
    let Some(duration_ms) = item.duration_ms else { return String::new() };
    let time = format!("{:.1} s", duration_ms as f64 / 1000.0);
    let Some(usage) = item.usage else { return format!(" ({time})") };
    let cached =
        if usage.cache_read > 0 { format!(", {} of the input cached", usage.cache_read) } else { String::new() };
    let cost = item.cost.map_or("cost unknown".into(), |cost| format!("${cost:.4}"));
    format!(" ({time}, {} tokens in, {} out, {cost}{cached})", usage.input, usage.output)
}
