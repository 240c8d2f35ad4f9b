//! Replacing older history with a summary. If that would be no gain, the history stays.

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
const MOST_WORDS: usize = 1500;
/// Room for this much is always given to what must be carried over.
const MIN_VERBATIM_BYTES: usize = 2000;

/// Why the history stays. `None` if there is nothing to summarise.
pub type Kept = Option<Problem>;

impl Run {
    /// Aims at a request of well under `limit` bytes. `focus` is what the summary must not lose.
    pub(super) async fn summarize(&self, view: &View, limit: usize, focus: &str) -> Result<Result<(), Kept>, Halt> {
        let room = limit.saturating_sub(self.spec.fixed_size());
        let Some(cut) = self.cut(view, room) else { return Ok(Err(None)) };
        let (old, tail) = view.entries.split_at(cut);
        let left = room.saturating_sub(size::of_entries(tail));
        let kept_verbatim = self.kept_verbatim(view, cut, left).await?;
        let replaced = view.size() - size::of_entries(tail);
        let material = view.summary.iter().cloned().chain([transcript(old)]).collect::<Vec<_>>().join("\n");
        let most = left.min(replaced).saturating_sub(kept_verbatim.len());

        let (mut words, mut cause) = ((most / 3 / BYTES_PER_WORD).clamp(40, MOST_WORDS), String::new());
        for attempt in 1..=TRIES {
            let notes = self.context.cancellable(self.condense(&material, words, focus, attempt)).await?;
            match notes.map(|notes| notes.trim().to_owned()) {
                Ok(notes) if notes.is_empty() => cause = "The summary was empty.".into(),
                Ok(notes) if notes.len() >= replaced || kept_verbatim.len() + notes.len() >= left.max(replaced) => {
                    cause = NO_GAIN.into();
                }
                Ok(notes) => {
                    let summary = format!("{kept_verbatim}[Summary of the conversation so far]\n{notes}");
                    return self.record_summary(view, cut, summary).await.map(Ok);
                }
                Err(problem) => cause = self.context.check_cancel().map(|()| problem.detail)?,
            }
            words /= 2;
        }
        let detail = format!("The conversation could not be summarised in {TRIES} tries, and stays as it was. {cause}");
        Ok(Err(Some(ErrorCode::UnusableAnswer.because(detail))))
    }

    /// Where the entries that stay begin. The latest prompt or exchange stays if it can, and more if that is little.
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

    /// What outlasts the summary word for word: briefings, the request under way, todos and the names of files.
    async fn kept_verbatim(&self, view: &View, cut: usize, left: usize) -> Result<String, Problem> {
        let (store, session, workspace) = (&self.conversation.store, &self.conversation.id, self.context.workspace());
        let (old, tail) = view.entries.split_at(cut);
        let mut files: Vec<_> = store.seen_files(session).await?.into_iter().map(|(path, _)| path).collect();
        let touched = self.context.run_context.instructions_for_files(files.iter().chain(&*self.touched.lock()));
        let remaining = View { summary: None, entries: tail.into() };
        let environment = self.environment();
        let instructions = environment.iter().chain(self.spec.instructions()).chain(&touched);
        let mut parts = NewInstructions::of(instructions, &remaining, self.spec.instruction_room()).texts;

        let is_opening =
            |entry: &Arc<Entry>| entry.run == self.id && prompt_of(entry).as_ref() == Some(&self.spec.prompt);
        if !matches!(self.spec.ending, Ending::Shrink(_)) && !tail.iter().any(is_opening) {
            let asked = excerpt(&self.request_under_way(), (left / 2).max(MIN_VERBATIM_BYTES));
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
        let names = attached.rev().chain(files.iter().map(|path| workspace.show(path)));
        let names: Vec<_> =
            names.take_while(|name| spare.checked_sub(name.len() + 1).map(|left| spare = left).is_some()).collect();
        parts.extend(
            (!names.is_empty()).then(|| format!("[Seen earlier; read again what you need]\n{}", names.join("\n"))),
        );
        Ok(parts.iter().flat_map(|part| [part, "\n\n"]).collect())
    }

    /// Of what is attached, only what is short: a workflow's first step is.
    fn request_under_way(&self) -> String {
        let step = self.step.lock();
        let texts = self.spec.message.content.iter().chain(&*step).filter_map(|block| match block {
            Block::Text { text, .. } | Block::Context { label: None, text } => Some(&**text),
            Block::Context { text, .. } if text.len() <= MIN_VERBATIM_BYTES => Some(text),
            _ => None,
        });
        texts.collect::<Vec<_>>().join("\n\n")
    }

    /// Material that is too long for the fast model goes in parts, each with the notes on those before it.
    async fn condense(&self, mut material: &str, words: usize, focus: &str, attempt: usize) -> Result<String, Problem> {
        let run_context = self.context.or_own_model(self.context.with_fast_model().await)?;
        let focus = if focus.is_empty() { String::new() } else { format!(" Above all, keep this: {focus}") };
        let mut notes = String::new();
        while !material.is_empty() {
            // A provider may take less than it is thought to, so a later try sends less at a time.
            let part_limit =
                run_context.request_capacity().saturating_sub(SYSTEM.len() + focus.len() + notes.len() + 1000);
            let (part, rest) =
                material.split_at(material.ceil_char_boundary((part_limit / attempt).max(MIN_VERBATIM_BYTES)));
            let prompt = format!(
                "<transcript>\n{notes}\n{part}\n</transcript>\n\nSummarise it in at most {words} words.{focus}"
            );
            let given = notes.len() + part.len();
            (notes, material) =
                (self.context.ask_without_tools(run_context.clone(), "summary", SYSTEM, prompt).await?, rest);
            if notes.len() >= given && !material.is_empty() {
                return Err(ErrorCode::UnusableAnswer.because(NO_GAIN));
            }
        }
        Ok(notes)
    }

    async fn record_summary(&self, view: &View, cut: usize, summary: String) -> Result<(), Halt> {
        let (id, after) = (EntryId::generate(), summary.len() + size::of_entries(&view.entries[cut..]));
        let (before, after) = (size::tokens(view.size()), size::tokens(after));
        let text = format!("A summary replaces older history for the model: about {before} tokens became {after}.");
        let first_kept = view.entries.get(cut).map_or(&id, |first| &first.id).clone();
        let compaction = Compaction { first_kept, summary: Some(summary), pruned: None, text };
        self.context.commit(|batch| batch.entry_as(id, EntryBody::Compaction(compaction))).await
    }
}
