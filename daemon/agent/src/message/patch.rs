//! Applies the policy on files to git patches, since a patch contains the text of files.

use std::borrow::Cow;
use std::path::PathBuf;

use vantage_protocol::{ErrorCode, Problem};
use vantage_workspace::git;

use super::patch_section::{Section, paths_in_first_line, split_prefix};
use crate::RunContext;

pub async fn uncommitted(run_context: &RunContext) -> Result<String, Problem> {
    git::repository_root(&run_context.workspace)
        .map_err(|_| ErrorCode::InvalidRequest.because("There is no diff to attach: the workspace is not in git."))?;
    let patch = git::uncommitted_patch(&run_context.workspace).await?;
    Ok(if patch.is_empty() { "No changes.".into() } else { patch })
}

/// Removes the sections of patches that change files which the model may not see. All other text is kept.
pub struct PatchFilter<'a> {
    /// The names of the files whose sections were removed.
    pub withheld: Vec<String>,
    /// The files whose sections were kept.
    pub shown: Vec<PathBuf>,
    run_context: &'a RunContext,
    hidden_section: Option<Section>,
    /// The path in the previous line, if that line could start a patch that git did not write.
    old_path: Option<String>,
}

enum Line {
    Kept,
    /// The line starts the section of this hidden file.
    FirstHidden(String),
    Hidden,
}

impl<'a> PatchFilter<'a> {
    pub fn new(run_context: &'a RunContext) -> Self {
        Self { withheld: Vec::new(), shown: Vec::new(), run_context, hidden_section: None, old_path: None }
    }

    /// Puts a note in place of each hidden section. A section may continue from the text of the previous call.
    pub fn remove_hidden<'t>(&mut self, text: &'t str) -> Cow<'t, str> {
        if !self.may_have_patch(text) {
            return text.into();
        }
        let mut kept = String::with_capacity(text.len());
        for line in text.split_inclusive('\n') {
            match self.classify(line) {
                Line::Kept => kept.push_str(line),
                Line::FirstHidden(path) => kept += &format!("[The changes to {path} are withheld.]\n"),
                Line::Hidden => {}
            }
        }
        kept.into()
    }

    /// Replaces each hidden line, so that the other lines keep their numbers. Returns `None` if no line is hidden.
    pub fn blank_hidden(&mut self, text: &str) -> Option<String> {
        if !self.may_have_patch(text) {
            return None;
        }
        let blank = |line| if matches!(self.classify(line), Line::Kept) { line } else { "[withheld]\n" };
        let kept: String = text.split_inclusive('\n').map(blank).collect();
        (!self.withheld.is_empty()).then_some(kept)
    }

    fn may_have_patch(&self, text: &str) -> bool {
        self.hidden_section.is_some() || text.contains("diff --") || text.contains("+++ ")
    }

    fn classify(&mut self, line: &str) -> Line {
        let plain = without_colour(line.trim_end_matches(['\r', '\n']));
        if self.hidden_section.as_mut().is_some_and(|section| section.continues_with(&plain)) {
            return Line::Hidden;
        }
        self.hidden_section = None;
        let (prefix, text) = split_prefix(&plain);
        let path_after = |mark| text.strip_prefix(mark).and_then(|rest| rest.split('\t').next());
        let old_path = std::mem::replace(&mut self.old_path, path_after("--- ").map(Into::into));
        let paths: Vec<_> = match (paths_in_first_line(text), old_path, path_after("+++ ")) {
            (Some(paths), ..) => candidates(paths.trim_end()).collect(),
            (None, Some(old), Some(new)) => candidates(&old).chain(candidates(new)).collect(),
            _ => return Line::Kept,
        };
        let places: Vec<_> = paths.iter().map(|path| self.run_context.workspace.place(path).real).collect();
        let Some(index) = places.iter().position(|real| self.run_context.gate.hides(real)) else {
            self.shown.extend(places.into_iter().filter(|real| real.is_file()).take(1));
            return Line::Kept;
        };
        if !self.withheld.contains(&paths[index]) {
            self.withheld.push(paths[index].clone());
        }
        self.hidden_section = Some(Section::new(prefix));
        Line::FirstHidden(paths[index].clone())
    }
}

/// Returns every path that a diff header could name. Git does not quote spaces, and its path prefixes are configurable.
fn candidates(paths: &str) -> impl Iterator<Item = String> {
    let halves = paths.match_indices(' ').take(16).flat_map(|(at, _)| [&paths[..at], &paths[at + 1..]]);
    halves.chain([paths]).map(unquote).flat_map(|path| {
        let bare = path.split_once('/').filter(|(prefix, _)| prefix.len() == 1).map(|(_, rest)| rest.to_owned());
        bare.into_iter().chain([path])
    })
}

/// Decodes a quoted path. Git quotes a name that is not ASCII, and writes its bytes in octal.
fn unquote(path: &str) -> String {
    let mut parts = path.trim_matches('"').split('\\');
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        let byte = part.get(..3).and_then(|digits| u8::from_str_radix(digits, 8).ok());
        bytes.extend(byte.iter().chain(&part.as_bytes()[if byte.is_some() { 3 } else { 0 }..]));
    }
    String::from_utf8_lossy(&bytes).into()
}

fn without_colour(line: &str) -> Cow<'_, str> {
    if !line.contains('\x1b') {
        return line.into();
    }
    let mut parts = line.split("\x1b[");
    let first = parts.next();
    first.into_iter().chain(parts.map(|part| part.split_once('m').map_or(part, |(_, rest)| rest))).collect()
}
