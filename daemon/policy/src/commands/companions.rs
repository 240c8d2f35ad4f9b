//! The commands that may accompany an allowed command without a rule of their own: a filter on its output, and a `cd`
//! that stays in the workspace.

use std::path::{Component, Path, PathBuf};

use super::options::Options::Only;
use crate::shell::{CommandLine, SimpleCommand};

/// Each `cd` can double the number of folders that a line may be in. A line with more folders is not followed.
const MOST_FOLDERS: usize = 16;

/// Whether the command only passes on a part of its input. A filter opens no file and runs no program.
pub fn is_filter(simple: &SimpleCommand) -> bool {
    let Some((program, arguments)) = simple.words.split_first().filter(|_| simple.is_plain()) else { return false };
    let (options, operand_count) = match &**program {
        "cat" => ("-n -A", 0),
        "cut" => ("-d: -f: -c: -b: -s", 0),
        "grep" | "egrep" => ("-# -i -v -c -n -o -w -x -q -a -E -F -P -A: -B: -C: -m: --color --line-buffered", 1),
        "head" | "tail" => ("-# -n: -c: --lines: --bytes:", 0),
        "nl" | "tac" => ("", 0),
        "sed" => return matches!(arguments, [option, script] if option == "-n" && prints_lines(script)),
        "sort" => ("-n -r -u -h -f -V -k: -t:", 0),
        "tr" => return Only("-d -s -c").operands(arguments).is_some(),
        "uniq" => ("-c -d -u -i", 0),
        "wc" => ("-l -c -w -m", 0),
        _ => return false,
    };
    // After `--`, a word that looks like an option is the name of a file.
    !arguments.iter().any(|argument| argument == "--")
        && Only(options).operands(arguments).is_some_and(|operands| operands.len() == operand_count)
}

/// Whether a script for `sed` has the form `10,20p`.
fn prints_lines(script: &str) -> bool {
    script.strip_suffix('p').is_some_and(|lines| lines.chars().all(|c| c.is_ascii_digit() || ",$".contains(c)))
}

/// The folders in which the commands of a line may run.
pub struct Folders {
    /// The first is the folder in which the line starts. Links in these paths are not resolved, as in the shell.
    pub possible: Vec<PathBuf>,
    /// Every `cd` of the line certainly stays in the workspace.
    pub stay_inside: bool,
}

impl Folders {
    /// A `cd` may fail or be in a subshell, so the earlier folders remain possible after it.
    pub fn of(line: &CommandLine, start: &Path, root: &Path) -> Self {
        let mut possible = vec![start.to_owned()];
        let mut stay_inside = true;
        for simple in line.commands.iter().filter(|simple| is_cd(simple)) {
            let target = match &simple.words[1..] {
                [target] if simple.is_plain() && !target.starts_with('-') && possible.len() <= MOST_FOLDERS => target,
                _ => return Self { possible, stay_inside: false },
            };
            let mut reached: Vec<_> = possible.iter().map(|folder| without_dots(&folder.join(target))).collect();
            // `cd sub && make && cd ..` must not count as leaving, so the latest folder decides for a way back.
            if target == ".." && line.is_one_chain {
                reached.drain(..reached.len() - 1);
            }
            reached.retain(|folder| folder.is_dir());
            stay_inside &= !reached.is_empty() && reached.iter().all(|folder| is_inside(folder, root));
            possible.extend(reached);
        }
        Self { possible, stay_inside }
    }
}

pub fn is_cd(simple: &SimpleCommand) -> bool {
    simple.words.first().is_some_and(|program| program == "cd")
}

/// A project can contain a bare repository, whose settings would make git run the project's own commands there.
fn is_inside(folder: &Path, root: &Path) -> bool {
    let is_git_folder = |folder: &Path| folder.join("HEAD").is_file();
    folder.canonicalize().is_ok_and(|real| {
        real.starts_with(root) && !real.ancestors().take_while(|folder| *folder != root).any(is_git_folder)
    })
}

/// Resolves `..` as the shell's `cd` does, without looking at the disk.
fn without_dots(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(resolved.pop()),
            other => resolved.push(other),
        }
    }
    resolved
}
