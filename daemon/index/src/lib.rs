//! The code index: symbols and ranked search, with no model. This crate knows nothing about permissions.
//!
//! `syntax` and `terms` analyse a text, and `document` puts the results together. `corpus` holds the documents of one
//! workspace, and `live` keeps them current. `indexes` loads and unloads workspaces. A `Reader` answers the questions.

mod caches;
mod corpus;
mod document;
mod files;
mod indexes;
mod live;
mod map;
mod outline;
mod postings;
mod reader;
mod related;
mod role;
mod search;
mod source;
mod symbols;
mod syntax;
mod terms;
#[cfg(test)]
mod tests;

pub use indexes::{CodeIndex, Indexes};
pub use live::Exclusion;
pub use map::{MappedFile, ProjectMap};
pub use outline::outline;
pub use reader::{Reader, listing};
pub use related::{Excerpt, Selection};
pub use role::{Role, module_path};
pub use search::check_query;
pub use source::{ParsedSource, SourceDefinition};
pub use symbols::Symbol;
pub use syntax::Language;
