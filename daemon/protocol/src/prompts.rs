//! Prompt history, references and skills.
