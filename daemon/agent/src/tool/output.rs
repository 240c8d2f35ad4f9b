//! The result of a tool's work.

use vantage_protocol::{Media, RunResult};

use super::ToolError;
use crate::run::Halt;

/// Most tools return only a `String`, which converts to this.
#[derive(Default)]
pub struct ToolOutput {
    /// The text that the model gets.
    pub text: String,
    /// Images and PDFs for the model.
    pub media: Vec<Media>,
    /// The call failed, and `text` says why. A failure that has only a text is a [`ToolError`] instead.
    pub is_error: bool,
    /// Ends the run with this result, after the other calls of the same turn.
    pub run_result: Option<RunResult>,
    /// Asks for a summary of the older history before the next request. The text is what the summary must keep.
    pub summary_focus: Option<String>,
    /// Stops the run, once this call's result is stored.
    pub halt: Option<Halt>,
    /// The text is a secret file that the user has approved by name, so it is not masked. Only the gate sets this.
    pub is_approved_secret: bool,
}

impl ToolOutput {
    pub(crate) fn into_text(self) -> Result<String, ToolError> {
        if self.is_error { Err(ToolError(self.text)) } else { Ok(self.text) }
    }
}

impl From<String> for ToolOutput {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}
