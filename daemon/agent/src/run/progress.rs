//! Stops a model that keeps repeating itself. A turn makes progress if it has a new call, or a call with a new result.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use vantage_protocol::{ErrorCode, Problem, ToolCall, ToolResult};

const TURN_LIMIT: u32 = 1000;
const IDLE_TURNS_BEFORE_WARNING: u32 = 1;
const IDLE_TURN_LIMIT: u32 = 4;

#[derive(Default)]
pub struct Progress {
    seen: HashSet<u64>,
    advanced: bool,
    turns: u32,
    idle_turns: u32,
}

impl Progress {
    /// Records a call and its result. Adds a warning to the result if the model keeps repeating the call.
    pub fn record(&mut self, call: &ToolCall, result: &mut ToolResult) {
        let mut hasher = DefaultHasher::new();
        // Truncated arguments differ each time, so an invalid call is identified only by its tool.
        (&call.name, call.invalid.is_none().then_some((&call.arguments, &result.text))).hash(&mut hasher);
        if self.seen.insert(hasher.finish()) {
            self.advanced = true;
        } else if self.idle_turns >= IDLE_TURNS_BEFORE_WARNING {
            result
                .text
                .push_str("\n\n[You have made this call before, with the same result. Do something else, or answer.]");
        }
    }

    pub fn is_first_turn(&self) -> bool {
        self.turns == 0
    }

    pub fn end_turn(&mut self) -> Result<(), Problem> {
        self.turns += 1;
        self.idle_turns = if std::mem::take(&mut self.advanced) { 0 } else { self.idle_turns + 1 };
        let cause = match self {
            Self { idle_turns: IDLE_TURN_LIMIT.., .. } => "kept repeating the same tool calls".into(),
            Self { turns: TURN_LIMIT.., .. } => format!("reached the limit of {TURN_LIMIT} steps in one run"),
            _ => return Ok(()),
        };
        Err(ErrorCode::StepLimit.because(format!("Stopped: the model {cause}. Send a new prompt to go on.")))
    }
}
