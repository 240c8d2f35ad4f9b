//! Asks the user a run's questions and approvals at the terminal.

use std::io::{self, Write};

use console::Style;
use vantage_protocol::{Answer, Approval, ApprovalId, Decision};

use crate::approvals::{self, describe};
use crate::client::Client;
use crate::keyboard::Keyboard;
use crate::terminal::print_stderr;

pub enum Input {
    /// The daemon decides what the line means.
    Typed(String),
    /// The user cannot be asked, or has ended their input. This is the denial to send.
    Missing(Answer),
}

impl Input {
    /// A failure means that another client has answered first.
    pub async fn send(self, client: &Client, approval: &Approval) {
        let _ = match self {
            Self::Typed(text) => approvals::reply(client, approval, text).await,
            Self::Missing(denial) => approvals::answer(client, approval, denial).await,
        };
    }
}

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

    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    pub fn open_id(&self) -> Option<&ApprovalId> {
        self.open.as_ref().map(|approval| &approval.id)
    }

    /// Asks something that is no approval. Returns `None` if there is no terminal.
    pub async fn read_line(&mut self, question: &str) -> Option<String> {
        let keyboard = self.keyboard.as_mut()?;
        keyboard.ask(question);
        keyboard.line().await
    }

    /// Drops the open question, because another client has answered it or the run is over.
    pub fn withdraw(&mut self) {
        if self.open.take().is_some() && self.keyboard.is_some() {
            let _ = writeln!(io::stderr());
        }
    }

    /// Waits until there is a question and the user has answered it. With no terminal, the answer is no.
    pub async fn answered(&mut self) -> Option<(Approval, Input)> {
        let approval = self.open.as_ref()?;
        let denial =
            |reason: Option<&str>| Input::Missing(Answer { decision: Decision::Deny, reason: reason.map(Into::into) });
        let input = loop {
            let Some(keyboard) = &mut self.keyboard else {
                print_stderr(&format!(
                    "Declined `{}`: {}, and there is no terminal to ask at.",
                    approval.title, approval.reason
                ));
                if let Some(hint) = &approval.hint {
                    print_stderr(hint);
                }
                break denial(Some("it needs their approval, and they cannot be asked now."));
            };
            match keyboard.line().await {
                None => break denial(None),
                Some(line) if line.trim().is_empty() && approval.choices.is_none() => keyboard.ask(&prompt(approval)),
                Some(line) => break Input::Typed(line),
            }
        };
        Some((self.open.take()?, input))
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
