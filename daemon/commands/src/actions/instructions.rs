//! Turns an action's instructions into text.
//!
//! Text that changes from run to run goes into the user's message, even if the action lists it under `system`. That keeps
//! the prompt cache valid.

use std::sync::Arc;

use vantage_agent::{Code, Definition, RunContext, fenced};
use vantage_protocol::InstructionName::{self, *};
use vantage_protocol::{
    Action, Block, Instruction, InstructionRole, NamedInstruction, OpenBuffer, ToolQuery, WrittenInstruction,
};
use vantage_workspace::Search;
use vantage_workspace::git::Git;

const LISTED_FILES: usize = 300;

pub async fn apply(mut definition: Definition, action: &Action, run_context: &Arc<RunContext>) -> Definition {
    let system: Vec<_> = with_roles(action).filter_map(|(role, instruction)| system_text(role, instruction)).collect();
    if !system.is_empty() {
        definition.system = system.join("\n\n");
    }
    // An inline command has shown the code in its own way.
    let is_shown = !definition.shows_code;
    let is_default_listing = |named: &NamedInstruction| {
        named.name == NearbyCode || named.name == CurrentContext && named.show_line_numbers != Some(false)
    };
    definition.shows_code &= !action.uses(&InstructionName::ABOUT_CODE) || action.named().any(is_default_listing);
    for (role, instruction) in with_roles(action) {
        let block = match instruction {
            _ if system_text(role, instruction).is_some() => None,
            Instruction::Written(written) => Some(written_block(written)),
            Instruction::Named(named) if is_default_listing(named) || is_shown && named.name == CurrentContext => None,
            Instruction::Named(named) => named_block(named, definition.code.as_ref(), run_context).await,
        };
        definition.context.extend(block);
    }
    definition
}

/// The instructions that make up the system prompt.
pub fn system_instructions(action: &Action) -> impl Iterator<Item = &Instruction> {
    with_roles(action).filter_map(|(role, instruction)| system_text(role, instruction).map(|_| instruction))
}

/// All instructions, each with the default role of the list that it is in.
fn with_roles(action: &Action) -> impl Iterator<Item = (InstructionRole, &Instruction)> {
    let system = action.system.iter().map(|instruction| (InstructionRole::System, instruction));
    system.chain(action.instructions.iter().flatten().map(|instruction| (InstructionRole::User, instruction)))
}

fn system_text(role: InstructionRole, instruction: &Instruction) -> Option<&str> {
    let text = match instruction {
        Instruction::Written(written) if written.role.unwrap_or(role) == InstructionRole::System => &written.content,
        Instruction::Named(NamedInstruction { name: DefaultSystem, .. }) => crate::chat::SYSTEM,
        Instruction::Named(NamedInstruction { name: InsertSystem | DiffSystem, .. }) => crate::inline::SYSTEM,
        Instruction::Named(NamedInstruction { name: ProseSystem, .. }) => include_str!("prompts/prose.md"),
        _ => return None,
    };
    Some(text.trim())
}

fn written_block(WrittenInstruction { content, hide, description, .. }: &WrittenInstruction) -> Block {
    let label = description.as_deref().or(content.trim().lines().next()).filter(|_| !hide);
    Block::Context { label: label.map(Into::into), text: content.trim().into() }
}

async fn named_block(named: &NamedInstruction, code: Option<&Code>, run_context: &Arc<RunContext>) -> Option<Block> {
    let (label, text) = match (named.name, code) {
        (Verbatim, Some(code)) => (code.label(), selection(code)),
        (CurrentContext, Some(code)) => {
            (code.label(), format!("The user means {}:\n{}", code.label(), fenced(&code.language, &selection(code))))
        }
        (CurrentBuffer, Some(code)) => (code.name(), whole_file(code, named)),
        (VisibleBuffers, _) => ("visible files".into(), visible_buffers(run_context).await?),
        (DirectoryStructure, _) => ("list of files".into(), files(run_context).await?),
        (SystemInfo, _) => ("system".into(), system_info(run_context).await),
        (RecentCommits, _) => {
            let subjects = git_output(run_context, &["log", "-10", "--no-show-signature", "--format=%s"]).await?;
            ("recent commits".into(), format!("The subjects of the latest commits:\n{}", fenced("", &subjects)))
        }
        // Diagnostics and staged changes are already in the request's context. Rule files are added to every run.
        _ => return None,
    };
    Some(Block::Context { label: Some(label), text })
}

fn selection(code: &Code) -> String {
    code.with_nearby_lines()[1].join("\n")
}

fn whole_file(code: &Code, named: &NamedInstruction) -> String {
    let number = |(line, number)| format!("{number}\t{line}\n");
    let text: String = match named.show_line_numbers {
        Some(false) => code.text.to_string(),
        _ => code.text.lines().zip(1..).map(number).collect(),
    };
    let position = match code.cursor {
        Some(column) if named.include_cursor => {
            format!(" The cursor is on line {}, column {}.", code.range.start, column + 1)
        }
        Some(_) => String::new(),
        None => format!(" The user means lines {}-{}.", code.range.start, code.range.end),
    };
    format!("This is {}.{position}\n{}", code.name(), fenced(&code.language, &text))
}

async fn visible_buffers(run_context: &RunContext) -> Option<String> {
    let open: Vec<OpenBuffer> = run_context.workspace.query(ToolQuery::Workspace {}).await.ok()?;
    let describe = |buffer: OpenBuffer| {
        let [first, cursor, last] = buffer.view?;
        let place = run_context.workspace.place(buffer.path);
        let is_hidden = run_context.gate.hides(&place.real) || run_context.other_project_denial(&place.real).is_some();
        (!is_hidden).then(|| format!("\n- {place}: lines {first}-{last}, with the cursor on {cursor}"))
    };
    let lines: String = open.into_iter().filter_map(describe).collect();
    (!lines.is_empty()).then(|| format!("The user's windows show:{lines}"))
}

async fn files(run_context: &Arc<RunContext>) -> Option<String> {
    let checker = run_context.clone();
    let permitted = Box::new(move |path: &std::path::Path| checker.check_auto_load(path, None).is_ok());
    let search = Search { under: run_context.workspace.place("."), glob: None, permitted, limit: LISTED_FILES };
    let found = run_context.workspace.find(search).await.ok()?;
    let names: Vec<_> = found.items.into_iter().map(|(name, ())| name).collect();
    let heading = if found.more { "The first of the workspace's files" } else { "The workspace's files" };
    Some(format!("{heading}:\n{}", fenced("", &names.join("\n"))))
}

async fn system_info(run_context: &RunContext) -> String {
    let branch = git_output(run_context, &["branch", "--show-current"]).await;
    let branch = branch.map(|name| format!("\nGit branch: {name}")).unwrap_or_default();
    let now = jiff::Zoned::now().strftime("%Y-%m-%d %H:%M %:z");
    format!("System: {} on {}\nTime: {now}{branch}", std::env::consts::OS, std::env::consts::ARCH)
}

async fn git_output(run_context: &RunContext, arguments: &[&str]) -> Option<String> {
    Git::new(run_context.workspace.root()).text(arguments).await.ok().filter(|text| !text.is_empty())
}
