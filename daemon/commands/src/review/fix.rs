//! A finding's suggested fix: checking it against the reviewed code, and applying it later.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use vantage_agent::RunContext;
use vantage_changes::text::{common_ends, from_utf8, replace, to_utf8};
use vantage_changes::{Author, Review, WriteTarget};
use vantage_protocol::{ErrorCode, FileChanges, Fix, Problem};
use vantage_secrets::{Check, Filter, Restorer};
use vantage_workspace::digest;

use super::finding::LocatedFinding;
use super::stored::finding_thread;
use super::versions::text_of;
use crate::location::{Fingerprint, Lines};
use crate::threads::Record;

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Edit {
    /// Text that occurs once in the new version of that file.
    pub old_text: String,
    /// What takes its place.
    pub new_text: String,
}

/// Applies a finding's fix to the workspace, as a pending hunk. Undoing the review's run takes the fix back.
pub async fn fix(run_context: &RunContext, id: &str) -> Result<FileChanges, Problem> {
    let agent = run_context.agent();
    let workspace = &run_context.workspace;
    let (record, located) = finding_thread(agent.store(), workspace, id).await?;
    let finding = &located.finding;
    let refusal = |cause: &str| ErrorCode::Conflict.because(format!("Cannot fix \"{}\": {cause}.", finding.title));
    let review = record.details.finding.and_then(|details| details.review).filter(|_| located.data.edit.is_some());
    let review = review.ok_or_else(|| refusal("the review gave no fix for it"))?;
    let session = agent.store().review_session(&review).await?.ok_or_else(|| refusal("its review has been deleted"))?;
    let place = workspace.place_inside(&finding.file).map_err(|cause| refusal(&cause))?;
    run_context
        .authorize_users_edit(&place)
        .await
        .map_err(|denial| denial.code.because(format!("Cannot fix \"{}\". {denial}", finding.title)))?;
    run_context.refresh_secrets(Check::Quick).await;
    let mut file = agent.changes().open(workspace, &place, WriteTarget::Auto).await?;
    let encoded = file.bytes().ok_or_else(|| refusal(&format!("the working tree has no {place}")))?;
    let charset = file.charset().await;
    let bytes = &to_utf8(charset, encoded);
    let lines = Lines::new(&String::from_utf8_lossy(bytes));
    let edit = located.check_fix(&lines, run_context.filter()).map_err(|cause| refusal(&format!("{place} {cause}")))?;
    let fixed = replace(bytes, &edit.old_text, &edit.new_text).map_err(|mismatch| refusal(mismatch.brief()))?;
    let fixed = from_utf8(charset, encoded, fixed).map_err(|error| refusal(&error.to_string()))?;
    file.write(Some(&fixed), &Author::new(session, review), Review::Pending).await?;
    drop(file);
    Ok(agent.changes().hunks(workspace, &place).await?)
}

/// Whether the thread is a finding whose suggested fix has been applied to `text`.
pub(crate) fn has_applied_fix(record: &Record, text: &str) -> bool {
    let located = LocatedFinding::of_thread(record).filter(|located| located.finding.fix.is_some());
    located.is_some_and(|located| located.has_fix_in(&Lines::new(text)))
}

impl LocatedFinding {
    /// Gives the finding a fix for these lines. The error says why the edit does not apply.
    pub fn set_fix(&mut self, edit: Edit, lines: &Lines, filter: &Filter) -> Result<(), String> {
        let restored = edit.restored(filter, lines)?;
        let fix = restored.as_fix(lines)?;
        let start = restored.start(lines)?;
        self.data.edit_start = Some(Fingerprint::of(lines, start));
        self.data.edit_blocks = Some(enclosing_blocks(lines, start));
        self.data.edit = Some(edit);
        self.finding.fix = Some(fix);
        Ok(())
    }

    /// Returns the edit with its secrets restored, if it would change the code that was reviewed and no other code. The
    /// error continues a sentence that starts with the file's name.
    pub fn check_fix(&self, lines: &Lines, filter: &Filter) -> Result<Edit, String> {
        let (edit, edit_start) = self.data.edit.as_ref().zip(self.data.edit_start.as_ref()).ok_or("has no fix")?;
        if self.has_fix_in(lines) && (self.is_fix_applied(lines) || edit.start(lines).is_err()) {
            return Err("has that fix already".into());
        }
        let differs = |cause| format!("differs from what was reviewed, and {cause}");
        let edit = edit.restored(filter, lines).map_err(differs)?;
        let start = edit.start(lines).map_err(differs)?;
        // A copy of the function has the same neighbouring lines, but it has another name.
        let is_in_same_blocks = self.data.edit_blocks.as_ref().is_none_or(|it| *it == enclosing_blocks(lines, start));
        if !is_in_same_blocks || !edit_start.is_surely_at(lines, start) {
            return Err(differs(
                "has that text only amid other code. Check out the reviewed version, or review again".into(),
            ));
        }
        Ok(edit)
    }

    /// Whether the text has the lines that the fix adds, in place of the finding's line or beside it.
    fn has_fix_in(&self, lines: &Lines) -> bool {
        let has_added_lines = |fix: &Fix| {
            let added: String = fix.added.iter().map(|line| format!("{line}\n")).collect();
            format!("\n{}", text_of(lines)).contains(&format!("\n{added}"))
        };
        // A workspace that never had the faulty line is on another branch, and has not been fixed.
        let has_lost_line = self.data.was_in_workspace && self.line_in(lines).is_none();
        self.is_fix_applied(lines) || has_lost_line && self.finding.fix.as_ref().is_some_and(has_added_lines)
    }

    /// Whether the text has a fix that only adds to its old text. Such a fix would apply again and again.
    pub fn is_fix_applied(&self, lines: &Lines) -> bool {
        self.data.edit.as_ref().is_some_and(|Edit { old_text, new_text }| {
            new_text.contains(old_text.as_str()) && text_of(lines).contains(new_text.as_str())
        })
    }
}

impl Edit {
    pub fn changes_only_spaces(&self) -> bool {
        let [old, new] = [&self.old_text, &self.new_text].map(|text| text.split_whitespace().collect::<String>());
        old == new
    }

    /// Returns the edit with the values that the file has for its placeholders.
    fn restored(&self, filter: &Filter, lines: &Lines) -> Result<Self, String> {
        let file = text_of(lines);
        let restorer = Restorer::new(filter, &file, false);
        let restore = |text| restorer.restore(text).map(String::from).map_err(|error| error.to_string());
        Ok(Self { old_text: restore(&self.old_text)?, new_text: restore(&self.new_text)? })
    }

    /// The line at which the old text starts.
    fn start(&self, lines: &Lines) -> Result<usize, String> {
        Ok(Self { old_text: self.old_text.clone(), new_text: "\0".into() }.as_fix(lines)?.line)
    }

    fn as_fix(&self, lines: &Lines) -> Result<Fix, String> {
        let old: Vec<_> = lines.numbered().map(|(_, line)| line).collect();
        let text = text_of(lines);
        let fixed = replace(text.as_bytes(), &self.old_text, &self.new_text).map_err(|mismatch| mismatch.brief())?;
        let fixed = String::from_utf8_lossy(&fixed);
        let new: Vec<_> = fixed.lines().collect();
        if old == new {
            return Err("it changes nothing".into());
        }
        let (head, tail) = common_ends(&old, &new);
        let middle = |lines: &[&str]| lines[head..lines.len() - tail].iter().map(|line| (*line).into()).collect();
        Ok(Fix { line: head + 1, removed: middle(&old), added: middle(&new) })
    }
}

/// A digest of the lines that open the blocks around `line`. Indentation decides, so this works in any language.
fn enclosing_blocks(lines: &Lines, line: usize) -> String {
    let indentation = |text: &str| text.len() - text.trim_start().len();
    let mut depth = lines.get(line).map_or(0, indentation);
    let mut openers = String::new();
    for text in (1..line).rev().filter_map(|number| lines.get(number)) {
        // A lone brace, the end of a long signature and a comment do not say which block this is.
        if indentation(text) < depth
            && text.trim_start().starts_with(|c: char| c.is_alphabetic() || "_.(\"'<".contains(c))
        {
            depth = indentation(text);
            openers.extend(text.split_whitespace());
        }
    }
    digest(openers.as_bytes())[..8].into()
}
