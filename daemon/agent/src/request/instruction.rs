//! Standing knowledge, such as a rule file. It travels in a user's message, so that a change to it leaves the start of
//! requests as it was, and it is given again whenever the model's copy is outdated or gone.

use vantage_protocol::{Block, EntryBody};

use super::View;

#[derive(Clone)]
pub struct Instruction {
    /// One line that says what it is, and tells it from all others.
    pub heading: String,
    pub text: String,
    /// A run that lacks this tool has no use for it.
    pub needs: Option<&'static str>,
}

/// The briefings that are news to a model, as it reads them.
#[derive(Default)]
pub struct NewInstructions {
    pub texts: Vec<String>,
    /// The headings of those that there was no room for. The model is told so instead.
    pub too_long: Vec<String>,
}

impl NewInstructions {
    pub fn of<'b>(instructions: impl IntoIterator<Item = &'b Instruction>, view: &View, mut room: usize) -> Self {
        let mut new_instructions = Self::default();
        for Instruction { heading, text, .. } in instructions {
            let opening = format!("[{heading}]\n");
            let (whole, named) =
                (format!("{opening}{text}"), format!("{opening}(Too long to include. Read the file.)"));
            if new_instructions.texts.iter().any(|told| told.starts_with(&opening)) || view.knows(&opening, &whole) {
                continue;
            }
            if let Some(left) = room.checked_sub(whole.len()) {
                room = left;
                new_instructions.texts.push(whole);
            } else if !view.knows(&opening, &named) {
                new_instructions.texts.push(named);
                new_instructions.too_long.push(heading.clone());
            }
        }
        new_instructions
    }

    pub fn blocks(&self) -> impl Iterator<Item = Block> {
        self.texts.iter().map(|text| Block::Context { label: None, text: text.clone() })
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.too_long.iter().map(|heading| format!("Too long for the model's context window, so only named: {heading}"))
    }
}

impl View {
    /// Whether the latest word on a subject is `text`.
    fn knows(&self, opening: &str, text: &str) -> bool {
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
