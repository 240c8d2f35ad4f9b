//! Instructions for the model, such as the text of a rule file.
//!
//! An instruction is sent in a user message, so that a change to it does not invalidate the provider's prompt cache. It
//! is sent again whenever the model's copy is outdated or no longer in the history.

use vantage_protocol::{Block, EntryBody};

use super::View;

#[derive(Clone)]
pub struct Instruction {
    /// One line that describes the instruction and identifies it.
    pub heading: String,
    pub text: String,
    /// The instruction is sent only to a run that has this tool.
    pub needs: Option<&'static str>,
}

/// The instructions that the model does not have yet, formatted for the model.
#[derive(Default)]
pub struct NewInstructions {
    pub texts: Vec<String>,
    /// The headings of the instructions that did not fit. The model is told to read those files itself.
    pub too_long: Vec<String>,
}

impl NewInstructions {
    pub fn of<'b>(instructions: impl IntoIterator<Item = &'b Instruction>, view: &View, mut room: usize) -> Self {
        let mut new_instructions = Self::default();
        for Instruction { heading, text, .. } in instructions {
            let opening = format!("[{heading}]\n");
            let whole = format!("{opening}{text}");
            let placeholder = format!("{opening}(Too long to include. Read the file.)");
            if new_instructions.texts.iter().any(|added| added.starts_with(&opening))
                || view.has_instruction(&opening, &whole)
            {
                continue;
            }
            if let Some(left) = room.checked_sub(whole.len()) {
                room = left;
                new_instructions.texts.push(whole);
            } else if !view.has_instruction(&opening, &placeholder) {
                new_instructions.texts.push(placeholder);
                new_instructions.too_long.push(heading.clone());
            }
        }
        new_instructions
    }

    pub fn blocks(&self) -> impl Iterator<Item = Block> {
        self.texts.iter().map(|text| Block::Context { label: None, text: text.clone() })
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.too_long
            .iter()
            .map(|heading| format!("Too long for the model's context window, so only its name was sent: {heading}"))
    }
}

impl View {
    /// Whether the latest instruction that starts with `opening` is exactly `text`.
    fn has_instruction(&self, opening: &str, text: &str) -> bool {
        let messages = self.entries.iter().rev().filter_map(|entry| match &entry.body {
            EntryBody::User(message) => Some(&message.content),
            _ => None,
        });
        let latest = messages.flatten().find_map(|block| match block {
            Block::Context { label: None, text } if text.starts_with(opening) => Some(text),
            _ => None,
        });
        let is_in = |summary: &String| summary.contains(&format!("{text}\n\n["));
        latest.map_or_else(|| self.summary.as_ref().is_some_and(is_in), |latest| latest == text)
    }
}
