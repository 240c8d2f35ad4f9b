//! The `@path` and `/skill` references in a prompt.

use vantage_protocol::Block;

use crate::Surroundings;

/// What the model is told about the prompt's references, if it has any.
pub(crate) async fn describe(_prompt: &str, _around: &Surroundings) -> Option<Block> {
    None
}
