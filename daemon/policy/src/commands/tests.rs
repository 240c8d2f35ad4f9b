use std::path::Path;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::{CommandKind, companions, prefixes};
use crate::shell::parse;

fn prefix(command: &str) -> Option<String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    prefixes::covering(&parse(command).commands[0], &[root.into()], root)
}

#[test]
fn it_tells_looking_from_writing() {
    for command in [
        "ls -la && cat a | head -3",
        "cd src; rg -n 'fn main' 2>&1 | sort | uniq -c",
        "git --no-pager -C sub log -p -3 -- '*.rs'",
        "git branch -a; git stash list; git remote -v",
        "for f in *.py; do wc -l \"$f\"; done",
        "find . -name '*.rs' -exec grep -l x {} + | xargs -n 1 wc -l",
        "sed -n 1,20p a < b 2>/dev/null; awk '$1 > 3 { print $2 }' a",
        "LC_ALL=C python3 --version",
    ] {
        assert!(CommandKind::of(command).only_looks, "{command}");
    }
    for command in [
        "",
        "cat a > b",
        "cat <<E >> b\nx\nE",
        "ls $(rm a)",
        "./ls",
        "sed -Ei s/a/b/ a",
        "sort -uo a a",
        "uniq a b",
        "find . -delete",
        "find . -exec rm {} +",
        "ls | xargs rm",
        "awk '{ print > \"b\" }' a",
        "git diff --output=a",
        "git branch new",
        "git stash",
        "git config a.b c",
        "env rm a",
        "export A=1",
        "ls 'open",
    ] {
        assert!(!CommandKind::of(command).only_looks, "{command}");
    }
}

#[test]
fn it_knows_which_lines_show_no_file_text() {
    for command in ["git status --short", "cd src && git log --oneline -5 | head -3", "git diff --stat HEAD~1"] {
        assert!(CommandKind::of(command).shows_no_file_text, "{command}");
    }
    for command in ["git status -sv", "git log -p", "git log -Sword", "git diff --stat -p", "git show", "ls; head a"] {
        assert!(!CommandKind::of(command).shows_no_file_text, "{command}");
    }
}

#[test]
fn a_prefix_covers_only_arguments_that_write_nothing_and_run_nothing() {
    for (command, expected) in [
        ("pytest -xq tests/a.py::b -k 'a or b' --tb=short", "pytest"),
        (".venv/bin/pytest -vv", ".venv/bin/pytest"),
        ("git log --oneline -5 main..HEAD~2 stash@{0} -- src", "git log"),
        ("cargo test -p a name -- --nocapture", "cargo test"),
        ("go test -run TestA -count=1 ./...", "go test"),
        ("npm run test:unit", "npm run test:unit"),
        ("make check -j 4", "make check"),
        ("git commit -am 'Fix it'", "git commit"),
    ] {
        assert_eq!(prefix(command).as_deref(), Some(expected), "{command}");
    }
    for command in [
        "bash a.sh",
        "python -m pytest",
        "xargs ls",
        "sudo ls",
        "env ls",
        "rm a",
        "A=1 pytest",
        "pytest $OPTIONS",
        "pytest *",
        "pytest @options",
        "pytest -p plugin",
        "pytest -qpplugin",
        "pytest --junitxml=a",
        "pytest -k --basetemp=src",
        "git log --output=a",
        "git log --out'put' a",
        "git log {--output=a,}",
        "git log $'--output=a'",
        "git diff --no-index a b",
        "git diff ../../Cargo.toml Cargo.toml",
        "git grep -nOvim a",
        "git -c core.pager=a log",
        "cargo test --config build.rustc=a",
        "cargo test -- --logfile a",
        "go test -exec a",
        "go build -o a",
        "make check CC=a",
        "make check install",
        "make -f a",
        "find . -exec a {} +",
        "rg --pre a b",
        "sort -ro a",
        "cat ~/a",
        "grep -f/etc/passwd a",
    ] {
        assert_eq!(prefix(command), None, "{command}");
    }
}

#[test]
fn a_filter_opens_no_file() {
    let is_filter = |command: &&str| companions::is_filter(&parse(command).commands[0]);
    let filters = ["tail -3", "head -n 20", "grep -iA2 'a|b'", "sort -rn", "wc -l", "sed -n 1,5p", "cut -d: -f1"];
    assert!(filters.iter().all(is_filter));
    let others =
        ["tail a", "tail -- -3", "grep a b", "grep -r a", "grep *", "sort -o a", "uniq - a", "sed -n 'w a;p'", "tee a"];
    assert_eq!(others.into_iter().find(is_filter), None);
}

const WORDS: &[&str] = &[
    "git", "log", "find", "xargs", "make", "grep", "cd", "-exec", "-", "--", "-C", "-n", "-é", "é", "=", "-k", "|",
    ";", "''", "..", "$a", "--output",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_prefix_of_git_covers_an_output_file(words in proptest::collection::vec(select(WORDS), 0..7)) {
        let source = words.join(" ");
        CommandKind::of(&source);
        for simple in parse(&format!("git log {source}")).commands {
            let prefix = prefixes::covering(&simple, &[], Path::new("/"));
            prop_assert!(prefix.as_deref() != Some("git log") || !simple.text.contains("--output"), "{source}");
        }
    }
}
