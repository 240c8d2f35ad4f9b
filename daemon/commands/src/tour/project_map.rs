//! Gives the model a ranked map of the project, from which a walkthrough starts.

use std::fmt::Write;
use std::time::Duration;

use vantage_agent::{Definition, Invocation};
use vantage_index::{MappedFile, ProjectMap, check_query};

const MATCHING_FILES: usize = 8;
const CENTRAL_FILES: usize = 16;
/// How long the command waits for a new index.
const PATIENCE: Duration = Duration::from_secs(3);

pub async fn add_to(definition: Definition, invocation: &Invocation) -> Definition {
    let Some(ProjectMap { matching, central }) = map(invocation).await else { return definition };
    let mut text = String::from("A map of the project. Each file has its most used names and their lines.");
    let lists = [("Files that match the request:", &matching), ("Files that other code uses most:", &central)];
    for (heading, files) in lists.into_iter().filter(|(_, files)| !files.is_empty()) {
        let _ = write!(text, "\n\n{heading}");
        for MappedFile { path, names } in files {
            let names: Vec<_> = names.iter().map(|(name, line)| format!(" {name} {line}")).collect();
            let _ = write!(text, "\n- {path}{}{}", if names.is_empty() { "" } else { ":" }, names.join(","));
        }
    }
    let paths = matching.into_iter().chain(central).map(|file| file.path).collect();
    definition.with_quotes(None, text, paths, &invocation.run_context).await
}

async fn map(invocation: &Invocation) -> Option<ProjectMap> {
    let request = Some(invocation.prompt.clone()).filter(|request| check_query(request).is_ok())?;
    let index = invocation.run_context.code_index().ok()?;
    let map = index.read_if_ready(PATIENCE, move |reader| reader.map(&request, MATCHING_FILES, CENTRAL_FILES)).await;
    map.filter(|map| !map.matching.is_empty() || !map.central.is_empty())
}
