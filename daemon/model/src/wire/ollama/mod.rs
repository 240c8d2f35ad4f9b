//! Ollama's own `/api/chat`.

pub mod request;
pub mod stream;
