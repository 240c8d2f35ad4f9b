//! GPT models have learned to run `apply_patch <<EOF` in a shell. There is no such program, so the tool does the work.

use std::path::Path;

use vantage_agent::{Plan, ToolContext, ToolError};

use super::NAME;

/// Returns the plan for a shell command that runs `apply_patch`, or `None` for any other command. `folder` is where the
/// shell would run the command.
pub fn plan_command(command: &str, folder: &Path, context: &ToolContext) -> Option<Result<Plan, ToolError>> {
    let (before_patch, _) = command.split_once("*** Begin Patch")?;
    // A patch inside another program's heredoc is only that program's input.
    let heredoc_line = before_patch.split_inclusive('\n').position(|line| line.contains("<<")).unwrap_or(usize::MAX);
    let lines = before_patch.lines().take(heredoc_line.saturating_add(1));
    let mut programs = lines.flat_map(|line| line.split(['&', ';', '|'])).filter_map(program_of);
    programs.find(|program| [NAME, "applypatch"].contains(program))?;
    if !context.offers(NAME) {
        return Some(Err(ToolError("Not run: there is no program `apply_patch`, and this task may not edit.".into())));
    }
    Some(match split(command) {
        Some((subfolder, patch)) => super::plan(patch, &folder.join(subfolder), context.clone()),
        None => Err(ToolError(
            "Not run: `apply_patch` is a tool, not a program. Call that tool with the text from `*** Begin Patch` to \
             `*** End Patch`, and run any other command separately."
                .into(),
        )),
    })
}

fn program_of(command: &str) -> Option<&str> {
    command.split(|c: char| c.is_whitespace() || c == '<').find(|word| !word.is_empty())
}

/// Splits `[cd FOLDER &&] apply_patch <<WORD`, with nothing after its heredoc, into the folder and the patch.
fn split(command: &str) -> Option<(&str, &str)> {
    let (first_line, rest) = command.trim().split_once('\n')?;
    let (folder, call) = match first_line.split_once("&&") {
        Some((cd, call)) => (unquote(cd.trim().strip_prefix("cd ")?)?, call),
        None => ("", first_line),
    };
    let (program, delimiter) = call.split_once("<<")?;
    let (patch, last_line) = rest.rsplit_once('\n')?;
    let is_whole = [NAME, "applypatch"].contains(&program.trim()) && unquote(delimiter)? == last_line.trim();
    is_whole.then_some((folder, patch))
}

/// Returns the value of one shell word, or `None` if the shell might expand it.
fn unquote(word: &str) -> Option<&str> {
    let word = word.trim();
    let quoted = ['\'', '"'].into_iter().find_map(|quote| word.strip_prefix(quote)?.strip_suffix(quote));
    let is_plain = |c: char| c.is_alphanumeric() || "_-./".contains(c) || (c == ' ' && quoted.is_some());
    Some(quoted.unwrap_or(word)).filter(|text| text.chars().all(is_plain) && !text.starts_with('-'))
}
