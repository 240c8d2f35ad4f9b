//! Which files another agent's call was about, as far as its arguments and its output show.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::Value;
use vantage_agent::RunContext;
use vantage_policy::{Concern, Verdict};

use crate::forks::conversation::Call;

const LONGEST_PATH: usize = 1024;
/// How the names of arguments end, in lower case.
const PATH_KEYS: [&str; 6] = ["path", "paths", "file", "files", "filename", "uri"];
const COMMAND_KEYS: [&str; 5] = ["command", "cmd", "chars", "code", "script"];
const PATCH_HEADERS: [&str; 4] = ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];

pub struct Files<'a> {
    run_context: &'a RunContext,
    judged: HashMap<PathBuf, Option<Hidden>>,
}

#[derive(Clone)]
pub struct Hidden {
    pub name: String,
    /// Why `privacy` bars it, if it does and the call was surely about it.
    pub bar: Option<String>,
}

/// How sure it is that some text is a path.
#[derive(Clone, Copy, PartialEq)]
enum Mention {
    Argument,
    /// A word in the first line of a command. The folder that it ran in may be unknown, so it need not exist.
    Word,
    /// Any other word, which is as likely `item.key` in some code.
    Stray,
}

impl<'a> Files<'a> {
    pub fn new(run_context: &'a RunContext) -> Self {
        Self { run_context, judged: HashMap::new() }
    }

    /// A file that the call names and the model may not see. One that `privacy` bars comes first.
    pub fn named_by(&mut self, call: &Call) -> Option<Hidden> {
        let mut found = Vec::new();
        self.search("command", &call.arguments, &self.folder_of(call), &mut found);
        found.into_iter().max_by_key(|hidden| hidden.bar.is_some())
    }

    /// Drops the lines of a search's output that come from such files, and names those.
    pub fn drop_matches(&mut self, call: &mut Call) -> Vec<String> {
        let folder = self.folder_of(call);
        let searched = call.arguments["path"].as_str().map(|path| folder.join(path));
        let (Some(output), mut names) = (&mut call.output, Vec::new()) else { return Vec::new() };
        let mut is_kept = |line: &&str| {
            let paths =
                origins(line).flat_map(|path| [&folder].into_iter().chain(&searched).map(move |base| (base, path)));
            let hidden = paths.into_iter().find_map(|(base, path)| self.hidden(base, path, Mention::Stray));
            hidden.map(|hidden| names.push(hidden.name)).is_none()
        };
        output.text = output.text.split_inclusive('\n').filter(&mut is_kept).collect();
        names
    }

    fn folder_of(&self, call: &Call) -> PathBuf {
        let own = ["workdir", "cwd", "working_directory"].iter().find_map(|key| call.arguments[key].as_str());
        call.folder.as_deref().unwrap_or(self.run_context.workspace.root()).join(own.unwrap_or_default())
    }

    fn search(&mut self, key: &str, value: &Value, folder: &Path, found: &mut Vec<Hidden>) {
        let is_any = |endings: &[&str]| endings.iter().any(|ending| key.ends_with(ending));
        match value {
            Value::Array(items) => items.iter().for_each(|item| self.search(key, item, folder, found)),
            Value::Object(fields) => {
                fields.iter().for_each(|(key, field)| self.search(&key.to_lowercase(), field, folder, found));
            }
            Value::String(text) if is_any(&PATH_KEYS) => {
                let path = text.trim_start_matches("file://").trim_start_matches('@');
                found.extend(self.hidden(folder, path, Mention::Argument));
            }
            Value::String(text) if text.trim_start().starts_with("*** Begin Patch") => {
                let paths =
                    text.lines().filter_map(|line| PATCH_HEADERS.iter().find_map(|header| line.strip_prefix(header)));
                found.extend(paths.filter_map(|path| self.hidden(folder, path.trim(), Mention::Argument)));
            }
            Value::String(text) if is_any(&COMMAND_KEYS) => self.search_command(text, folder, found),
            _ => {}
        }
    }

    fn search_command(&mut self, command: &str, folder: &Path, found: &mut Vec<Hidden>) {
        let mut folder = folder.to_owned();
        for (number, line) in command.lines().enumerate() {
            let mention = if number == 0 { Mention::Word } else { Mention::Stray };
            let mut previous = "";
            for word in line
                .split(|c: char| c.is_whitespace() || "\"'`;|&<>(){},=:".contains(c))
                .filter(|word| !word.is_empty())
            {
                found.extend(self.hidden(&folder, word, mention));
                if previous == "cd" {
                    folder = self.expanded(&folder, word).canonicalize().unwrap_or(folder);
                }
                previous = word;
            }
            let quoted = line.split(['"', '\'']).filter(|text| text.contains(' '));
            found.extend(quoted.filter_map(|text| self.hidden(&folder, text, Mention::Stray)));
        }
    }

    fn hidden(&mut self, folder: &Path, text: &str, mention: Mention) -> Option<Hidden> {
        if text.is_empty() || text.len() + folder.as_os_str().len() > LONGEST_PATH {
            return None;
        }
        let path = self.expanded(folder, text);
        if mention == Mention::Stray && !path.is_file() {
            return None;
        }
        let run_context = self.run_context;
        let mut hidden = self.judged.entry(path.clone()).or_insert_with_key(|path| judge(path, run_context)).clone()?;
        hidden.bar.take_if(|_| mention == Mention::Word && !path.is_file());
        Some(hidden)
    }

    fn expanded(&self, folder: &Path, text: &str) -> PathBuf {
        let from_home =
            ["~/", "$HOME/"].iter().find_map(|home| text.strip_prefix(home)).zip(self.run_context.env.get("HOME"));
        from_home.map_or_else(|| folder.join(text), |(rest, home)| Path::new(home).join(rest))
    }
}

fn judge(path: &Path, run_context: &RunContext) -> Option<Hidden> {
    let (place, gate) = (run_context.workspace.place(path), &run_context.gate);
    let bar = gate.privacy.denial(&place.real).or_else(|| gate.privacy.denial(&place.named));
    let bar = bar.or_else(|| place.real.is_file().then(|| run_context.other_project_denial(&place.real)).flatten());
    let is_hidden = match gate.judge_read(&place.real, &place.named) {
        Verdict::Deny(_) | Verdict::Ask(Concern::Secret(_) | Concern::Rule(_)) => true,
        // Searches name `.git` all the time, to stay out of it.
        Verdict::Ask(Concern::Protected(_)) => place.real.is_file(),
        Verdict::Allow | Verdict::Ask(_) => bar.is_some(),
    };
    is_hidden.then(|| Hidden { name: place.to_string(), bar })
}

/// The files that a line of grep's may be from: `path:12:match`, `path:match` or `path-12-context`.
fn origins(line: &str) -> impl Iterator<Item = &str> {
    // Most lines are code, which is indented or numbered with a tab. That spares them a look at the disk.
    let start = line[..line.floor_char_boundary(LONGEST_PATH)].split('\t').next();
    let start = start.filter(|start| !start.starts_with(' ')).unwrap_or_default();
    let is_numbered = |rest: &str| rest.split_once('-').is_some_and(|(number, _)| number.parse::<u32>().is_ok());
    let context = start.match_indices('-').filter(move |(at, _)| is_numbered(&start[at + 1..])).take(4);
    start.find(':').into_iter().chain(context.map(|(at, _)| at)).map(|end| &start[..end])
}
