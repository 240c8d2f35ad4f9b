//! Instructions for the model, such as the text of a rule file.
//!
//! An instruction is sent in a user message, so that a change to it does not invalidate the provider's prompt cache. It
//! is sent again whenever the model's copy is outdated or no longer in the history.

use std::collections::BTreeSet;

use vantage_protocol::{Block, EntryBody};
use vantage_secrets::Filter;

use super::View;

const WITHDRAWN: &str = "This has been removed. Disregard its earlier text.";

#[derive(Clone)]
pub struct Instruction {
    /// One line that describes the instruction and identifies it.
    pub heading: String,
    pub text: String,
    /// The instruction is sent only to a run that has this tool.
    pub needs: Option<&'static str>,
}

impl Instruction {
    /// Tells the model that an earlier instruction with this heading has ended.
    pub fn withdrawal(heading: &str) -> Self {
        Self { heading: heading.into(), text: WITHDRAWN.into(), needs: None }
    }
}

/// The instructions that the model does not have yet, formatted for the model.
#[derive(Default)]
pub struct NewInstructions {
    pub texts: Vec<String>,
    /// The headings of the instructions that did not fit. The model is told to read those files itself.
    pub too_long: Vec<String>,
}

impl NewInstructions {
    pub fn of<'b>(
        instructions: impl IntoIterator<Item = &'b Instruction>,
        view: &View,
        mut room: usize,
        filter: &Filter,
    ) -> Self {
        let mut new_instructions = Self::default();
        for Instruction { heading, text, .. } in instructions {
            // The copy in the history is masked, so this one must be too before they are compared.
            let text = filter.mask(text);
            let opening = format!("[{}]\n", filter.mask(heading));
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
    /// The headings of the instructions that the model has been sent. Other bracketed headings are among them.
    pub fn instruction_headings(&self) -> BTreeSet<&str> {
        let first_lines = self.unlabelled_context().filter_map(|text| text.lines().next());
        let lines = first_lines.chain(self.summary.iter().flat_map(|summary| summary.lines()));
        lines.filter_map(|line| line.strip_prefix('[')?.strip_suffix(']')).collect()
    }

    /// Whether the latest instruction that starts with `opening` is exactly `text`.
    fn has_instruction(&self, opening: &str, text: &str) -> bool {
        let latest = self.unlabelled_context().find(|text| text.starts_with(opening));
        let is_in = |summary: &String| summary.contains(&format!("{text}\n\n["));
        latest.map_or_else(|| self.summary.as_ref().is_some_and(is_in), |latest| latest == text)
    }

    /// The texts that Vantage has added to the user's messages, from the latest message backwards.
    fn unlabelled_context(&self) -> impl Iterator<Item = &String> {
        let messages = self.entries.iter().rev().filter_map(|entry| match &entry.body {
            EntryBody::User(message) => Some(&message.content),
            _ => None,
        });
        messages.flatten().filter_map(|block| match block {
            Block::Context { label: None, text } => Some(text),
            _ => None,
        })
    }
}
