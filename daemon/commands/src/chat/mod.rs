//! Defines three commands: `chat`, the read-only `plan`, and `cmd`, which writes an Ex command.

mod groups;

use futures::FutureExt;
use vantage_agent::{Command, Definition, Ending, Invocation};
use vantage_protocol::{ActionMode, ErrorCode, Problem, RunResult, SessionKind};

pub const SYSTEM: &str = include_str!("prompts/chat.md");
const READ_ONLY_TOOLS: &[&str] = &[
    "read",
    "search_code",
    "grep",
    "find",
    "ls",
    "fetch",
    "workspace",
    "diagnostics",
    "show_locations",
    "ask_user",
    "history",
    "todos",
    "task",
    "compact",
];
const MODIFYING_TOOLS: &[&str] = &["edit", "write", "rename_file", "remove_file", "bash", "job", "lsp"];

pub fn commands() -> Vec<Command> {
    vec![
        Command {
            action_mode: Some(ActionMode::Chat),
            offers_user_tools: true,
            ..Command::new("chat", |invocation| async move { chat(&invocation) }.boxed())
        },
        Command {
            action_mode: Some(ActionMode::Chat),
            is_planning: true,
            offers_user_tools: true,
            ..Command::new("plan", |invocation| async move { plan(&invocation) }.boxed())
        },
        Command { skips_instructions: true, ..Command::new("cmd", |_| async { Ok(cmd()) }.boxed()) },
    ]
}

pub(crate) fn chat(invocation: &Invocation) -> Result<Definition, Problem> {
    let usual = read_only_tools(invocation).chain(MODIFYING_TOOLS.iter().map(|name| (*name).into())).collect();
    let (system, tools) = groups::choose(invocation, SYSTEM, usual)?;
    Ok(Definition { tools, attaches_mentions: true, ..Definition::new(system, SessionKind::Chat) })
}

/// A model gets the chat's tools, so that the start of its requests stays the same. An outside agent runs tools of its
/// own, and is kept from using them by getting only the read-only tools here.
fn plan(invocation: &Invocation) -> Result<Definition, Problem> {
    let definition = chat(invocation)?;
    if invocation.run_context.model().agent().is_none() {
        return Ok(definition);
    }
    Ok(Definition { tools: read_only_tools(invocation).chain(["lsp".into()]).collect(), ..definition })
}

fn read_only_tools(invocation: &Invocation) -> impl Iterator<Item = String> {
    let search = invocation.run_context.settings.web_search.as_ref().map(|_| &"web_search");
    READ_ONLY_TOOLS.iter().chain(search).map(|name| (*name).into())
}

fn cmd() -> Definition {
    let read = |answer: String, _| {
        let lines = answer.lines().map(str::trim).filter(|line| !line.is_empty());
        let fenced = lines.clone().skip_while(|line| !line.starts_with("```")).nth(1);
        let line = fenced.or(lines.into_iter().next()).unwrap_or_default().trim_matches('`').trim_start_matches(':');
        // A control character could execute the command as soon as it is put on the command line.
        let markdown: String = line.chars().filter(|c| !c.is_control()).collect();
        let result = match markdown.is_empty() {
            true => Err(ErrorCode::UnusableAnswer.because("The model gave no command.")),
            false => Ok(RunResult::Answer { markdown }),
        };
        async { result }.boxed()
    };
    Definition {
        tools: Vec::new(),
        ending: Ending::Read(Box::new(read)),
        ..Definition::new(include_str!("prompts/cmd.md"), SessionKind::Single)
    }
}
