//! The parts that `grep`, `find` and `ls` share: which files they may see, and how they format a list of results.

use std::fmt::Write;

use vantage_agent::ToolContext;
use vantage_workspace::{Place, Search};

const MAX_ITEMS: usize = 2000;

/// Returns a search that leaves out the files that the run may not read.
pub fn search(context: &ToolContext, under: Place, glob: Option<String>, limit: usize) -> Search {
    let run_context = context.run_context.clone();
    let glob = glob.filter(|glob| !glob.is_empty());
    Search { under, glob, permitted: Box::new(move |path| !run_context.gate.hides(path)), limit }
}

/// Returns the number of results that a call asked for, or `default` if it did not ask.
pub fn item_limit(asked: Option<usize>, default: usize) -> usize {
    asked.filter(|limit| *limit > 0).unwrap_or(default).min(MAX_ITEMS)
}

/// A list of results, with notes on what it leaves out.
pub struct Listing<'a> {
    /// Whether more results exist than the given lines.
    pub more: bool,
    /// How many files the policy hid.
    pub withheld: usize,
    pub when_empty: &'a str,
    /// Tells the model how to get the results that were cut.
    pub when_cut: &'a str,
}

impl Listing<'_> {
    pub fn render(&self, lines: impl Iterator<Item = String>, bytes: usize) -> String {
        let mut text = String::new();
        let mut count = 0;
        let mut lines = lines.peekable();
        while let Some(line) = lines.next_if(|line| text.len() + line.len() < bytes) {
            let _ = writeln!(text, "{line}");
            count += 1;
        }
        if self.more || lines.peek().is_some() {
            let _ = writeln!(text, "[Cut after the first {count}. {}]", self.when_cut);
        } else if count == 0 {
            let _ = writeln!(text, "{}", self.when_empty);
        }
        if self.withheld > 0 {
            let _ = writeln!(text, "[{} secret or denied file(s) left out.]", self.withheld);
        }
        text
    }
}
