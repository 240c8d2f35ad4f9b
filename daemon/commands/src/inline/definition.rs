//! What the model is asked when its answer is itself the edit.

use futures::FutureExt;
use vantage_agent::{Code, Definition, Ending, Invocation, fenced};
use vantage_protocol::{ApprovalMode, Block, ErrorCode, InstructionName, Problem, SessionKind};

use super::edit::{self, EditKind};
use super::insertion::{self, NewLines};
use crate::answer::HOW_TO_DECLINE;

const MAX_FILE_LINES: usize = 2000;

pub fn rewrite(invocation: &Invocation) -> Result<Definition, Problem> {
    let code = target(invocation)?;
    Ok(define(EditKind::Rewrite, code, Some(show_selection(code)), include_str!("prompts/rewrite.md"), None))
}

pub fn insert(invocation: &Invocation) -> Result<Definition, Problem> {
    let code = target(invocation)?;
    let action = invocation.args.action.as_ref();
    let new_lines = action.map(|action| insertion::position(&action.insert, code)).transpose()?.flatten();
    let shows_code = code.cursor.is_none() || action.is_none_or(|action| action.uses(&InstructionName::ABOUT_CODE));
    let (listing, instruction) = match new_lines {
        _ if !shows_code => (None, include_str!("prompts/insert-unseen.md")),
        None => (Some(show_cursor(code)), include_str!("prompts/insert.md")),
        Some(NewLines { line, below, .. }) => {
            let side = if below { "below" } else { "above" };
            let neighbour = fenced(&code.language, code.text.lines().nth(line).unwrap_or_default());
            let listing = format!("{}\nYour lines go directly {side} this one:\n{neighbour}", show_selection(code));
            (Some(listing), include_str!("prompts/insert-lines.md"))
        }
    };
    let kind = new_lines.map_or(EditKind::InsertAtCursor, EditKind::InsertLines);
    Ok(define(kind, code, listing, instruction, action.and_then(|action| action.insert.post_process)))
}

/// Shows the whole file, and asks for SEARCH/REPLACE blocks.
pub fn patch(invocation: &Invocation) -> Result<Definition, Problem> {
    let code = target(invocation)?;
    let limit = invocation
        .run_context
        .settings
        .commands
        .get("edit")
        .and_then(|edit| edit.max_file_lines)
        .unwrap_or(MAX_FILE_LINES);
    let name = code.name();
    let lines = code.text.lines().count();
    if lines > limit {
        return Err(ErrorCode::TooLarge.because(format!(
            "{name} has {lines} lines, over `commands.edit.max_file_lines` ({limit}). Select a range, or use runtime=agent."
        )));
    }
    let listing =
        format!("This is {name}. The cursor is on line {}.\n{}", code.range.start, fenced(&code.language, &code.text));
    Ok(define(EditKind::Patch, code, Some(listing), include_str!("prompts/blocks.md"), None))
}

fn target(invocation: &Invocation) -> Result<&Code, Problem> {
    let missing = || ErrorCode::InvalidRequest.because("This command needs a `code` context with a `path`.");
    invocation.code.as_ref().filter(|code| code.place.is_some()).ok_or_else(missing)
}

fn show_selection(code: &Code) -> String {
    let [before, selected, after] = code.with_nearby_lines().map(|lines| fenced(&code.language, &lines.join("\n")));
    format!("In {}, before the selection:\n{before}\nThe selection:\n{selected}\nAfter it:\n{after}", code.name())
}

fn show_cursor(code: &Code) -> String {
    let [before, range, after] = code.with_nearby_lines();
    let (left, right) = range[0].split_at(insertion::cursor_column(code, range[0]));
    let marked = format!("{left}<CURSOR>{right}");
    let text = [&before[..], &[&*marked], &range[1..], &after].concat().join("\n");
    format!("In {}:\n{}", code.name(), fenced(&code.language, &text))
}

fn define(
    kind: EditKind,
    code: &Code,
    listing: Option<String>,
    instruction: &str,
    post_process: Option<u64>,
) -> Definition {
    let context = listing.map(|text| Block::Context { label: Some(code.label()), text }).into_iter().collect();
    let code = code.clone();
    let plan = move |answer, context| edit::plan(kind, code.clone(), post_process, answer, context).boxed();
    let fence_rule = if kind == EditKind::Patch { "" } else { include_str!("prompts/fence.md") };
    let definition = Definition {
        shows_code: false,
        context,
        approval: ApprovalMode::Edits,
        ending: Ending::Edit(Box::new(plan)),
        ..Definition::new(super::SYSTEM, SessionKind::Single)
    };
    definition.with_hidden_text(&format!("{instruction}{fence_rule}{HOW_TO_DECLINE}"))
}
