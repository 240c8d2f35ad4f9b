//! The built-in tools, a file each.

mod edit;
mod find;
mod grep;
mod listing;
mod ls;
mod read;
mod remove_file;
mod rename_file;
mod revise;
mod write;

pub use revise::{Revision, revise};
use vantage_agent::Tool;

pub fn built_in() -> Vec<Tool> {
    vec![
        read::tool(),
        grep::tool(),
        find::tool(),
        ls::tool(),
        edit::tool(),
        write::tool(),
        rename_file::tool(),
        remove_file::tool(),
    ]
}
