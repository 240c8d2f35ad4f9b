//! The binary on a real pseudo-terminal of 40 columns, and the screen that it leaves.

use pty_process::{Pty, Size};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Child;

use super::{BINARY, Sandbox, within};

pub struct Terminal {
    pty: Pty,
    screen: vt100::Parser,
}

impl Terminal {
    pub fn run(sandbox: &Sandbox, arguments: &[&str]) -> (Self, Child) {
        let (pty, pts) = pty_process::open().unwrap();
        pty.resize(Size::new(40, 40)).unwrap();
        let usual = sandbox.command(BINARY);
        let variables = usual.as_std().get_envs().filter_map(|(name, value)| Some((name, value?)));
        let command = pty_process::Command::new(BINARY).args(arguments).current_dir(&sandbox.project);
        let child = command.env_clear().envs(variables).env("TERM", "xterm").kill_on_drop(true).spawn(pts).unwrap();
        (Self { pty, screen: vt100::Parser::new(40, 40, 0) }, child)
    }

    pub async fn send(&mut self, keys: &str) {
        self.pty.write_all(keys.as_bytes()).await.unwrap();
    }

    /// The screen, once it shows `text`.
    pub async fn until(&mut self, text: &str) -> String {
        let mut bytes = [0; 4096];
        while !self.screen.screen().contents().contains(text) {
            let count = within(text, self.pty.read(&mut bytes)).await.unwrap_or(0);
            assert!(count > 0, "no {text:?} on:\n{}", self.screen.screen().contents());
            self.screen.process(&bytes[..count]);
        }
        self.screen.screen().contents()
    }
}
