//! Recognises the command lines that only read.

use super::companions;
use super::options::Options::{self, AllExcept, Only};
use crate::shell::{CommandLine, SimpleCommand};

/// These programs only read, whatever their arguments are.
const READERS: &str = "[ basename cat cd cmp column comm cut df diff dirname du echo egrep expand false fgrep fold grep \
                       head hexdump id join jq ls md5sum nl nproc od paste printenv printf pwd readlink realpath rev seq \
                       sha1sum sha256sum sha512sum stat strings tac tail test tr true type uname wc which whoami";

/// These programs only read, unless they get an option that writes a file or runs a program.
pub const READERS_WITH_OPTIONS: &[(&str, Options)] = &[
    ("date", AllExcept("-s --set")),
    ("fd", AllExcept("-x -X --exec --exec-batch")),
    ("file", AllExcept("-C --compile")),
    ("rg", AllExcept("-z --pre --search-zip --hostname-bin")),
    ("sort", AllExcept("-o -T --output --compress-program --temporary-directory")),
    ("tree", AllExcept("-o -R")),
];

pub const GIT_READERS: &str = "blame cat-file check-ignore describe diff for-each-ref grep log ls-files ls-tree \
                               merge-base name-rev rev-list rev-parse shortlog show show-ref status";
/// The options with which git's readers write a file, run a program, or read a file outside the repository.
pub const GIT_READER_OPTIONS: Options = AllExcept(
    "-O --output --ext-diff --textconv --filters --no-index --open-files-in-pager --show-signature --contents --help",
);
pub const FIND_OPTIONS: Options = AllExcept("-delete -exec -execdir -ok -okdir -fls -fprint -fprint0 -fprintf");

const GIT_WRITERS: &str = "add am bisect branch checkout cherry-pick commit config fetch merge mv pull rebase reset \
                           restore revert rm stash switch tag worktree";
const GIT_BRANCH_LISTING: &str = "-a -r -v -l: --all --remotes --verbose --list --show-current --no-color --contains: \
                                  --merged --no-merged --sort: --format: --points-at:";
const GIT_LOG_WITHOUT_PATCH: &str = "-# -n: --max-count: --oneline --graph --decorate --all --stat --shortstat --numstat \
                                     --name-only --name-status --no-merges --merges --first-parent --reverse --follow \
                                     --since: --until: --author: --grep: --format --pretty --date: --no-color";

pub fn only_looks(line: &CommandLine) -> bool {
    let looks = |simple: &SimpleCommand| match simple.words.is_empty() {
        true => simple.has_assignments,
        false => reads(&simple.words),
    };
    !line.may_write && !line.commands.is_empty() && line.commands.iter().all(looks)
}

pub fn shows_no_file_text(line: &CommandLine) -> bool {
    let shows_none = |simple: &SimpleCommand| {
        let words: Vec<_> = simple.words.iter().map(String::as_str).collect();
        let permits = |options: Options| options.operands(&simple.words[2..]).is_some();
        match words[..] {
            ["cd" | "echo" | "ls" | "pwd", ..] => true,
            ["git", "status", ..] => permits(AllExcept("-v --verbose --help")),
            ["git", "log", ..] => permits(Only(GIT_LOG_WITHOUT_PATCH)),
            ["git", "diff", "--stat" | "--name-only" | "--name-status", ..] => {
                permits(Only("--stat --name-only --name-status --cached --staged"))
            }
            ["git", "branch", ..] => permits(Only(GIT_BRANCH_LISTING)),
            ["git", "rev-parse" | "merge-base", ..] => permits(GIT_READER_OPTIONS),
            _ => companions::is_filter(simple),
        }
    };
    line.unchecked_reason.is_none() && line.commands.iter().all(|simple| simple.is_plain() && shows_none(simple))
}

/// Whether the line has a git command that writes to an existing repository.
pub fn changes_repository(line: &CommandLine) -> bool {
    let git_commands = || line.commands.iter().map(|simple| &simple.words).filter(|words| is_git(words));
    let has = |words: &[String], list: &str| words.iter().any(|word| is_listed(list, word));
    !git_commands().any(|words| has(words, "clone init"))
        && git_commands().any(|words| !git_reads(&words[1..]) && has(words, GIT_WRITERS))
}

pub fn is_listed(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

fn reads(words: &[String]) -> bool {
    let Some((program, arguments)) = words.split_first() else { return false };
    if let Some((_, options)) = READERS_WITH_OPTIONS.iter().find(|(name, _)| name == program) {
        return options.operands(arguments).is_some();
    }
    match &**program {
        "git" => git_reads(arguments),
        "find" => find_reads(arguments),
        "xargs" => xargs_reads(arguments),
        "sed" => AllExcept("-i -f --in-place --file").operands(arguments).is_some(),
        "awk" => {
            AllExcept("-i -f --include --file").operands(arguments).is_some_and(|it| !it.into_iter().any(awk_writes))
        }
        // A second operand is the output file.
        "uniq" | "xxd" => AllExcept("").operands(arguments).is_some_and(|operands| operands.len() <= 1),
        "env" => arguments.is_empty(),
        "command" => arguments.first().is_some_and(|option| option == "-v"),
        _ => is_listed(READERS, program) || arguments == ["--version"] && !program.contains(['/', '$']),
    }
}

fn is_git(words: &[String]) -> bool {
    words.first().is_some_and(|program| program == "git")
}

fn git_reads(mut arguments: &[String]) -> bool {
    let (subcommand, arguments) = loop {
        match arguments {
            [option, _, rest @ ..] if option == "-C" => arguments = rest,
            [option, rest @ ..] if is_listed("--no-pager -P --no-optional-locks", option) => arguments = rest,
            [subcommand, rest @ ..] => break (&**subcommand, rest),
            [] => return false,
        }
    };
    let first = arguments.first().map(String::as_str);
    let is_listing = arguments.iter().any(|argument| is_listed("-l --list", argument));
    match subcommand {
        "branch" | "tag" if is_listing => true,
        "branch" | "tag" => Only(GIT_BRANCH_LISTING).operands(arguments).is_some_and(|names| names.is_empty()),
        "config" if matches!(arguments, [name] if !name.starts_with('-') && name.contains('.')) => true,
        "config" => is_listing || first.is_some_and(|first| first.starts_with("--get") || is_listed("get list", first)),
        "reflog" => first.is_none_or(|first| first == "show" || first.starts_with('-')),
        "remote" => first.is_none_or(|first| first == "get-url") || arguments == ["-v"],
        "stash" => matches!(first, Some("list" | "show")),
        "worktree" => first == Some("list"),
        "--version" => true,
        _ => is_listed(GIT_READERS, subcommand) && AllExcept("--output").operands(arguments).is_some(),
    }
}

fn find_reads(arguments: &[String]) -> bool {
    let mut parts = arguments.split(|word| word == "-exec");
    let has_no_action = |words: &[String]| FIND_OPTIONS.operands(words).is_some();
    parts.next().is_some_and(has_no_action) && parts.all(|command| has_no_action(command) && is_simple_reader(command))
}

fn xargs_reads(mut arguments: &[String]) -> bool {
    loop {
        match arguments {
            [option, _, rest @ ..] if is_listed("-n -I -L -P -d", option) => arguments = rest,
            [option, rest @ ..] if option.starts_with('-') => arguments = rest,
            command => return is_simple_reader(command),
        }
    }
}

/// A reader that runs no further command. This keeps the check from recursing without limit.
fn is_simple_reader(words: &[String]) -> bool {
    words.first().is_some_and(|program| !is_listed("find xargs", program)) && reads(words)
}

fn awk_writes(script: &str) -> bool {
    script.contains("system(") || script.split_once("print").is_some_and(|(_, rest)| rest.contains(['>', '|']))
}
