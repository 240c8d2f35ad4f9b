//! Searches the files on either side of a diff.

use std::collections::HashSet;

use grep_matcher::Matcher;
use grep_regex::RegexMatcherBuilder;
use vantage_protocol::{Problem, Side};

use super::diff::{PATHS_PER_RUN, comparison_error, trees};
use super::{Diff, Git};
use crate::Error;

const PRIVATE_KEY: &str = "PRIVATE KEY( BLOCK)?-----|Private-Lines:";
/// A search stops after this many bytes of matching lines.
const OUTPUT_LIMIT: u64 = 16 << 20;

#[derive(Clone, Copy)]
pub enum Pattern<'a> {
    Exact(&'a str),
    Regex(&'a str),
    /// Any of these names, as a whole word. A name has only letters, digits and `_`.
    Names(&'a [&'a str]),
}

/// A line that matches.
pub struct SearchHit {
    pub path: String,
    pub line: usize,
    pub text: String,
}

impl Diff {
    /// Finds the matching lines in all files of one side, or in those under the path `under`.
    pub async fn search(&self, pattern: Pattern<'_>, side: Side, under: Option<&str>) -> crate::Result<Vec<SearchHit>> {
        let (version, prefix) = match self.tree(side) {
            Some(tree) => (tree, format!("{tree}:")),
            None => ("--untracked", String::new()),
        };
        let (syntax, text) = match pattern {
            Pattern::Exact(text) => ("-F", text.to_owned()),
            Pattern::Regex(text) => ("-P", text.to_owned()),
            Pattern::Names(names) => ("-wP", names.join("|")),
        };
        let grep = async |syntax: &str| {
            let options = ["grep", "-zIn", syntax, "--no-color", "--no-column", "--no-recurse-submodules"];
            let arguments = [&options[..], &["-e", &text, version, "--"], under.as_slice()].concat();
            Git::new(self.root()).search_up_to(OUTPUT_LIMIT, arguments).await
        };
        let output = match grep(syntax).await {
            // Git can be built without Perl's regular expressions.
            Err(Error::Git(cause)) if cause.contains("USE_LIBPCRE") => grep(&syntax.replace('P', "E")).await?,
            output => output?,
        };
        let mut hits = crate::blocking(move || parse_hits(&String::from_utf8_lossy(&output), &prefix)).await;
        if side == Side::Right && !self.unsaved.is_empty() {
            hits.retain(|hit| !self.unsaved.contains_key(&hit.path));
            hits.extend(self.search_unsaved(pattern, &text, under)?);
        }
        Ok(hits)
    }

    /// The files among `paths` that mention the marker of a private key on this side.
    pub async fn paths_with_key_markers(&self, side: Side, paths: &[&str]) -> Result<HashSet<String>, Problem> {
        let (version, prefix) = match self.tree(side) {
            Some(tree) => (vec![tree], format!("{tree}:")),
            None => (vec!["--untracked", "--no-exclude-standard"], String::new()),
        };
        let grep = ["grep", "-lzE", "--no-color", "--no-recurse-submodules", "-e", PRIVATE_KEY];
        let mut found = HashSet::new();
        for paths in paths.chunks(PATHS_PER_RUN) {
            let output = Git::new(self.root()).search([&grep[..], &version, &["--"], paths].concat()).await;
            let output = output.map_err(comparison_error)?;
            let names = String::from_utf8_lossy(&output);
            found.extend(names.split_terminator('\0').filter_map(|name| name.strip_prefix(&prefix)).map(String::from));
        }
        let has_marker = |path: &&&str| self.unsaved.get(**path).is_some_and(|text| text.contains("PRIVATE KEY"));
        found.extend(paths.iter().filter(has_marker).map(|path| (*path).to_owned()));
        Ok(found)
    }

    /// The hash of one side. The working tree has none.
    fn tree(&self, side: Side) -> Option<&str> {
        trees(&self.comparison).get(usize::from(side == Side::Right)).copied()
    }

    fn search_unsaved(&self, pattern: Pattern<'_>, text: &str, under: Option<&str>) -> crate::Result<Vec<SearchHit>> {
        let mut builder = RegexMatcherBuilder::new();
        builder.fixed_strings(matches!(pattern, Pattern::Exact(_))).word(matches!(pattern, Pattern::Names(_)));
        let matcher = builder.build(text).map_err(|error| Error::Git(error.to_string()))?;
        let mut hits = Vec::new();
        for (path, content) in &self.unsaved {
            if under.is_none_or(|under| std::path::Path::new(path).starts_with(under)) {
                let lines =
                    content.lines().zip(1..).filter(|(text, _)| matcher.is_match(text.as_bytes()).unwrap_or(false));
                hits.extend(lines.map(|(text, line)| SearchHit { path: path.clone(), line, text: text.into() }));
            }
        }
        Ok(hits)
    }
}

/// Parses the output of `git grep -z`, in which a path may have a line break. Each path starts with `prefix`.
fn parse_hits(mut output: &str, prefix: &str) -> Vec<SearchHit> {
    let next_hit = || {
        let (path, rest) = output.split_once('\0')?;
        let (line, rest) = rest.split_once('\0')?;
        let (text, rest) = rest.split_once('\n')?;
        output = rest;
        Some(SearchHit { path: path.strip_prefix(prefix)?.into(), line: line.parse().ok()?, text: text.into() })
    };
    std::iter::from_fn(next_hit).collect()
}
