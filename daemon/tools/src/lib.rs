//! The built-in tools, a file each.

mod find;
mod grep;
mod listing;
mod ls;
mod read;

use vantage_agent::Tool;

pub fn built_in() -> Vec<Tool> {
    vec![read::tool(), grep::tool(), find::tool(), ls::tool()]
}
