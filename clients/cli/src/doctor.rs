//! Check the settings, keys, socket, database and watch limits, and say how to mend each.

use std::os::unix::fs::MetadataExt;
use std::process::ExitCode;

use vantage_config::{Layers, Paths};
use vantage_protocol::{Checked, Checkup, CheckupState as State, Diagnosis, ErrorCode, Health, Problem, Providers};

use crate::client::{Client, fetch};
use crate::control::asked_from_here;
use crate::launch::{self, Program};
use crate::terminal::say;

/// In the order in which one depends on another.
const TOPICS: [&str; 7] = ["daemon", "socket", "settings", "model", "keys", "database", "watching"];

#[derive(clap::Args)]
pub struct Doctor {
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
}

impl Doctor {
    pub async fn run(self, paths: &Paths) -> Result<ExitCode, Problem> {
        let mut items = match launch::connect(paths).await {
            Ok(client) => examine(&client, paths).await?,
            Err(problem) => without_daemon(problem, paths),
        };
        items.extend(open_settings(paths));
        items.sort_by_key(|item| TOPICS.iter().position(|topic| *topic == item.topic).unwrap_or(TOPICS.len()));
        let has_failed = items.iter().any(|item| item.state == State::Error);
        if self.json {
            say(&serde_json::json!(Diagnosis { items }).to_string());
        } else {
            items.iter().for_each(print);
        }
        Ok(if has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}

async fn examine(client: &Client, paths: &Paths) -> Result<Vec<Checkup>, Problem> {
    let here = asked_from_here();
    let mut items = vec![daemon(&fetch(client.get("/v1/health")).await?, paths)?, socket(paths)];
    items.extend(settings(fetch(client.post("/v1/check", &here)).await?));
    // This fails on bad settings, which have just been reported.
    if let Ok(providers) = fetch(client.post("/v1/providers", &here)).await {
        items.extend(keys(providers));
    }
    match fetch(client.post("/v1/diagnosis", &here)).await {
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

fn without_daemon(problem: Problem, paths: &Paths) -> Vec<Checkup> {
    let file = paths.config_file();
    let settings = match Layers::from_file(&file) {
        Ok(_) => State::Ok.of("settings", format!("{} has no faults.", file.display())),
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
    let state = if config_file.exists() { "has no faults" } else { "does not exist, so the defaults hold" };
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
    let (mode, settings) = (file.metadata().ok()?.mode(), Layers::from_file(&file).ok()?.settings().ok()?);
    let has_key = settings.agent.models.iter().any(|preset| preset.api_key.is_some())
        || settings.agent.options.contains_key("apiKey");
    let (topic, risk) = match mode {
        _ if mode & 0o002 != 0 => ("settings", "Anyone may change your settings"),
        _ if mode & 0o044 != 0 && has_key => ("keys", "Others may read the keys in your settings"),
        _ => return None,
    };
    Some(State::Warning.of(topic, format!("{risk}. Run `chmod 600 {}`.", file.display())))
}

/// Where each comes from, and never what it is.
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

fn print(Checkup { topic, state, detail }: &Checkup) {
    let state = match state {
        State::Ok => "ok",
        State::Warning => "WARNING",
        State::Error => "ERROR",
    };
    say(&format!("{state:7} {topic:8}  {detail}"));
}
