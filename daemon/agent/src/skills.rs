//! Finding skills: folders with a `SKILL.md`, where adjacent agents look for them too.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use vantage_protocol::Skill;

const IN_WORKSPACE: [&str; 2] = [".pi/skills", ".agents/skills"];
const IN_HOME: [&str; 2] = [".pi/agent/skills", ".agents/skills"];
/// Skills may be grouped in folders, and links may form a loop.
const DEPTH: usize = 3;
const HEADER_BYTES: u64 = 16 << 10;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Header {
    name: Option<String>,
    description: String,
}

/// By name. A workspace's skill hides the user's of the same name.
pub async fn discover(root: &Path, home: Option<PathBuf>) -> Vec<Skill> {
    let own = IN_WORKSPACE.map(|folder| root.join(folder));
    let users = home.into_iter().flat_map(|home| IN_HOME.map(|folder| home.join(folder)));
    let search = move || {
        let mut skills = BTreeMap::new();
        own.into_iter().chain(users).for_each(|folder| collect(&folder, DEPTH, &mut skills));
        skills.into_values().collect()
    };
    tokio::task::spawn_blocking(search).await.unwrap_or_default()
}

fn collect(folder: &Path, depth: usize, skills: &mut BTreeMap<String, Skill>) {
    if let Some(skill) = read(folder) {
        skills.entry(skill.name.clone()).or_insert(skill);
    } else if depth > 0 {
        let mut children: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path()).collect();
        children.sort();
        children.iter().for_each(|child| collect(child, depth - 1, skills));
    }
}

fn read(folder: &Path) -> Option<Skill> {
    let path = Some(folder.join("SKILL.md")).filter(|path| path.is_file())?;
    let mut start = Vec::new();
    File::open(&path).ok()?.take(HEADER_BYTES).read_to_end(&mut start).ok()?;
    let Header { name, description } = header(&String::from_utf8_lossy(&start)).unwrap_or_default();
    let name = name.or_else(|| Some(folder.file_name()?.to_str()?.into()))?;
    let is_word = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    is_word.then(|| Skill { name, description: description.trim().into(), path })
}

fn header(text: &str) -> Option<Header> {
    let (yaml, _) = text.trim_start_matches('\u{feff}').trim_start().strip_prefix("---")?.split_once("\n---")?;
    serde_saphyr::from_str(yaml.trim_end()).ok()
}
