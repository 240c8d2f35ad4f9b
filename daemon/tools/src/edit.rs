//! `edit`: replaces one or more passages of a file. Either all replacements are made, or none is.

use std::sync::atomic::{AtomicUsize, Ordering};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use vantage_agent::{Plan, Tool, ToolContext, ToolError};
use vantage_changes::text::{Document, Mismatch, check_placeholders, replace, strip_line_numbers};
use vantage_policy::Effect;
use vantage_protocol::RunResult;
use vantage_secrets::Restorer;
use vantage_workspace::Place;

use crate::splice::splice_all;
use crate::{Revision, paths, plan_file_change};

const DESCRIPTION: &str = "Replace text in a file. Give old_text and new_text, or several `edits`, which apply in \
                           order, all or none.";

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    path: String,
    /// Exact text, without line numbers. Must be unique unless replace_all
    old_text: Option<String>,
    new_text: Option<String>,
    replace_all: Option<bool>,
    edits: Option<Vec<Replacement>>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
struct Replacement {
    old_text: String,
    new_text: String,
    replace_all: Option<bool>,
}

struct Edit {
    place: Place,
    replacements: Vec<Replacement>,
    /// How many places the last call of `new_contents` replaced.
    replaced: AtomicUsize,
    context: ToolContext,
}

pub fn tool() -> Tool {
    Tool::new("edit", DESCRIPTION, plan)
}

fn plan(arguments: Arguments, context: ToolContext) -> Result<Plan, ToolError> {
    let path = arguments.path.clone();
    let place = paths::file(&path, &context)?;
    let has_list = arguments.edits.as_ref().is_some_and(|edits| !edits.is_empty());
    let replacements = arguments.into_replacements()?;
    // A rule on `old_text` or `new_text` must see each item of `edits`.
    let calls = replacements.iter().filter(|_| has_list).map(|replacement| {
        let mut call = json!(replacement);
        call["path"] = path.as_str().into();
        call["edits"] = json!([replacement]);
        call
    });
    let calls: Vec<_> = calls.collect();
    let edit = Edit { place: place.clone(), replacements, replaced: AtomicUsize::new(0), context: context.clone() };
    let plan = plan_file_change("edit", place.clone(), edit, context);
    Ok(calls
        .into_iter()
        .fold(plan, |plan, call| plan.including("edit", call, Effect::Edit, &[("path", place.clone())])))
}

impl Arguments {
    fn into_replacements(self) -> Result<Vec<Replacement>, ToolError> {
        let Self { old_text, new_text, replace_all, edits, .. } = self;
        let bad = |cause: &str| Err(ToolError(format!("Bad arguments: {cause}.")));
        let mut edits = edits.unwrap_or_default();
        if edits.is_empty() {
            return match (old_text, new_text) {
                (Some(old_text), Some(new_text)) => Ok(vec![Replacement { old_text, new_text, replace_all }]),
                (Some(_), None) => bad("`new_text` is missing. To delete the old text, give an empty `new_text`"),
                (None, _) => bad("give `old_text` and `new_text`, or a list of them as `edits`"),
            };
        }
        // Some models fill every argument, and leave the unused ones empty.
        if [old_text, new_text].iter().flatten().any(|text| !text.is_empty()) {
            return bad("give either `old_text` and `new_text`, or `edits`, but not both");
        }
        edits.iter_mut().for_each(|edit| edit.replace_all = edit.replace_all.or(replace_all));
        Ok(edits)
    }
}

impl Revision for Edit {
    fn texts_from_model(&self) -> Vec<&str> {
        self.replacements.iter().flat_map(|it| [it.old_text.as_str(), &it.new_text]).collect()
    }

    fn new_contents(
        &self,
        current: Option<&[u8]>,
        secrets: &Restorer<'_>,
    ) -> Result<(Vec<u8>, Option<RunResult>), ToolError> {
        let mut bytes = match current {
            Some(bytes) => bytes.to_vec(),
            None if self.replacements[0].old_text.is_empty() => Vec::new(),
            None => return Err(paths::missing(&self.place, &self.context)),
        };
        let mut replaced = 0;
        for (index, replacement) in self.replacements.iter().enumerate() {
            let (new, count) =
                self.apply(replacement, &bytes, secrets).map_err(|error| self.name_the_edit(index, error))?;
            bytes = new;
            replaced += count;
        }
        self.replaced.store(replaced, Ordering::Relaxed);
        Ok((bytes, None))
    }

    fn remarks(&self) -> String {
        if self.replacements.iter().all(|replacement| replacement.replace_all != Some(true)) {
            return String::new();
        }
        format!(" Replaced {} place(s).", self.replaced.load(Ordering::Relaxed))
    }
}

impl Edit {
    /// Returns the new file and the number of places that were replaced.
    fn apply(
        &self,
        replacement: &Replacement,
        file: &[u8],
        secrets: &Restorer<'_>,
    ) -> Result<(Vec<u8>, usize), ToolError> {
        let document = Document::new(file);
        let old = secrets.restore(&replacement.old_text)?.replace("\r\n", "\n");
        let new = secrets.restore(&replacement.new_text)?;
        let (old, new) = strip_line_numbers(&self.place.real, document.text(), &old, &new)?;
        check_placeholders(&old, &new)?;
        let replaces_all = replacement.replace_all == Some(true);
        if replaces_all && !old.is_empty() && document.text().contains(&*old) {
            let found = document.text().match_indices(&*old).map(|(start, _)| (start..start + old.len(), &*new));
            let found: Vec<_> = found.collect();
            return Ok((splice_all(file, &document, &found), found.len()));
        }
        let mismatch = match replace(file, &old, &new) {
            Ok(bytes) => return Ok((bytes, 1)),
            Err(mismatch) => mismatch,
        };
        // A mismatch quotes the file, which a rule may forbid.
        if self.context.run_context.gate.hides(&self.place.real) {
            return Err(ToolError("the old text does not occur in the file exactly once".into()));
        }
        let advice = match mismatch {
            Mismatch::Ambiguous(_) if replaces_all => "\nWith `replace_all`, the old text must match exactly.",
            Mismatch::Ambiguous(_) => "\nTo replace every one, set `replace_all`.",
            _ => "",
        };
        Err(ToolError(format!("{}{advice}", mismatch.to_string().trim_end())))
    }

    fn name_the_edit(&self, index: usize, ToolError(cause): ToolError) -> ToolError {
        let count = self.replacements.len();
        let order = if index > 0 { " Each edit applies to the result of the edits before it." } else { "" };
        ToolError(match count {
            1 => cause,
            _ => format!(
                "edit {} of {count} failed, so none was made. Fix it and send them all again.{order}\n{cause}",
                index + 1
            ),
        })
    }
}
