//! Replaces older history with a summary. The history stays if the summary would not be smaller.

use std::sync::Arc;

use vantage_protocol::{Block, Compaction, Entry, EntryBody, EntryId, ErrorCode, Problem, checklist};

use super::{Halt, Run};
use crate::Ending;
use crate::request::instruction::NewInstructions;
use crate::request::{View, excerpt, size, transcript};
use crate::sessions::prompt_of;

const SYSTEM: &str = include_str!("../../prompts/summary.md");
const NO_GAIN: &str = "The summary was no smaller than the history.";
const TRIES: usize = 2;
const BYTES_PER_WORD: usize = 8;
const MAX_WORDS: usize = 1500;
/// Text that is kept word for word always gets at least this many bytes.
const MIN_VERBATIM_BYTES: usize = 2000;

/// The reason why no summary was made. It is `None` if there was nothing to summarise.
pub type NoSummaryReason = Option<Problem>;

impl Run {
    /// Summarises enough history to make the request much smaller than `limit` bytes. `focus` is what the summary must
    /// keep.
    pub(super) async fn summarize(
        &self,
        view: &View,
        limit: usize,
        focus: &str,
    ) -> Result<Result<(), NoSummaryReason>, Halt> {
        let room = limit.saturating_sub(self.spec.fixed_size());
        let Some(cut) = self.cut(view, room) else { return Ok(Err(None)) };
        self.run_hooks_before_summary(focus).await?;
        let (old, tail) = view.entries.split_at(cut);
        let left = room.saturating_sub(size::of_entries(tail));
        let kept_verbatim = self.kept_verbatim(view, cut, left).await?;
        let replaced = view.size() - size::of_entries(tail);
        let source_text = view.summary.iter().cloned().chain([transcript(old)]).collect::<Vec<_>>().join("\n");
        let max_bytes = left.min(replaced).saturating_sub(kept_verbatim.len());

        let mut words = (max_bytes / 3 / BYTES_PER_WORD).clamp(40, MAX_WORDS);
        let mut cause = String::new();
        for attempt in 1..=TRIES {
            let notes = self.context.cancellable(self.condense(&source_text, words, focus, attempt)).await?;
            match notes.map(|notes| notes.trim().to_owned()) {
                Ok(notes) if notes.is_empty() => cause = "The summary was empty.".into(),
                Ok(notes) if notes.len() >= replaced || kept_verbatim.len() + notes.len() >= left.max(replaced) => {
                    cause = NO_GAIN.into();
                }
                Ok(notes) => {
                    let from_hooks = self.run_hooks_after_summary().await?;
                    let summary = format!("{kept_verbatim}[Summary of the conversation so far]\n{notes}{from_hooks}");
                    return self.record_summary(view, cut, summary).await.map(Ok);
                }
                Err(problem) => cause = self.context.check_cancel().map(|()| problem.detail)?,
            }
            words /= 2;
        }
        let detail = format!("The conversation could not be summarised in {TRIES} tries, and stays as it was. {cause}");
        Ok(Err(Some(ErrorCode::UnusableAnswer.because(detail))))
    }

    /// Returns the index of the first entry to keep. The latest prompt or round of tool calls is kept if it fits, and
    /// earlier entries are kept too if they are small.
    fn cut(&self, view: &View, room: usize) -> Option<usize> {
        let mut cuts = view.cuts();
        let (last, tail) = cuts.next()?;
        if matches!(self.spec.ending, Ending::Shrink(_)) {
            return Some(view.entries.len());
        }
        let is_prompt = matches!(view.entries[last].body, EntryBody::User(_));
        let cut = match cuts.take_while(|(_, tail)| *tail <= room / 4).last() {
            Some((earlier, _)) => earlier,
            None if is_prompt || tail <= size::share(room, 0.6) || room < self.spec.room() / 2 => last,
            None => view.entries.len(),
        };
        (size::of_entries(&view.entries[..cut]) > 0).then_some(cut)
    }

    /// Returns the text that is kept word for word beside the summary: instructions, the current request, todos and
    /// file names.
    async fn kept_verbatim(&self, view: &View, cut: usize, left: usize) -> Result<String, Problem> {
        let store = &self.conversation.store;
        let session = &self.conversation.id;
        let workspace = self.context.workspace();
        let (old, tail) = view.entries.split_at(cut);
        let mut files: Vec<_> = store.seen_files(session).await?.into_iter().map(|(path, _)| path).collect();
        let touched = self.context.run_context.instructions_for_files(files.iter().chain(&*self.touched.lock()));
        let remaining = View { summary: None, entries: tail.into() };
        let environment = self.environment();
        let instructions = environment.iter().chain(self.spec.instructions()).chain(&touched);
        let mut parts = NewInstructions::of(
            instructions,
            &remaining,
            self.spec.instruction_room(),
            self.context.run_context.filter(),
        )
        .texts;

        let is_opening =
            |entry: &Arc<Entry>| entry.run == self.id && prompt_of(entry).as_ref() == Some(&self.spec.prompt);
        if !matches!(self.spec.ending, Ending::Shrink(_)) && !tail.iter().any(is_opening) {
            let asked = excerpt(&self.current_request(), (left / 2).max(MIN_VERBATIM_BYTES));
            parts.push(format!("[The request that you are working on]\n{asked}"));
        }
        let todos = store.todos(session).await?;
        parts.extend((!todos.is_empty()).then(|| format!("[Todos]\n{}", checklist(&todos))));

        let recent = transcript(old);
        files.sort_by_cached_key(|path| std::cmp::Reverse(recent.rfind(&workspace.show(path))));
        let attached = old
            .iter()
            .filter_map(|entry| if let EntryBody::User(message) = &entry.body { Some(&message.content) } else { None });
        let attached = attached.flatten().filter_map(|block| match block {
            Block::Context { label, .. } => label.clone(),
            Block::Media(media) => Some(media.name.clone()),
            _ => None,
        });
        let mut spare = left.max(5 * MIN_VERBATIM_BYTES) / 10;
        let mut names = Vec::new();
        for name in attached.rev().chain(files.iter().map(|path| workspace.show(path))) {
            if name.len() >= spare {
                break;
            }
            spare -= name.len() + 1;
            names.push(name);
        }
        parts.extend(
            (!names.is_empty()).then(|| format!("[Seen earlier; read again what you need]\n{}", names.join("\n"))),
        );
        Ok(parts.iter().flat_map(|part| [part, "\n\n"]).collect())
    }

    /// Returns the text of the current request. It includes only short attachments, such as a workflow's first step.
    fn current_request(&self) -> String {
        let follow_up_prompt = self.follow_up_prompt.lock();
        let texts = self.spec.message.content.iter().chain(&*follow_up_prompt).filter_map(|block| match block {
            Block::Text { text, .. } | Block::Context { label: None, text } => Some(&**text),
            Block::Context { text, .. } if text.len() <= MIN_VERBATIM_BYTES => Some(text),
            _ => None,
        });
        texts.collect::<Vec<_>>().join("\n\n")
    }

    /// Asks a model for the summary. A transcript that is too long is sent in parts, each with the summary of the
    /// earlier parts.
    async fn condense(
        &self,
        mut source_text: &str,
        words: usize,
        focus: &str,
        attempt: usize,
    ) -> Result<String, Problem> {
        let run_context = self.context.or_own_model(self.context.with_fast_model().await)?;
        let focus = if focus.is_empty() { String::new() } else { format!(" Above all, keep this: {focus}") };
        let mut notes = String::new();
        while !source_text.is_empty() {
            // The provider's real limit may be lower than we think, so each retry sends smaller parts.
            let part_limit =
                run_context.request_capacity().saturating_sub(SYSTEM.len() + focus.len() + notes.len() + 1000);
            let (part, rest) =
                source_text.split_at(source_text.ceil_char_boundary((part_limit / attempt).max(MIN_VERBATIM_BYTES)));
            let prompt = format!(
                "<transcript>\n{notes}\n{part}\n</transcript>\n\nSummarise it in at most {words} words.{focus}"
            );
            let given = notes.len() + part.len();
            notes = self.context.ask_without_tools(run_context.clone(), "summary", SYSTEM, prompt).await?;
            source_text = rest;
            if notes.len() >= given && !source_text.is_empty() {
                return Err(ErrorCode::UnusableAnswer.because(NO_GAIN));
            }
        }
        Ok(notes)
    }

    async fn record_summary(&self, view: &View, cut: usize, summary: String) -> Result<(), Halt> {
        let id = EntryId::generate();
        let after = summary.len() + size::of_entries(&view.entries[cut..]);
        let before = size::tokens(view.size());
        let after = size::tokens(after);
        let text = format!("A summary replaces older history for the model: about {before} tokens became {after}.");
        let first_kept = view.entries.get(cut).map_or(&id, |first| &first.id).clone();
        let compaction = Compaction { first_kept, summary: Some(summary), pruned: None, text };
        self.context.commit(|batch| batch.entry_as(id, EntryBody::Compaction(compaction))).await
    }
}
