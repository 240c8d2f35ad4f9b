//! The review and learning commands. Each is a definition for the one run loop; their prompts are in `prompts/`.

use vantage_agent::Command;
use vantage_protocol::SessionKind;

const QUESTION: Command = Command {
    name: "question",
    system: include_str!("../prompts/buddy.md"),
    instructions: None,
    default_prompt: None,
    tools: &["read", "grep", "find", "ls"],
    session: SessionKind::Buddy,
};

const EXPLAIN: Command = Command {
    name: "explain",
    instructions: Some(include_str!("../prompts/explain.md")),
    default_prompt: Some("Explain this code."),
    ..QUESTION
};

pub fn commands() -> Vec<Command> {
    vec![EXPLAIN, QUESTION]
}
