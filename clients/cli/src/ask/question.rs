//! Asks the user a run's questions and approvals at the terminal.

use std::io::{self, Write};

use console::Style;
use vantage_protocol::{Answer, Approval, Decision};

use crate::approvals::describe;
use crate::keyboard::Keyboard;
use crate::terminal::print_stderr;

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
            keyboard.ask(&(describe(&approval, Style::new().for_stderr()) + &prompt(&approval)));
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
                if let Some(hint) = &approval.hint {
                    print_stderr(hint);
                }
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
                "" => keyboard.ask(&prompt(approval)),
                "y" | "yes" => break (Decision::Allow, None),
                "a" | "always" => break (Decision::Always, None),
                "c" | "conversation" => break (Decision::Conversation, None),
                "n" | "no" => break (Decision::Deny, None),
                _ => break (Decision::Deny, Some(line)),
            }
        };
        Some((self.open.take()?, Answer { decision, reason }))
    }
}

fn prompt(approval: &Approval) -> String {
    if approval.choices.is_some() {
        return "Your answer, or its number:".into();
    }
    let conversation = if approval.conversation_allows.is_some() { " [c]onversation," } else { "" };
    let always = if approval.rule.is_some() { " [a]lways," } else { "" };
    format!("Allow? [y]es,{conversation}{always} [n]o, or type why not:")
}
