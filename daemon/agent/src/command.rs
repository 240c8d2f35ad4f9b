//! Commands are data: each says how to prompt the model, with which tools and in which session.

use vantage_protocol::SessionKind;

pub struct Command {
    pub name: &'static str,
    /// Commands that share a session share this too, so that the provider's cache serves them all.
    pub system: &'static str,
    /// Goes to the model with each prompt, unseen in the transcript.
    pub instructions: Option<&'static str>,
    /// Stands in for an empty prompt. Without it, an empty prompt is refused.
    pub default_prompt: Option<&'static str>,
    /// No other tool is offered or run.
    pub tools: &'static [&'static str],
    /// Where it runs when the client names no session.
    pub session: SessionKind,
}

pub const CHAT: Command = Command {
    name: "chat",
    system: include_str!("../prompts/chat.md"),
    instructions: None,
    default_prompt: None,
    tools: &["read", "grep", "find", "ls"],
    session: SessionKind::Chat,
};
