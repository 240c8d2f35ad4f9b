//! The prefixes that "always" may save, such as `git log …`, and the commands that each prefix covers.
//!
//! Only the programs that are listed here get a prefix, because Vantage must know which of their options write a file
//! or run a program. A program that runs its arguments, such as `bash` or `xargs`, must never be listed.

use std::path::{Path, PathBuf};

use super::looking::{FIND_OPTIONS, GIT_READER_OPTIONS, GIT_READERS, READERS_WITH_OPTIONS, is_listed};
use super::options::Options::{self, AllExcept, Only};
use crate::shell::SimpleCommand;

/// No option of these programs writes a file or runs a program.
const PLAIN_READERS: &str = "cat cmp cut df diff du echo grep head ls nl pwd stat tail wc which";

const PYTEST: &str = "-q -v -x -s -l -k: -m: -r: -n: --quiet --verbose --exitfirst --maxfail: --tb: --lf --ff --sw \
                      --last-failed --failed-first --co --collect-only --no-header --disable-warnings --durations: \
                      --deselect: --ignore: --showlocals --capture: --color:";
const CARGO: &str = "-q -v -p: -j: -F: -D: -W: -A: --quiet --verbose --package: --workspace --all --exclude: --lib \
                     --bins --bin: --tests --test: --examples --example: --benches --doc --all-targets --features: \
                     --all-features --no-default-features --release --locked --offline --frozen --no-run --no-deps \
                     --no-fail-fast --keep-going --message-format: --color: --nocapture --show-output --exact \
                     --ignored --include-ignored --skip: --test-threads: --list";
const GO: &str = "-v -race -short -cover -failfast -json -run: -skip: -count: -timeout: -tags: -bench: -benchmem";
const JAVASCRIPT: &str = "-t: --silent --verbose --run --runInBand --bail --testNamePattern:";
const MAKE: &str = "-# -j -k -s -n -B --jobs --keep-going --silent --dry-run --always-make";
const GIT_COMMIT: &str = "-a -q -s -m: --all --quiet --signoff --message:";

/// Each entry has the first words of a command, with `|` between alternatives, and the options that its prefix covers.
/// A `*` is the name of a script or a target. That name becomes part of the prefix.
const PROGRAMS: &[(&str, Options)] = &[
    ("pytest", Only(PYTEST)),
    ("mypy", Only("--strict --pretty --ignore-missing-imports")),
    ("ruff check", Only("-q --quiet --select: --ignore: --statistics --diff --output-format:")),
    ("cargo build|check|clippy|doc|test|tree", Only(CARGO)),
    ("go build|list|test|vet", Only(GO)),
    ("npm|pnpm|yarn test", Only(JAVASCRIPT)),
    ("npm|pnpm|yarn run *", Only(JAVASCRIPT)),
    ("make *", Only(MAKE)),
    ("make", Only(MAKE)),
    ("git add", Only("-A -u -N --all --update")),
    ("git commit", Only(GIT_COMMIT)),
    ("find", FIND_OPTIONS),
];

/// Returns the prefix that covers the command, if there is one. The command runs in one of `folders`.
pub fn covering(simple: &SimpleCommand, folders: &[PathBuf], root: &Path) -> Option<String> {
    let (length, options) = program(&simple.words).filter(|_| simple.is_plain())?;
    let (prefix, arguments) = simple.words.split_at(length);
    let operands = options.operands(arguments)?;
    let are_operands_safe = match &*prefix[0] {
        // An operand is another target, or a variable that can replace the compiler.
        "make" => operands.iter().all(|operand| operand.parse::<u32>().is_ok()),
        // The program may read more options from a file that is named after `@`.
        _ => !operands.iter().any(|operand| operand.starts_with('@') && operand.len() > 1 && prefix[0] != "git"),
    };
    (are_operands_safe && !names_outside_path(arguments, folders, root)).then(|| prefix.join(" "))
}

/// Whether this is a git command that normally only reads, but that here may write a file, run a program, or read
/// outside the workspace. `git diff` compares any two files if one of them is outside the repository.
pub fn is_git_reader_that_does_more(simple: &SimpleCommand, folders: &[PathBuf], root: &Path) -> bool {
    let [program, subcommand, arguments @ ..] = &simple.words[..] else { return false };
    program == "git"
        && is_listed(GIT_READERS, subcommand)
        && (!simple.is_literal
            || GIT_READER_OPTIONS.operands(arguments).is_none()
            || names_outside_path(arguments, folders, root))
}

/// Returns the number of words in the prefix, and the options that the prefix covers.
fn program(words: &[String]) -> Option<(usize, Options)> {
    let name = words.first()?;
    if name == "git" && words.get(1).is_some_and(|subcommand| is_listed(GIT_READERS, subcommand)) {
        return Some((2, GIT_READER_OPTIONS));
    }
    if is_listed(PLAIN_READERS, name) {
        return Some((1, AllExcept("")));
    }
    // A virtual environment's programs are often called by their path.
    let name = [".venv/bin/", "venv/bin/"].iter().find_map(|folder| name.strip_prefix(folder)).unwrap_or(name);
    let is_name =
        |word: &str| !word.starts_with('-') && word.chars().all(|c| c.is_alphanumeric() || "-_:.".contains(c));
    let fits = |(index, part): (usize, &str)| {
        let word = if index == 0 { Some(name) } else { words.get(index).map(String::as_str) };
        word.is_some_and(|word| if part == "*" { is_name(word) } else { part.split('|').any(|choice| choice == word) })
    };
    let mut known = PROGRAMS.iter().chain(READERS_WITH_OPTIONS);
    let (pattern, options) = known.find(|(pattern, _)| pattern.split(' ').enumerate().all(fits))?;
    Some((pattern.split(' ').count(), *options))
}

fn names_outside_path(arguments: &[String], folders: &[PathBuf], root: &Path) -> bool {
    let is_outside = |path: PathBuf| path.canonicalize().is_ok_and(|real| !real.starts_with(root));
    let mut paths = arguments.iter().flat_map(|argument| {
        // A path can also follow `=`, or a short option in the same word.
        let attached = argument.strip_prefix('-').map(|rest| rest.trim_start_matches(char::is_alphabetic));
        let after_letter = argument.get(2..).filter(|_| argument.starts_with('-'));
        argument.split('=').chain(attached).chain(after_letter)
    });
    paths.any(|path| !path.is_empty() && folders.iter().any(|folder| is_outside(folder.join(path))))
}
