//! Saves buffers before a command runs. A command sees only the disk, and not the edits in an unsaved buffer.

use vantage_agent::{ToolContext, ToolError};
use vantage_protocol::ToolQuery;
use vantage_workspace::Place;

const SAVE: &str = "Save them";

/// Offers to save the buffers that hold a model's edits. Returns a note for the model on the files that stay unsaved.
pub async fn offer_to_save(context: &ToolContext) -> Result<String, ToolError> {
    let workspace = context.workspace();
    let mut unsaved = context.workspace().unsaved_files();
    let names = |places: &[Place]| places.iter().map(Place::to_string).collect::<Vec<_>>().join(", ");
    let mut edited = Vec::new();
    if !unsaved.is_empty() {
        let changed = context.run_context.store().changed_paths(&context.author.session).await?;
        edited.extend(unsaved.iter().filter(|place| changed.contains(&place.real)).cloned());
    }
    if !edited.is_empty() {
        let question = format!("The edits to {} are not saved, so the command would not see them.", names(&edited));
        let answer = context.ask_user("bash", question, vec![SAVE.into(), "Run it as things are".into()]).await?;
        if answer.is_some_and(|answer| answer == SAVE || answer == "Yes") {
            workspace
                .query::<bool>(ToolQuery::Save { paths: edited.iter().map(|place| place.named.clone()).collect() })
                .await
                .map_err(ToolError)?;
            unsaved.retain(|place| !edited.contains(place));
        }
    }
    unsaved.retain(|place| !context.run_context.gate.hides(&place.real));
    Ok(match unsaved.is_empty() {
        true => String::new(),
        false => format!("\n[The command saw the disk, which differs from the unsaved text of {}.]", names(&unsaved)),
    })
}
