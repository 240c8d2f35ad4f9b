//! Passes an editor's saves on to the change tracker, so that a save never counts as a running command's change.

use std::path::Path;
use std::sync::Arc;

use vantage_agent::Agent;
use vantage_protocol::Problem;
use vantage_workspace::{Editor, Place, Workspace};

use crate::extract::invalid;

pub fn begin(agent: &Agent, path: &Path) -> Result<(), Problem> {
    let (_, place) = locate(path, None)?;
    agent.changes().note_saving(&place);
    Ok(())
}

pub fn cancel(agent: &Agent, path: &Path) -> Result<(), Problem> {
    let (_, place) = locate(path, None)?;
    agent.changes().note_failed_save(&place);
    Ok(())
}

pub fn note_loaded(agent: &Arc<Agent>, path: &Path) -> Result<(), Problem> {
    let (workspace, place) = locate(path, None)?;
    let agent = agent.clone();
    tokio::spawn(async move { agent.changes().note_loaded(&workspace, &place).await });
    Ok(())
}

/// The work continues if the editor disconnects, as it does after `:wq`.
pub fn end(
    agent: &Arc<Agent>,
    editor: Arc<dyn Editor>,
    path: &Path,
    typed: bool,
    formatted: bool,
) -> Result<(), Problem> {
    let (workspace, place) = locate(path, Some(editor))?;
    let daemon = agent.clone();
    let record = async move {
        daemon.changes().note_saved(&workspace, &place, typed, formatted).await;
        Ok(())
    };
    let agent = agent.clone();
    tokio::spawn(async move { agent.lifecycle.spawn_uncancellable(record).await });
    Ok(())
}

fn locate(path: &Path, editor: Option<Arc<dyn Editor>>) -> Result<(Workspace, Place), Problem> {
    if !path.is_absolute() {
        return Err(invalid("path", "it must be absolute"));
    }
    let workspace = Workspace::new("/".into(), editor);
    let place = workspace.place(path);
    Ok((workspace, place))
}
