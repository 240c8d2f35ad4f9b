//! The binary on a real pseudo-terminal, and the screen that it leaves.

use std::ffi::OsStr;

use pty_process::{Pty, Size};
use rustix::termios::{LocalModes, tcgetattr};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Child;
use tokio::time::{Instant, timeout_at};

use super::{PATIENCE, Sandbox};

const SCROLLBACK_ROWS: usize = 10_000;
const BEGIN_UPDATE: &[u8] = b"\x1b[?2026h";
const END_UPDATE: &[u8] = b"\x1b[?2026l";

pub struct Terminal {
    pty: Pty,
    parser: vt100::Parser,
    /// Everything that the program has written.
    pub output: Vec<u8>,
}

impl Terminal {
    /// The terminal has 40 columns and 40 rows.
    pub fn run(sandbox: &Sandbox, arguments: &[&str]) -> (Self, Child) {
        Self::run_with(sandbox, arguments, (40, 40), &[])
    }

    pub fn run_with(sandbox: &Sandbox, arguments: &[&str], size: (u16, u16), more: &[(&str, &str)]) -> (Self, Child) {
        Self::run_program(sandbox, sandbox.binary.as_os_str(), arguments, size, more)
    }

    pub fn run_program(
        sandbox: &Sandbox,
        program: &OsStr,
        arguments: &[&str],
        size: (u16, u16),
        more: &[(&str, &str)],
    ) -> (Self, Child) {
        let (columns, rows) = size;
        let (pty, pts) = pty_process::open().unwrap();
        pty.resize(Size::new(rows, columns)).unwrap();
        let usual = sandbox.command(&sandbox.binary);
        let variables = usual.as_std().get_envs().filter_map(|(name, value)| Some((name, value?)));
        let variables = variables.chain(more.iter().map(|(name, value)| (OsStr::new(name), OsStr::new(value))));
        let command = pty_process::Command::new(program).args(arguments).current_dir(&sandbox.project);
        let child = command.env_clear().env("TERM", "xterm").envs(variables).kill_on_drop(true).spawn(pts).unwrap();
        (Self { pty, parser: vt100::Parser::new(rows, columns, SCROLLBACK_ROWS), output: Vec::new() }, child)
    }

    pub async fn send(&mut self, keys: &str) {
        self.pty.write_all(keys.as_bytes()).await.unwrap();
    }

    pub fn resize(&mut self, columns: u16, rows: u16) {
        self.parser.screen_mut().set_size(rows, columns);
        self.pty.resize(Size::new(rows, columns)).unwrap();
    }

    pub fn screen(&self) -> &vt100::Screen {
        self.parser.screen()
    }

    /// The scrollback and the screen. Rows that the terminal has wrapped are joined, as they are in a copy.
    pub fn all_text(&self) -> String {
        let mut screen = self.screen().clone();
        screen.set_scrollback(SCROLLBACK_ROWS);
        let mut text = String::new();
        for offset in (1..=screen.scrollback()).rev() {
            screen.set_scrollback(offset);
            text.extend(screen.rows(0, screen.size().1).next());
            text.extend((!screen.row_wrapped(0)).then_some('\n'));
        }
        text + &self.screen().contents()
    }

    /// Whether the terminal is as a shell expects it.
    pub fn is_restored(&self) -> bool {
        let is_cooked = tcgetattr(&self.pty).unwrap().local_modes.contains(LocalModes::ECHO | LocalModes::ICANON);
        is_cooked && !self.screen().hide_cursor() && !self.screen().bracketed_paste()
    }

    /// The screen, once it shows `text`.
    pub async fn until(&mut self, text: &str) -> String {
        self.until_screen(text, |screen| screen.contains(text)).await
    }

    pub async fn until_gone(&mut self, text: &str) -> String {
        self.until_screen(&format!("screen without {text}"), |screen| !screen.contains(text)).await
    }

    pub async fn until_screen(&mut self, what: &str, condition: impl Fn(&str) -> bool) -> String {
        let deadline = Instant::now() + PATIENCE;
        while self.is_updating() || !condition(&self.screen().contents()) {
            let has_read = timeout_at(deadline, self.read()).await.unwrap_or(false);
            assert!(has_read, "no {what} on:\n{}", self.screen().contents());
        }
        self.screen().contents()
    }

    /// Reads until the program has closed the terminal.
    pub async fn until_closed(&mut self) {
        while super::within("the terminal to close", self.read()).await {}
    }

    async fn read(&mut self) -> bool {
        let mut bytes = [0; 4096];
        let count = self.pty.read(&mut bytes).await.unwrap_or(0);
        self.parser.process(&bytes[..count]);
        self.output.extend(&bytes[..count]);
        count > 0
    }

    /// A real terminal shows nothing of a synchronised update until it ends.
    fn is_updating(&self) -> bool {
        let mut marks = self.output.windows(BEGIN_UPDATE.len()).rev();
        marks.find(|mark| [BEGIN_UPDATE, END_UPDATE].contains(mark)) == Some(BEGIN_UPDATE)
    }
}
