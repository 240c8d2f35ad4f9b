//! Stops a model that goes round in circles. A turn gets somewhere if one of its calls, with its result, is new.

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
    /// Takes note of a result, and adds a warning to one that the model keeps asking for.
    pub fn review(&mut self, call: &ToolCall, result: &mut ToolResult) {
        let mut hasher = DefaultHasher::new();
        // Arguments that were cut off differ each time, and are no progress for that.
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
