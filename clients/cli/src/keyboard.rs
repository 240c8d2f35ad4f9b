//! Reads lines that the user types at the terminal, even when standard input is a pipe.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Write};

use rustix::termios::{QueueSelector, tcflush};
use tokio::sync::mpsc;

pub struct Keyboard {
    terminal: File,
    /// The typed lines. The thread that reads them starts with the first question.
    lines: Option<mpsc::Receiver<String>>,
}

impl Keyboard {
    /// Returns `None` if there is no terminal to show a question on.
    pub fn open() -> Option<Self> {
        let terminal = File::open("/dev/tty").ok().filter(|_| io::stderr().is_terminal())?;
        Some(Self { terminal, lines: None })
    }

    /// Shows a question, and discards anything that was typed before it.
    pub fn ask(&mut self, question: &str) {
        let _ = tcflush(&self.terminal, QueueSelector::IFlush);
        let lines = self.lines.get_or_insert_with(|| {
            let (sender, lines) = mpsc::channel(16);
            if let Ok(terminal) = self.terminal.try_clone() {
                std::thread::spawn(move || {
                    BufReader::new(terminal)
                        .lines()
                        .map_while(Result::ok)
                        .try_for_each(|line| sender.blocking_send(line))
                });
            }
            lines
        });
        while lines.try_recv().is_ok() {}
        let _ = write!(io::stderr(), "{question} ");
    }

    /// Returns `None` at the end of input.
    pub async fn line(&mut self) -> Option<String> {
        self.lines.as_mut()?.recv().await
    }
}
