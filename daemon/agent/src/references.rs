//! The `@path` and `/skill` references in a prompt. They are resolved to names; no file's text is ever added.

use std::path::{Path, PathBuf};

use vantage_protocol::Block;
use vantage_workspace::Workspace;

use crate::{Surroundings, skills};

const HEADING: &str = "References in this prompt (names only; read one if you need its text):";
/// What may stand before and after a reference in a sentence.
const OPENERS: &str = "([{\"'`";
const CLOSERS: &str = ".,;:!?)]}\"'`";
/// Each costs some looks at the disk, and a pasted log can hold any number.
const MENTION_LIMIT: usize = 200;
const PATH_BYTES: usize = 1024;
const WORDS_IN_A_PATH: usize = 8;

/// What the model is told about the prompt's references, if it has any.
pub(crate) async fn describe(prompt: &str, around: &Surroundings) -> Option<Block> {
    if as_typed(prompt) != prompt {
        return None;
    }
    let home = around.env.get("HOME").map(PathBuf::from);
    let text = list(prompt, &around.workspace, home, |real| around.gate.hides(real)).await?;
    Some(Block::Context { label: None, text })
}

/// The prompt with its references listed below it, for a client that sends it somewhere else.
pub async fn expand(prompt: String, root: PathBuf) -> String {
    match list(&prompt, &Workspace::new(root, None), std::env::home_dir(), |_| false).await {
        Some(list) => format!("{}\n\n{list}", as_typed(&prompt)),
        None => prompt,
    }
}

/// Undoes `expand`.
pub fn as_typed(prompt: &str) -> &str {
    let is_list = |rest: &str| rest.lines().all(|line| line.starts_with("- "));
    let parts = prompt.rsplit_once(&format!("\n\n{HEADING}\n"));
    parts.filter(|(_, rest)| is_list(rest)).map_or(prompt, |(typed, _)| typed)
}

async fn list(
    prompt: &str,
    workspace: &Workspace,
    home: Option<PathBuf>,
    hides: impl Fn(&Path) -> bool,
) -> Option<String> {
    let mut lines = Vec::new();
    for mention in mentions(prompt, '@') {
        let place = spellings(mention).map(|path| workspace.place(path)).find(|place| place.real.exists());
        if let Some(place) = place.filter(|place| place.real.starts_with(workspace.root()) && !hides(&place.real)) {
            let kind = if place.real.is_dir() { "folder" } else { "file" };
            lines.push(format!("- {kind}: {:?}", place.to_string()));
        }
    }
    let names: Vec<_> = mentions(prompt, '/').filter_map(skill_name).collect();
    if !names.is_empty() {
        for skill in skills::discover(workspace.root(), home).await {
            if names.contains(&&*skill.name) && !hides(&workspace.place(&skill.path).real) {
                lines.push(format!("- skill {}, with instructions in {:?}", skill.name, workspace.show(&skill.path)));
            }
        }
    }
    lines.sort();
    lines.dedup();
    (!lines.is_empty()).then(|| format!("{HEADING}\n{}", lines.join("\n")))
}

/// What follows each `sign` that starts a word, up to the end of its line.
fn mentions(prompt: &str, sign: char) -> impl Iterator<Item = &str> {
    let starts_word =
        |at: &usize| prompt[..*at].chars().next_back().is_none_or(|c| c.is_whitespace() || OPENERS.contains(c));
    let signs = prompt.match_indices(sign).map(|(at, _)| at).filter(starts_word);
    let rests = signs.filter_map(|at| prompt[at + 1..prompt.floor_char_boundary(at + PATH_BYTES)].lines().next());
    rests.filter(|rest| !rest.starts_with(char::is_whitespace)).take(MENTION_LIMIT)
}

/// The paths that a mention may mean, longest first: nothing marks where one with spaces in it ends.
fn spellings(mention: &str) -> impl Iterator<Item = &str> {
    let ends = mention.match_indices(char::is_whitespace).map(|(at, _)| at).chain([mention.len()]);
    let ends: Vec<_> = ends.take(WORDS_IN_A_PATH).collect();
    let unpunctuated = ends.into_iter().rev().flat_map(|end| {
        std::iter::successors(Some(&mention[..end]), |path| path.strip_suffix(|c| CLOSERS.contains(c))).take(4)
    });
    unpunctuated.filter(|path| !path.trim_matches('.').is_empty())
}

fn skill_name(mention: &str) -> Option<&str> {
    let word = mention.split_whitespace().next()?.trim_end_matches(|c| CLOSERS.contains(c));
    Some(word.strip_prefix("skill:").unwrap_or(word)).filter(|name| !name.contains('/'))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn each_spelling_of_a_mention_follows_a_sign_in_the_prompt(prompt in "[@/a.() 漢\n]{0,40}") {
            for path in mentions(&prompt, '@').flat_map(spellings) {
                let mention = format!("@{path}");
                prop_assert!(prompt.contains(&mention) && !path.contains('\n'));
            }
        }
    }
}
