//! The built-in tools, one in each file, and the tools that users define.

mod ask_user;
mod edit;
mod editor;
mod find;
mod grep;
mod listing;
pub mod long_work;
mod ls;
mod media;
mod own;
mod patch;
mod paths;
mod read;
mod read_progress;
mod remove_file;
mod rename_file;
mod revise;
mod shell;
mod splice;
mod web;
mod write;

use std::sync::Arc;

pub use patch::{PatchPassage, patch_passages};
pub use revise::{Revision, revise};
pub use shell::sandbox_obstacle;
use vantage_agent::Toolbox;

pub fn toolbox() -> Toolbox {
    let files = [
        read::tool(),
        grep::tool(),
        find::tool(),
        ls::tool(),
        edit::tool(),
        patch::tool(),
        write::tool(),
        rename_file::tool(),
        remove_file::tool(),
    ];
    let tools =
        files.into_iter().chain(shell::tools()).chain(web::tools()).chain(editor::tools()).chain([ask_user::tool()]);
    Toolbox { built_in: tools.map(Arc::new).collect(), own: own::tools, sandbox_obstacle }
}
