//! Tells the model about changes to its files and its environment.

use std::path::PathBuf;

use jiff::Timestamp;
use vantage_protocol::{EntryBody, Level, Problem, UserMessage};
use vantage_workspace::{GitOverview, revision};

use super::{Halt, Run};
use crate::Instruction;
use crate::request::instruction::NewInstructions;

const NOTES_BYTES: usize = 12_000;

impl Run {
    /// Removes and returns the notes on what has happened to the model's files, edits and jobs since its last request.
    pub(super) async fn notes(&self) -> Result<Option<String>, Problem> {
        let mut notes = if self.spec.with_history {
            self.conversation.store.take_notes(&self.conversation.id).await?
        } else {
            Vec::new()
        };
        for extension in self.spec.run_context.agent.features.extensions.iter().filter(|_| self.spec.with_history) {
            notes.extend(extension.take_news(&self.context).await);
        }
        notes.iter_mut().for_each(|note| self.context.run_context.filter().mask_in_place(note));
        let room = (self.spec.instruction_room() / 4).min(NOTES_BYTES);
        Ok((!notes.is_empty()).then(|| format!("[Meanwhile]\n{}", within(&notes, room))))
    }

    pub(super) fn environment(&self) -> Vec<Instruction> {
        self.spec.environment(self.conversation.git.lock().as_ref(), self.context.approval_mode())
    }

    /// Tells the model what has changed in its environment, and the rules for the files that its calls have touched.
    pub(super) async fn send_new_instructions(&self, touched: &[PathBuf]) -> Result<(), Halt> {
        if self.spec.needs_environment() {
            let earlier = self.conversation.git.lock().clone();
            let git = GitOverview::update(earlier, self.context.workspace().root()).await;
            *self.conversation.git.lock() = git;
        }
        let instructions = [self.environment(), self.context.run_context.instructions_for_files(touched)].concat();
        if instructions.is_empty() {
            return Ok(());
        }
        let room = self.spec.instruction_room() / 2;
        let new_instructions =
            NewInstructions::of(&instructions, &self.view().await?, room, self.context.run_context.filter());
        if new_instructions.texts.is_empty() {
            return Ok(());
        }
        let message = UserMessage { content: new_instructions.blocks().collect() };
        self.context
            .commit(|batch| {
                batch.entry(EntryBody::User(message));
                new_instructions.warnings().for_each(|warning| batch.notice(Level::Warning, warning));
            })
            .await
    }

    /// Records the files that the prompt shows. Adds a note for each file that changed on disk after `last`, the time
    /// of the conversation's last entry.
    pub(super) async fn catch_up_on_files(&self, last: Option<Timestamp>) -> Result<(), Problem> {
        let store = &self.conversation.store;
        let session = &self.conversation.id;
        let workspace = self.context.workspace();
        for (path, seen) in &self.spec.shown_files {
            store.set_seen_file(session, path, seen).await?;
        }
        store.add_quoted_files(session, &self.spec.quoted_files).await?;
        let Some(last) = last.filter(|_| self.spec.with_history) else { return Ok(()) };
        for (path, seen) in store.seen_files(session).await? {
            // File times are less precise than the clock, so the comparison allows 20 ms.
            let written =
                path.metadata().and_then(|found| found.modified()).ok().and_then(|time| Timestamp::try_from(time).ok());
            if written.is_some_and(|written| last.duration_since(written).as_millis() < 20) {
                let place = workspace.place(path);
                if !workspace.is_modified(&place)
                    && workspace.bytes(&place).await.ok().flatten().is_some_and(|bytes| revision(&bytes) != seen)
                {
                    store.add_note(session, &format!("{place} has changed on disk since you saw it.")).await?;
                }
            }
        }
        Ok(())
    }
}

/// Joins the notes. Past half of `room`, a note keeps only its first line. Past all of it, the notes are only counted.
fn within(notes: &[String], room: usize) -> String {
    let mut kept: Vec<&str> = Vec::new();
    let mut size = 0;
    let mut left_out = 0;
    for note in notes {
        let first_line = note.lines().next().unwrap_or_default().trim_end_matches(':');
        let text = if size + note.len() <= room / 2 { note } else { first_line };
        if size + text.len() > room {
            left_out += 1;
        } else if !kept.contains(&text) {
            size += text.len() + 1;
            kept.push(text);
        }
    }
    let more = if left_out > 0 {
        format!("\nThere are {left_out} more such notes. Read a file again before you change it.")
    } else {
        String::new()
    };
    kept.join("\n") + &more
}
