//! The built-in tools, one in each file, and the tools that users define.

mod ask_user;
mod edit;
mod editor;
mod file_change;
mod find;
mod grep;
mod listing;
mod ls;
mod media;
mod patch;
mod paths;
mod read;
mod read_progress;
mod remove_file;
mod rename_file;
mod search_code;
mod shell;
mod splice;
pub mod tasks;
mod user_tools;
mod web;
mod write;

use std::sync::Arc;

pub use file_change::{Revision, plan_file_change};
pub use patch::{PatchPassage, patch_passages};
pub use shell::{Shells, check_command, run_in_copy, shell_command};
use vantage_agent::Toolbox;

pub fn toolbox(shells: Arc<Shells>) -> Toolbox {
    let files = [
        read::tool(),
        search_code::tool(),
        grep::tool(),
        find::tool(),
        ls::tool(),
        edit::tool(),
        patch::tool(),
        write::tool(),
        rename_file::tool(),
        remove_file::tool(),
    ];
    let tools = files
        .into_iter()
        .chain(shell::tools(shells))
        .chain(web::tools())
        .chain(editor::tools())
        .chain([ask_user::tool()]);
    Toolbox { built_in: tools.map(Arc::new).collect(), user_tools: user_tools::tools }
}
