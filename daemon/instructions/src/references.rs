//! Resolves a prompt's `@path` and `/skill` mentions. The chat attaches a file's text; other commands get only names.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use vantage_agent::{Definition, MentionResolver, References, RunContext, skills};
use vantage_protocol::{Block, Context, ExpandedPrompt, LineRange, MentionedFile};
use vantage_workspace::{Place, Workspace, blocking};

use crate::mentions;

const HEADING: &str = "References in this prompt (read one if you need text that is not attached):";
/// The number of mentions is limited, since each one needs several disk accesses and a pasted log can hold many.
const MENTION_LIMIT: usize = 200;
/// A larger file is only named, unless the mention gives lines. The model then reads what it needs.
const WHOLE_FILE_BYTES: u64 = 100 * 1024;
/// A file counts as text if this many of its first bytes hold no NUL.
const SNIFFED_BYTES: u64 = 1024;

/// A mention of a file or a folder in the workspace.
struct PathReference {
    /// The mention as the prompt has it, such as `@a.lua lines 3-7`.
    written: String,
    place: Place,
    range: Option<LineRange>,
    is_folder: bool,
    is_attachable: bool,
}

pub struct Mentions;

#[async_trait]
impl MentionResolver for Mentions {
    async fn resolve(
        &self,
        prompt: &str,
        definition: &Definition,
        attached: &[PathBuf],
        run_context: &RunContext,
    ) -> References {
        let typed = as_typed(prompt);
        let paths = find_paths(typed, run_context.workspace.root()).await;
        let (to_attach, to_name): (Vec<_>, Vec<_>) =
            paths.into_iter().partition(|path| definition.attaches_mentions && path.is_attachable);
        let to_attach = to_attach.iter().filter(|path| path.range.is_some() || !attached.contains(&path.place.real));
        let context = to_attach.map(PathReference::context).collect();
        // A prompt that was expanded lists its references already.
        if typed != prompt {
            return References { context, list: None };
        }
        let home = run_context.env.get("HOME").map(PathBuf::from);
        let text = list(prompt, &to_name, &run_context.workspace, home, |real| run_context.gate.hides(real)).await;
        References { context, list: text.map(|text| Block::Context { label: None, text }) }
    }
}

/// Lists the prompt's references below it, and returns the files that the chat would attach.
pub async fn expand(prompt: String, root: PathBuf) -> ExpandedPrompt {
    let typed = as_typed(&prompt);
    let paths = find_paths(typed, &root).await;
    let attachments = paths.iter().filter(|path| path.is_attachable).map(PathReference::describe).collect();
    let text = match list(typed, &paths, &Workspace::new(root, None), std::env::home_dir(), |_| false).await {
        Some(list) => format!("{typed}\n\n{list}"),
        None => prompt,
    };
    ExpandedPrompt { text, attachments }
}

/// Removes the list that [`expand`] added.
pub fn as_typed(prompt: &str) -> &str {
    let is_list = |rest: &str| rest.lines().all(|line| line.starts_with("- "));
    let parts = prompt.rsplit_once(&format!("\n\n{HEADING}\n"));
    parts.filter(|(_, rest)| is_list(rest)).map_or(prompt, |(typed, _)| typed)
}

impl PathReference {
    fn context(&self) -> Context {
        let path = Some(self.place.named.clone());
        Context::Code { path, language: None, text: None, range: self.range, cursor: None, version: None }
    }

    fn describe(&self) -> MentionedFile {
        let label = match self.range {
            None => self.place.to_string(),
            Some(LineRange { start, end }) if start == end => format!("{}:{start}", self.place),
            Some(LineRange { start, end }) => format!("{}:{start}-{end}", self.place),
        };
        MentionedFile { mention: self.written.clone(), label, context: self.context() }
    }
}

async fn find_paths(prompt: &str, root: &Path) -> Vec<PathReference> {
    if !prompt.contains('@') {
        return Vec::new();
    }
    let prompt = prompt.to_owned();
    let workspace = Workspace::new(root.to_owned(), None);
    let find = move || {
        let mut found: Vec<PathReference> = Vec::new();
        for path in mentions::find(&prompt, '@').take(MENTION_LIMIT).filter_map(|it| resolve(it, &workspace)) {
            let is_same = |other: &&mut PathReference| other.place.real == path.place.real && other.range == path.range;
            match found.iter_mut().find(is_same) {
                Some(earlier) if !earlier.is_attachable => *earlier = path,
                Some(_) => {}
                None => found.push(path),
            }
        }
        found
    };
    blocking(find).await
}

fn resolve(mention: mentions::Mention<'_>, workspace: &Workspace) -> Option<PathReference> {
    let (path, place) =
        mention.paths().map(|path| (path, workspace.place(path))).find(|(_, place)| place.real.exists())?;
    if !place.real.starts_with(workspace.root()) {
        return None;
    }
    let metadata = place.real.metadata().ok()?;
    let (written, range) = mention.with_lines(path);
    let fits = range.is_some() || metadata.len() <= WHOLE_FILE_BYTES;
    let is_attachable = !mention.is_in_code && metadata.is_file() && fits && is_text(&place.real);
    Some(PathReference { written: format!("@{written}"), place, range, is_folder: metadata.is_dir(), is_attachable })
}

fn is_text(path: &Path) -> bool {
    let mut start = Vec::new();
    File::open(path).and_then(|file| file.take(SNIFFED_BYTES).read_to_end(&mut start)).is_ok() && !start.contains(&0)
}

/// Lists `paths` and the skills that the prompt mentions. A file is left out if `hides` returns true for it.
async fn list(
    prompt: &str,
    paths: &[PathReference],
    workspace: &Workspace,
    home: Option<PathBuf>,
    hides: impl Fn(&Path) -> bool,
) -> Option<String> {
    let mut lines = BTreeSet::new();
    for path in paths.iter().filter(|path| !hides(&path.place.real)) {
        let kind = if path.is_folder { "folder" } else { "file" };
        lines.insert(format!("- {kind}: {:?}", path.place.to_string()));
    }
    let names: Vec<_> = mentions::find(prompt, '/').take(MENTION_LIMIT).filter_map(skill_name).collect();
    if !names.is_empty() {
        for skill in skills::discover(workspace.root(), home).await {
            if names.contains(&&*skill.name) && !hides(&workspace.place(&skill.path).real) {
                lines.insert(format!("- skill {}, with instructions in {:?}", skill.name, workspace.show(&skill.path)));
            }
        }
    }
    (!lines.is_empty()).then(|| format!("{HEADING}\n{}", Vec::from_iter(lines).join("\n")))
}

fn skill_name(mention: mentions::Mention<'_>) -> Option<&str> {
    let word = mention.word();
    Some(word.strip_prefix("skill:").unwrap_or(word)).filter(|name| !name.contains('/'))
}
