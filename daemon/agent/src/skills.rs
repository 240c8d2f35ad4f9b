//! Finds skills. A skill is a folder with a `SKILL.md`, in one of the places where other agents look too.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use vantage_config::{Document, DocumentError};
use vantage_protocol::Skill;

const IN_WORKSPACE: [&str; 4] = [".vantage/skills", ".pi/skills", ".claude/skills", ".agents/skills"];
const IN_HOME: [&str; 3] = [".pi/agent/skills", ".claude/skills", ".agents/skills"];
/// How many levels of folders are searched. Skills may be grouped in folders, and the limit stops a loop of links.
const DEPTH: usize = 3;

#[derive(Default)]
pub struct Skills {
    /// A skill in the workspace overrides a user's skill with the same name.
    pub by_name: BTreeMap<String, Found>,
    pub errors: Vec<DocumentError>,
}

pub struct Found {
    pub skill: Skill,
    /// Whether the skill is in the user's home folder, and not in the workspace.
    pub is_in_home: bool,
    /// Whether the skill can be loaded only after a prompt names it.
    pub is_manual: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Header {
    name: Option<String>,
    description: String,
    disable_model_invocation: bool,
}

/// Returns all skills, sorted by name.
pub async fn discover(root: &Path, home: Option<PathBuf>) -> Vec<Skill> {
    let root = root.to_owned();
    let skills = vantage_workspace::blocking(move || Skills::find(&root, home.as_deref())).await;
    skills.by_name.into_values().map(|found| found.skill).collect()
}

impl Skills {
    pub fn find(root: &Path, home: Option<&Path>) -> Self {
        let mut skills = Self::default();
        for folder in IN_WORKSPACE.iter().filter(|_| home != Some(root)) {
            skills.collect(&root.join(folder), DEPTH, Some(root));
        }
        for folder in home.iter().flat_map(|home| IN_HOME.map(|folder| home.join(folder))) {
            skills.collect(&folder, DEPTH, None);
        }
        skills
    }

    /// Adds the skills under `folder`. If `root` is given, a link that leads outside it is an error.
    fn collect(&mut self, folder: &Path, depth: usize, root: Option<&Path>) {
        let Ok(children) = fs::read_dir(folder) else { return };
        let mut children: Vec<_> = children.flatten().map(|child| child.path()).collect();
        children.sort();
        let is_skill = |path: &&PathBuf| path.file_name().is_some_and(|name| name.eq_ignore_ascii_case("SKILL.md"));
        match children.iter().find(is_skill).map(|path| read(path, root)) {
            Some(Ok(found)) => drop(self.by_name.entry(found.skill.name.clone()).or_insert(found)),
            Some(Err(error)) => self.errors.push(error),
            None if depth > 0 => children.iter().for_each(|child| self.collect(child, depth - 1, root)),
            None => {}
        }
    }
}

fn read(path: &Path, root: Option<&Path>) -> Result<Found, DocumentError> {
    if root.is_some_and(|root| path.canonicalize().is_ok_and(|real| !real.starts_with(root))) {
        return Err(DocumentError { path: path.into(), line: 1, cause: "it leads outside the workspace".into() });
    }
    let document = Document::read(path)?.with_quoted_values(&["description", "argument-hint"]);
    let (Header { name, description, disable_model_invocation }, body) = document.parse()?;
    let name = name.or_else(|| Some(path.parent()?.file_name()?.to_str()?.into())).unwrap_or_default();
    if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c)) {
        return Err(document.error_at_key("name", "a skill's name may have only letters, digits, `-`, `_` and `.`"));
    }
    if description.trim().is_empty() && body.is_empty() {
        return Err(document.error_at_key("description", "the skill is empty"));
    }
    let skill = Skill { name, description: description.trim().into(), path: path.into() };
    Ok(Found { skill, is_in_home: root.is_none(), is_manual: disable_model_invocation })
}
