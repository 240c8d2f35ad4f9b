//! The `annotate` command, which writes notes on the user's lines. Each run has a session of its own.

mod budget;
mod json_answer;
mod stored;

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::FutureExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use vantage_agent::{Code, Command, Definition, Ending, Invocation, RunContext, ToolContext};
use vantage_protocol::{ErrorCode, Problem, RunResult, Runtime, SessionKind, Waypoint};

use crate::buddy::with_lens_and_context;
use crate::location::{self, Checked, Lines, submit_tool};
pub use stored::{changes, dismiss, list, locate};

#[derive(Deserialize, JsonSchema)]
struct Notes {
    /// The most valuable first.
    annotations: Vec<Note>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
struct Note {
    /// The number of a marked line.
    line: usize,
    /// The whole text of that line, copied exactly, without its mark and number.
    anchor: String,
    /// The annotation, in plain text.
    text: String,
}

struct AnnotationTask {
    code: Code,
    budget: usize,
    transient: bool,
}

pub(crate) fn commands() -> Vec<Command> {
    vec![Command { can_fork: true, ..Command::new("annotate", |invocation| define(invocation).boxed()) }]
}

/// Stores an annotation at each of these checked locations. Annotations on the same line are joined.
pub async fn place_at(run_context: &RunContext, stops: Vec<Waypoint>) -> Result<(), Problem> {
    let mut files = BTreeMap::<String, BTreeMap<usize, Note>>::new();
    for Waypoint { file, line, anchor, description: text, .. } in stops {
        let note = files.entry(file).or_default().entry(line);
        note.and_modify(|earlier| earlier.text.extend(["\n", &text])).or_insert(Note { line, anchor, text });
    }
    for (file, notes) in files {
        let place = run_context.workspace.place(&file);
        let unreadable = |cause: String| ErrorCode::Conflict.because(format!("Cannot annotate {place}: {cause}."));
        let lines =
            location::read(&run_context.workspace, &place).await.map_err(|error| unreadable(error.to_string()))?;
        if notes.values().any(|note| lines.check(note.line, &note.anchor).ok() != Some(note.line)) {
            return Err(unreadable("it changed just now".into()));
        }
        stored::add(run_context, Some(&place), lines, notes.into_values().collect()).await?;
    }
    Ok(())
}

async fn define(invocation: Invocation) -> Result<Definition, Problem> {
    let refuse = |detail: &str| ErrorCode::InvalidRequest.because(detail);
    let code = invocation.code.clone().ok_or_else(|| refuse("`annotate` needs a `code` context."))?;
    let marked = &code.with_nearby_lines()[1];
    if marked.iter().all(|line| line.trim().is_empty()) {
        return Err(refuse(&format!("There is nothing to annotate: {} is blank.", code.label())));
    }
    let budget = match invocation.args.max {
        Some(0) => return Err(refuse("`max` must be at least 1.")),
        Some(max) => max,
        None => budget::for_lines(marked, &code.language, invocation.args.scope.unwrap_or_default()),
    };
    let base = Definition::new(include_str!("prompts/annotate.md"), SessionKind::Single);
    let default_prompt = Some("Annotate this code.".into());
    let definition =
        with_lens_and_context(Definition { tools: Vec::new(), default_prompt, ..base }, &invocation).await?;
    let definition = definition.with_hidden_text(&format!("Give at most {budget} annotation(s)."));
    let task = Arc::new(AnnotationTask { code, budget, transient: invocation.args.transient });
    Ok(match invocation.runtime {
        Runtime::Agent => with_submit_tool(definition, task),
        Runtime::Completion => with_json_answer(definition, task),
    })
}

fn with_submit_tool(definition: Definition, task: Arc<AnnotationTask>) -> Definition {
    let checker = task.clone();
    let submit = submit_tool(
        "submit_annotations",
        "Shows your annotations to the user, and ends your work.",
        move |Notes { annotations }, _| std::future::ready(Ok(checker.check(annotations))),
        move |checked, context| task.clone().conclude(checked, context).map(|result| Ok(result?)),
    );
    let reminder = "The user sees only what you submit. Call submit_annotations now, with an empty list if need be.";
    Definition { command_tools: vec![submit], ending: Ending::Submission { reminder }, ..definition }
}

fn with_json_answer(definition: Definition, task: Arc<AnnotationTask>) -> Definition {
    let read = move |text: String, context| {
        let task = task.clone();
        async move {
            let unusable =
                |cause: &str| ErrorCode::UnusableAnswer.because(format!("{cause}. Try again, or try runtime=agent."));
            let notes = json_answer::parse(&text).map_err(|cause| unusable(&cause))?;
            let checked = task.check(notes);
            if let ([], [first, ..]) = (&checked.found[..], &checked.skipped[..]) {
                return Err(unusable(&format!("None of the model's annotations fits the code ({first})")));
            }
            task.conclude(checked, context).await
        }
        .boxed()
    };
    let definition = definition.with_hidden_text(include_str!("prompts/annotate-json.md"));
    Definition { ending: Ending::Read(Box::new(read)), ..definition }
}

impl AnnotationTask {
    /// Joins notes on the same line, and drops the notes that are over the budget.
    fn check(&self, notes: Vec<Note>) -> Checked<Note> {
        let marked = Lines::new(&self.code.text).within(self.code.range);
        let mut checked = Checked::<Note> { found: Vec::new(), skipped: Vec::new() };
        for Note { line, anchor, text } in notes.into_iter().filter(|note| !note.text.trim().is_empty()) {
            let text = text.trim();
            let has_room = checked.found.len() < self.budget;
            match marked.check(line, &anchor) {
                Ok(line) => match checked.found.iter_mut().find(|note| note.line == line) {
                    Some(earlier) => earlier.text.extend(["\n", text]),
                    None if has_room => {
                        checked.found.push(Note { line, anchor: marked.anchor(line).into(), text: text.into() });
                    }
                    None => {}
                },
                Err(cause) if has_room => {
                    checked.skipped.push(format!("line {line} of {}: {cause}", self.code.label()))
                }
                Err(_) => {}
            }
        }
        checked
    }

    async fn conclude(self: Arc<Self>, checked: Checked<Note>, context: ToolContext) -> Result<RunResult, Problem> {
        let file = self.code.place.as_ref().filter(|_| !self.transient);
        // The notes may come from several calls, which were each checked alone.
        let notes = self.check(checked.found).found;
        let annotations = stored::add(&context.run_context, file, Lines::new(&self.code.text), notes).await?;
        Ok(RunResult::Annotated { annotations, skipped: checked.skipped })
    }
}
