//! Finding a file from a few of the letters in its path.

use std::path::Path;

use nucleo_matcher::pattern::{CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};

use crate::{Result, Search, Workspace};

impl Workspace {
    /// Returns the best `search.limit` matches. Among equally good matches, shorter paths come first.
    pub async fn fuzzy_find(&self, query: &str, search: Search) -> Result<Vec<String>> {
        let pattern = Pattern::parse(query, CaseMatching::Smart, Normalization::Smart);
        let root = self.root.clone();
        let limit = search.limit;
        let scorer = move || {
            let pattern = pattern.clone();
            let root = root.clone();
            let mut matcher = Matcher::new(Config::DEFAULT.match_paths());
            let mut letters = Vec::new();
            move |path: &Path| {
                let name = path.strip_prefix(&root).unwrap_or(path).to_string_lossy();
                pattern.score(Utf32Str::new(&name, &mut letters), &mut matcher).into_iter().collect()
            }
        };
        let mut scored = self.walk(Search { limit: usize::MAX - 1, ..search }, scorer).await?.items;
        scored.sort_by_key(|(path, score)| (std::cmp::Reverse(*score), path.len()));
        Ok(scored.into_iter().take(limit).map(|(path, _)| path).collect())
    }
}
