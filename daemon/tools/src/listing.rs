//! What `grep`, `find` and `ls` share: the files that they may see, and a result of lines that says what it left out.

use std::fmt::Write;

use vantage_agent::Scope;
use vantage_workspace::{Place, Search};

pub fn search(scope: &Scope, under: Place, glob: Option<String>, limit: usize) -> Search {
    let around = scope.around.clone();
    let glob = glob.filter(|glob| !glob.is_empty());
    Search { under, glob, permitted: Box::new(move |path| !around.gate.hides(path)), limit }
}

pub struct Listing<'a> {
    /// The lines are not all there are.
    pub more: bool,
    /// How many files the policy hid.
    pub withheld: usize,
    pub when_empty: &'a str,
    /// How to get what was cut.
    pub when_cut: &'a str,
}

impl Listing<'_> {
    pub fn render(&self, lines: impl Iterator<Item = String>, bytes: usize) -> String {
        let (mut text, mut count, mut lines) = (String::new(), 0, lines.peekable());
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
