//! What the user has done lately. LSP reports neither keys nor the editor's mode, so only their effects are known.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};

#[derive(Default)]
pub struct User(Mutex<Times>);

#[derive(Default)]
struct Times {
    typed: Option<Instant>,
    active: Option<Instant>,
    command: Option<Instant>,
}

impl User {
    pub fn note_typing(&self) {
        self.0.lock().typed = Some(Instant::now());
        self.note_activity();
    }

    /// The user has opened, saved or closed a file, or has asked for a hover or for code actions.
    pub fn note_activity(&self) {
        self.0.lock().active = Some(Instant::now());
    }

    pub fn note_command(&self) {
        self.0.lock().command = Some(Instant::now());
    }

    pub fn is_idle_since(&self, start: Instant) -> bool {
        self.0.lock().active.is_none_or(|active| active <= start)
    }

    pub fn is_idle_since_last_command(&self) -> bool {
        let command = self.0.lock().command;
        command.is_some_and(|command| self.is_idle_since(command))
    }

    /// Waits until the user has not typed for the length of `pause`.
    pub async fn until_pause(&self, pause: Duration) {
        let pause_ends = || self.0.lock().typed.map(|typed| typed + pause);
        while let Some(end) = pause_ends().filter(|end| *end > Instant::now()) {
            sleep_until(end).await;
        }
    }
}
