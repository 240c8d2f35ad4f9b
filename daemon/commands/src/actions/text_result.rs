//! An `insert` or `diff` action that has no file to change, as from `vantage ask`. Its result is the bare text.

use std::path::PathBuf;
use std::sync::Arc;

use futures::FutureExt;
use vantage_agent::{Definition, Ending, ToolContext};
use vantage_protocol::{Action, ActionMode, Context, ErrorCode, NewRun, Problem, RunResult};
use vantage_secrets::Restorer;

use crate::answer::{self, Destination, HOW_TO_DECLINE, TextKind};
use crate::{inline, location};

/// The text that the user gave the action to work on.
#[derive(Default)]
pub struct Input {
    piped: String,
    attached: Option<PathBuf>,
}

impl Input {
    pub fn of(request: &NewRun) -> Self {
        let piped = request.context.iter().find_map(|item| match item {
            Context::Text { text, .. } | Context::Code { text: Some(text), range: None, .. } => Some(text.clone()),
            _ => None,
        });
        let attached = match &request.attachments[..] {
            [only] if piped.is_none() => only.path.clone(),
            _ => None,
        };
        Self { piped: piped.unwrap_or_default(), attached }
    }
}

/// Makes the run's result the text in the model's last message. The run fails if that message has no clear result.
pub fn define(definition: Definition, action: &Action, input: Input) -> Definition {
    let reader = Arc::new(Reader {
        replaces_input: action.mode == ActionMode::Diff,
        // Only code has the functions and classes that an action can capture.
        works_on_code: !action.capture.is_empty(),
        language: if let [only] = &action.filetypes[..] { only.clone() } else { String::new() },
        input,
    });
    let ending = Ending::Read(Box::new(move |answer, context| reader.clone().read(answer, context).boxed()));
    Definition { ending, ..definition }
        .with_hidden_text(&format!("{}{HOW_TO_DECLINE}", include_str!("prompts/bare.md")))
}

struct Reader {
    replaces_input: bool,
    works_on_code: bool,
    /// The only file type that the action is for. Empty if there are several or none.
    language: String,
    input: Input,
}

impl Reader {
    async fn read(self: Arc<Self>, answer: String, context: ToolContext) -> Result<RunResult, Problem> {
        let replaced = match &self.input.attached {
            _ if !self.replaces_input => String::new(),
            // An attached image has no text to compare with.
            Some(path) => {
                let lines = location::read(context.workspace(), &context.workspace().place(path)).await;
                lines.unwrap_or_default().into_vec().join("\n")
            }
            None => self.input.piped.clone(),
        };
        let filter = context.run_context.filter().clone();
        let extract = move || {
            if !self.replaces_input {
                return self.extract(&answer, &replaced);
            }
            // The result takes the place of the input, so it must have the input's secrets and not their placeholders.
            let restored =
                Restorer::new(&filter, &replaced, false).restore(&answer).map_err(|error| error.to_string())?;
            self.extract(&restored, &replaced)
        };
        match vantage_workspace::blocking(extract).await {
            Ok(markdown) => Ok(RunResult::Answer { markdown }),
            Err(cause) => Err(ErrorCode::UnusableAnswer.because(format!("There is no result: {cause}."))),
        }
    }

    fn extract(&self, answer: &str, replaced: &str) -> Result<String, String> {
        let path = self.input.attached.as_deref().filter(|_| self.replaces_input && !replaced.is_empty());
        let kind = match path {
            Some(_) => TextKind::of("", path),
            None if replaced.lines().any(|line| line.starts_with("```")) => TextKind::Markdown,
            None if self.works_on_code && self.replaces_input => TextKind::Code,
            None => TextKind::Prose,
        };
        if kind == TextKind::Code && inline::is_patch(answer) && !inline::is_patch(replaced) {
            return Err("the model answered with a patch instead of the new code".into());
        }
        let destination =
            Destination { kind, languages: answer::language_names(&self.language, path), file: replaced, replaced };
        let text = answer::extract(answer, &destination)?;
        if text.trim().is_empty() {
            return Err("the model's answer was empty".into());
        }
        answer::check_replacement(path.unwrap_or("".as_ref()), replaced, replaced, &text)
    }
}
