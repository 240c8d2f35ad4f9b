//! The outline of one text, for a model that has read only a part of it. This needs no index.

use std::fmt::Write;

use crate::files::CODE_BYTES;
use crate::syntax::{Definition, Kind, Language, Syntax};

/// Lists the definitions with their lines, in at most about `budget` bytes. If they do not fit, the inner ones are left
/// out first, and then those that end before `first_unseen`. Returns `None` if the text has no definitions.
pub fn outline(path: &str, text: &str, first_unseen: u32, budget: usize) -> Option<String> {
    let language = Language::of(path, text).filter(|_| text.len() <= CODE_BYTES as usize)?;
    let mut definitions = Syntax::parse(language, text)?.definitions;
    definitions.retain(|definition| definition.kind != Kind::Variable);
    let entry = |it: &Definition| {
        let prefix = if it.kind == Kind::Implementation { "impl " } else { "" };
        format!("{}{}-{} {prefix}{}\n", "  ".repeat(it.depth.into()), it.line, it.last_line, it.name.of(text))
    };
    let reductions: [&dyn Fn(&Definition) -> bool; 2] = [&|it| it.depth < 2, &|it| it.last_line >= first_unseen];
    for is_kept in reductions {
        if definitions.iter().map(|definition| entry(definition).len()).sum::<usize>() > budget {
            definitions.retain(is_kept);
        }
    }
    let mut listing = String::new();
    for (index, definition) in definitions.iter().enumerate() {
        if listing.len() >= budget {
            let _ = writeln!(listing, "and {} more, from line {} on", definitions.len() - index, definition.line);
            break;
        }
        listing += &entry(definition);
    }
    (!listing.is_empty()).then_some(listing)
}
