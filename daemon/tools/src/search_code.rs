//! `search_code`: ranked search of the code index, and the definitions and uses of a name.

use schemars::JsonSchema;
use serde::Deserialize;
use vantage_agent::{Plan, Tool, ToolContext, ToolError};
use vantage_index::{Reader, Symbol, check_query, listing};
use vantage_policy::Effect;

use crate::listing::Listing;
use crate::paths;

const PLACES: usize = 10;
const DEFINITIONS: usize = 15;
const USES: usize = 40;
const TITLE_BYTES: usize = 80;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    query: String,
    /// File or folder
    path: Option<String>,
}

pub fn tool() -> Tool {
    let description =
        "Ranked code search by words, a question or an error. A lone name gives its definitions and uses.";
    Tool::new("search_code", description, plan)
}

fn plan(Arguments { query, path }: Arguments, context: ToolContext) -> Result<Plan, ToolError> {
    check_query(&query)?;
    let place = paths::place(path.as_deref().unwrap_or("."), &context)?;
    let first_line = query.trim().lines().next().unwrap_or_default();
    let start = &first_line[..first_line.floor_char_boundary(TITLE_BYTES)];
    // The title is masked as it is stored, and a part of a secret would not be recognised.
    let start = if start == first_line { start } else { start.rsplit_once(' ').map_or("", |(words, _)| words) };
    let title = path.map_or_else(|| format!("search {start}"), |_| format!("search {start} in {place}"));
    let under = place.clone();
    let work = async move {
        let index = context.run_context.code_index()?.under(&under).map_err(ToolError)?;
        let (lines, more) = index.read(move |reader| answer(reader, &query)).await?;
        let listing = Listing {
            more,
            withheld: 0,
            when_empty: "No matches. Try other words, or grep for a part of a word.",
            when_cut: "For the rest, give a path.",
        };
        Ok(listing.render(lines.into_iter(), context.output_limit))
    };
    Ok(Plan::new(title, Effect::Read, work).touching("path", &place))
}

/// Returns the lines of the result, and whether there are more.
fn answer(reader: &Reader<'_>, query: &str) -> (Vec<String>, bool) {
    let Symbol { definitions, mut references, more } = reader.symbol(query, USES);
    if definitions.is_empty() {
        return (listing(&reader.search(query, PLACES)), false);
    }
    references.iter_mut().for_each(|reference| reference.lines.truncate(1));
    let mut lines = vec!["Definitions:".to_owned()];
    lines.extend(listing(&definitions[..definitions.len().min(DEFINITIONS)]));
    lines.push(match references.is_empty() {
        true => {
            "No uses in code. Strings, comments and very large files were not checked, so grep before you delete it."
                .into()
        }
        false => "Uses of the name, each under its caller:".into(),
    });
    lines.extend(listing(&references));
    (lines, more || definitions.len() > DEFINITIONS)
}
