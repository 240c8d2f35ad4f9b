//! Finds the hidden files that another agent's tool call used, from the call's arguments and output.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::Value;
use vantage_agent::RunContext;
use vantage_policy::{Concern, Verdict};

use crate::forks::conversation::Call;

const LONGEST_PATH: usize = 1024;
/// The lowercase suffixes of argument names that hold paths.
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
    /// The reason why `privacy` forbids the file. It is set only if the call certainly used the file.
    pub denial: Option<String>,
}

/// Where a possible path was found. This determines how likely the text is to be a path.
#[derive(Clone, Copy, PartialEq)]
enum Mention {
    Argument,
    /// A word in the first line of a command. The file need not exist, because the command's folder may be unknown.
    Word,
    /// Any other word. It counts only if the file exists, because it may be code such as `item.key`.
    OtherWord,
}

impl<'a> Files<'a> {
    pub fn new(run_context: &'a RunContext) -> Self {
        Self { run_context, judged: HashMap::new() }
    }

    /// Returns a file that the call names and the model may not see. Prefers a file that `privacy` forbids.
    pub(super) fn named_by(&mut self, call: &Call) -> Option<Hidden> {
        let mut found = Vec::new();
        self.search("command", &call.arguments, &self.folder_of(call), &mut found);
        found.into_iter().max_by_key(|hidden| hidden.denial.is_some())
    }

    /// Returns the files that a command line names and the model may not see. They need not exist.
    pub fn named_in_command(&mut self, command: &str, folder: &Path) -> Vec<Hidden> {
        let mut found = Vec::new();
        self.search_command(command, folder, &mut found);
        found
    }

    /// Removes the lines of search output that come from hidden files. Returns the names of those files.
    pub(super) fn drop_matches(&mut self, call: &mut Call) -> Vec<String> {
        let folder = self.folder_of(call);
        let searched = call.arguments["path"].as_str().map(|path| folder.join(path));
        let Some(output) = &mut call.output else { return Vec::new() };
        let mut names = Vec::new();
        let mut is_kept = |line: &&str| {
            let paths = source_paths(line)
                .flat_map(|path| [&folder].into_iter().chain(&searched).map(move |base| (base, path)));
            let hidden = paths.into_iter().find_map(|(base, path)| self.hidden(base, path, Mention::OtherWord));
            let Some(hidden) = hidden else { return true };
            names.push(hidden.name);
            false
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
            let mention = if number == 0 { Mention::Word } else { Mention::OtherWord };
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
            found.extend(quoted.filter_map(|text| self.hidden(&folder, text, Mention::OtherWord)));
        }
    }

    fn hidden(&mut self, folder: &Path, text: &str, mention: Mention) -> Option<Hidden> {
        if text.is_empty() || text.len() + folder.as_os_str().len() > LONGEST_PATH {
            return None;
        }
        let path = self.expanded(folder, text);
        if mention == Mention::OtherWord && !path.is_file() {
            return None;
        }
        let run_context = self.run_context;
        let mut hidden = self.judged.entry(path.clone()).or_insert_with_key(|path| judge(path, run_context)).clone()?;
        hidden.denial.take_if(|_| mention == Mention::Word && !path.is_file());
        Some(hidden)
    }

    fn expanded(&self, folder: &Path, text: &str) -> PathBuf {
        let from_home =
            ["~/", "$HOME/"].iter().find_map(|home| text.strip_prefix(home)).zip(self.run_context.env.get("HOME"));
        from_home.map_or_else(|| folder.join(text), |(rest, home)| Path::new(home).join(rest))
    }
}

fn judge(path: &Path, run_context: &RunContext) -> Option<Hidden> {
    let place = run_context.workspace.place(path);
    let gate = &run_context.gate;
    let denial = gate.privacy.denial(&place.real).or_else(|| gate.privacy.denial(&place.named));
    let denial =
        denial.or_else(|| place.real.is_file().then(|| run_context.other_project_denial(&place.real)).flatten());
    let is_hidden = match gate.judge_read(&place.real, &place.named) {
        Verdict::Deny(_) | Verdict::Ask(Concern::Secret(_) | Concern::Rule(_)) => true,
        // Count only files, because searches often name the `.git` folder in order to exclude it.
        Verdict::Ask(Concern::Protected(_)) => place.real.is_file(),
        Verdict::Allow | Verdict::Ask(_) => denial.is_some(),
    };
    is_hidden.then(|| Hidden { name: place.to_string(), denial })
}

/// Returns the possible file names in a line of grep output: `path:12:match`, `path:match` or `path-12-context`.
fn source_paths(line: &str) -> impl Iterator<Item = &str> {
    // Most lines are code, which is indented or has a line number and a tab. Skipping them avoids disk access.
    let start = line[..line.floor_char_boundary(LONGEST_PATH)].split('\t').next();
    let start = start.filter(|start| !start.starts_with(' ')).unwrap_or_default();
    let is_numbered = |rest: &str| rest.split_once('-').is_some_and(|(number, _)| number.parse::<u32>().is_ok());
    let context = start.match_indices('-').filter(move |(at, _)| is_numbered(&start[at + 1..])).take(4);
    start.find(':').into_iter().chain(context.map(|(at, _)| at)).map(|end| &start[..end])
}
