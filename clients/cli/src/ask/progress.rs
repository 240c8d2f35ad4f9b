//! Shows what the run is doing on stderr, if stderr is a terminal.

use std::io::{self, IsTerminal};
use std::time::Duration;

use console::{Term, style};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use vantage_protocol::{PreparingCall, ToolResult, ToolStatus};

use crate::terminal::{counted, one_line, print_stderr};

/// How many lines of a failed command's output are shown, and how many characters of each.
const OUTPUT_LINES: usize = 12;
const OUTPUT_WIDTH: usize = 300;

pub struct Progress {
    is_terminal: bool,
    /// Clears its line when dropped.
    spinner: Option<ProgressBar>,
}

impl Progress {
    pub fn new() -> Self {
        Self { is_terminal: io::stderr().is_terminal(), spinner: None }
    }

    pub fn hidden() -> Self {
        Self { is_terminal: false, spinner: None }
    }

    pub fn waiting(&mut self, what: &str) {
        if self.is_terminal {
            self.spinner.get_or_insert_with(spinner).set_message(one_line(what));
        }
    }

    pub fn hide(&mut self) {
        if let Some(spinner) = self.spinner.take() {
            spinner.finish_and_clear();
        }
    }

    pub fn note(&mut self, line: &str) {
        self.hide();
        if self.is_terminal {
            let _ = Term::stderr().write_line(&style(one_line(line)).for_stderr().dim().to_string());
        }
    }

    pub fn preparing(&mut self, PreparingCall { title, lines, .. }: &PreparingCall) {
        self.waiting(&if *lines > 1 { format!("{title} · {lines} lines") } else { title.clone() });
    }

    pub fn tool(&mut self, ToolResult { name, title, status, text, changes, .. }: &ToolResult) {
        let counts = changes.as_ref().and_then(|changes| changes.lines).map(|lines| format!(" {lines}"));
        match (status, text.strip_prefix(ToolResult::HOOK_REFUSAL)) {
            // A script's log needs this line too, so stderr need not be a terminal.
            (ToolStatus::Denied, Some(reason)) => {
                print_stderr(&format!("A hook refused `{}`: {reason}", one_line(title)));
            }
            (ToolStatus::Ok, _) => self.note(&format!("✓ {title}{}", counts.unwrap_or_default())),
            _ => {
                let (cause, output) = text.split_once('\n').unwrap_or((text, ""));
                self.note(&format!("✗ {title}: {cause}"));
                if name == "bash" || cause.contains("exit code") {
                    self.end_of_output(output);
                }
            }
        }
    }

    /// A command's error is usually at the end of its output.
    fn end_of_output(&mut self, output: &str) {
        let lines: Vec<_> = output.trim_end().lines().collect();
        let (earlier, last) = lines.split_at(lines.len().saturating_sub(OUTPUT_LINES));
        if !earlier.is_empty() {
            self.note(&format!("  │ … {}", counted(earlier.len(), "earlier line")));
        }
        for line in last {
            self.note(&format!("  │ {}", console::truncate_str(&console::strip_ansi_codes(line), OUTPUT_WIDTH, "…")));
        }
    }
}

fn spinner() -> ProgressBar {
    let style =
        ProgressStyle::with_template("{spinner} {wide_msg:.dim}").unwrap_or_else(|_| ProgressStyle::default_spinner());
    let spinner = ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear);
    spinner.enable_steady_tick(Duration::from_millis(100));
    spinner
}
