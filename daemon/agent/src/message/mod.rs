//! Builds the user's message from a prompt and its context. It is stored as built, so it never changes afterwards.

mod code;
mod media;
mod patch;
mod patch_section;

use std::path::PathBuf;
use std::sync::Arc;

use vantage_policy::{Concern, Verdict};
use vantage_protocol::{Attachment, Block, Context, ErrorCode, Location, Problem};
use vantage_store::SeenFile;
use vantage_workspace::{Place, blocking, revision};

use crate::RunContext;
pub use code::Code;
pub use patch::PatchFilter;

const ITEM_LIMIT: usize = 1000;
/// The limit on the total size of all items. A file counts in full, even if only a part of it is sent.
const BYTE_LIMIT: usize = 64 << 20;

/// A request's context and attachments, read and checked.
pub struct PromptContext {
    parts: Vec<Part>,
    /// The files that the attached patches have lines of.
    pub quoted_files: Vec<PathBuf>,
}

enum Part {
    Block(Block),
    Code(Code),
}

impl Part {
    /// Checks the whole text of a file, since the model may get only some lines from the middle of a key or a patch.
    fn screened(self, run_context: &RunContext) -> Self {
        let Self::Code(mut code) = self else { return self };
        run_context.filter().learn_formats(&code.name(), &code.text);
        if let Some(text) = PatchFilter::new(run_context).blank_hidden(&code.text) {
            code.text = text.into();
        }
        Self::Code(code)
    }

    fn size(&self) -> usize {
        match self {
            Self::Code(code) => code.text.len(),
            Self::Block(Block::Media(media)) => media.data.len(),
            Self::Block(Block::Context { text, .. }) => text.len(),
            Self::Block(_) => 0,
        }
    }
}

impl PromptContext {
    pub async fn gather(
        context: Vec<Context>,
        attachments: Vec<Attachment>,
        run_context: &Arc<RunContext>,
    ) -> Result<Self, Problem> {
        let too_much = |limit: String| {
            ErrorCode::TooLarge
                .because(format!("A prompt's attachments and context are over the limit of {limit}. Send fewer."))
        };
        if context.len() + attachments.len() > ITEM_LIMIT {
            return Err(too_much(format!("{ITEM_LIMIT} items")));
        }
        let mut parts = Vec::new();
        let mut quoted_files = Vec::new();
        let mut attached = |label, text: &str| attached(label, text, run_context, &mut quoted_files);
        let mut bytes = 0;
        let mut keep = |part: Part| {
            bytes += part.size();
            parts.push(part);
            if bytes > BYTE_LIMIT { Err(too_much(format!("{} MiB in all", BYTE_LIMIT >> 20))) } else { Ok(()) }
        };
        for attachment in attachments {
            keep(media::attach(attachment, run_context).await?)?;
        }
        for item in context {
            let part = match item {
                Context::Text { label, text } => Some(Part::Block(attached(label, &text))),
                Context::Diff {} => {
                    Some(Part::Block(attached(Some("diff".into()), &patch::uncommitted(run_context).await?)))
                }
                Context::Locations { label, items } => {
                    Some(Part::Block(attached(Some(label), &listed(items, run_context))))
                }
                Context::Focus { path, line } => {
                    focus(&run_context.workspace.place(path), line, run_context).map(Part::Block)
                }
                Context::Code { path, language, text, range, cursor, version } => {
                    let place = path.map(|path| run_context.workspace.place(path));
                    let text = code::text_of(place.as_ref(), text, run_context).await?;
                    let code = Code::new(place, language.unwrap_or_default(), text, range, cursor)?;
                    Some(Part::Code(Code { version, ..code }))
                }
            };
            part.map_or(Ok(()), &mut keep)?;
        }
        if parts.iter().any(|part| matches!(part, Part::Code(_))) {
            let run_context = run_context.clone();
            parts = blocking(move || parts.into_iter().map(|part| part.screened(&run_context)).collect()).await;
        }
        Ok(Self { parts, quoted_files })
    }

    /// Returns the last item of code in the context.
    pub fn code(&self) -> Option<Code> {
        self.parts.iter().rev().find_map(|part| if let Part::Code(code) = part { Some(code.clone()) } else { None })
    }

    /// Returns the files that the model will see, in whole or in part.
    pub fn files(&self) -> Vec<(PathBuf, SeenFile)> {
        let file = |part: &Part| {
            let Part::Code(code) = part else { return None };
            let whole = code.with_nearby_lines().iter().map(Vec::len).sum::<usize>() >= code.text.lines().count();
            Some((code.place.as_ref()?.real.clone(), SeenFile { revision: revision(code.text.as_bytes()), whole }))
        };
        self.parts.iter().filter_map(file).collect()
    }

    /// Returns the blocks for the message. If `shows_code` is false, the last item of code is left out.
    pub fn into_blocks(mut self, shows_code: bool) -> Vec<Block> {
        if let Some(last) = self.parts.iter().rposition(|part| matches!(part, Part::Code(_))).filter(|_| !shows_code) {
            self.parts.remove(last);
        }
        let block = |part| match part {
            Part::Block(block) => block,
            Part::Code(code) => code.excerpt(),
        };
        self.parts.into_iter().map(block).collect()
    }
}

fn attached(label: Option<String>, text: &str, run_context: &RunContext, quoted_files: &mut Vec<PathBuf>) -> Block {
    let mut patch_filter = PatchFilter::new(run_context);
    let text = patch_filter.remove_hidden(text.trim_start_matches('\u{feff}'));
    let PatchFilter { withheld, shown, .. } = patch_filter;
    quoted_files.extend(shown);
    let label = label.unwrap_or_else(|| "text".into());
    let label =
        if withheld.is_empty() { label } else { format!("{label}, less the changes to {}", withheld.join(", ")) };
    Block::Context { text: format!("Attached, {label}:\n{}", fenced("", &text)), label: Some(label) }
}

fn listed(items: Vec<Location>, run_context: &RunContext) -> String {
    let all = items.len();
    let line = |Location { path, line, text, kind }| {
        let place = Some(run_context.workspace.place(path)).filter(|place| permit(place, true, run_context).is_ok())?;
        Some(format!("{place}:{line}: {}{}", kind.map(|kind| kind + ": ").unwrap_or_default(), text.trim()))
    };
    let mut lines: Vec<_> = items.into_iter().filter_map(line).collect();
    match all - lines.len() {
        0 if all == 0 => lines.push("(none)".into()),
        0 => {}
        withheld => lines.push(format!("({withheld} in files that may not be read are left out)")),
    }
    lines.join("\n")
}

fn focus(place: &Place, line: Option<usize>, run_context: &RunContext) -> Option<Block> {
    let at = line.map(|line| format!(", at line {line}")).unwrap_or_default();
    let text = format!("The user has {place} open{at}.");
    permit(place, true, run_context).is_ok().then_some(Block::Context { label: None, text })
}

/// Checks that a file may be sent to the model. A file that the user chose explicitly may be outside the workspace. A
/// secret file is always refused, so that it cannot be sent by mistake.
fn permit(place: &Place, chosen_by_user: bool, run_context: &RunContext) -> Result<(), Problem> {
    let cause =
        match (run_context.gate.judge_read(&place.real, &place.named), run_context.other_project_denial(&place.real)) {
            (Verdict::Deny(cause), _) | (_, Some(cause)) => format!("{place} may not be read, since {cause}"),
            (Verdict::Ask(concern), _) if !chosen_by_user || matches!(concern, Concern::Secret(_)) => {
                format!("{concern}. Put the part that you mean in the prompt")
            }
            _ => return Ok(()),
        };
    Err(ErrorCode::Forbidden.because(format!("Nothing was sent: {cause}.")))
}

/// Wraps `text` in a code fence. The fence is longer than any run of backticks in the text, so the text cannot close
/// it.
pub fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end_matches(['\r', '\n']))
}
