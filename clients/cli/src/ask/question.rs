//! Asks the user a run's questions and approvals at the terminal.

use std::io::{self, Write};

use console::Style;
use vantage_protocol::{Answer, Approval, Decision};

use crate::approvals::describe;
use crate::keyboard::Keyboard;
use crate::terminal::print_stderr;

const CHOICES: &str = "Allow? [y]es, [a]lways, [n]o, or type why not:";

pub struct Questions {
    keyboard: Option<Keyboard>,
    open: Option<Approval>,
}

impl Questions {
    pub fn new() -> Self {
        Self { keyboard: Keyboard::open(), open: None }
    }

    pub fn ask(&mut self, approval: Approval) {
        if let Some(keyboard) = &mut self.keyboard {
            let prompt = if approval.choices.is_some() { "Your answer, or its number:" } else { CHOICES };
            keyboard.ask(&format!("{}{prompt}", describe(&approval, Style::new().for_stderr())));
        }
        self.open = Some(approval);
    }

    /// Drops the open question, because another client has answered it or the run is over.
    pub fn withdraw(&mut self) {
        if self.open.take().is_some() && self.keyboard.is_some() {
            let _ = writeln!(io::stderr());
        }
    }

    /// Waits until there is a question and the user has answered it. With no terminal, the answer is no.
    pub async fn answered(&mut self) -> Option<(Approval, Answer)> {
        let approval = self.open.as_ref()?;
        let (decision, reason) = loop {
            let Some(keyboard) = &mut self.keyboard else {
                print_stderr(&format!(
                    "Declined `{}`: {}, and there is no terminal to ask at.",
                    approval.title, approval.reason
                ));
                break (Decision::Deny, Some("it needs their approval, and they cannot be asked now.".into()));
            };
            let Some(line) = keyboard.line().await else { break (Decision::Deny, None) };
            if let Some(choices) = &approval.choices {
                let chosen = line.trim().parse().ok().and_then(|number: usize| choices.get(number.checked_sub(1)?));
                break (
                    if line.trim().is_empty() { Decision::Deny } else { Decision::Allow },
                    Some(chosen.unwrap_or(&line).clone()),
                );
            }
            match &*line.trim().to_lowercase() {
                "" => keyboard.ask(CHOICES),
                "y" | "yes" => break (Decision::Allow, None),
                "a" | "always" => break (Decision::Always, None),
                "n" | "no" => break (Decision::Deny, None),
                _ => break (Decision::Deny, Some(line)),
            }
        };
        Some((self.open.take()?, Answer { decision, reason }))
    }
}
