//! Parses a shell command line into the simple commands that it would run.
//!
//! Only plain syntax can be checked. Other syntax, such as a loop, arithmetic or an unusual expansion, can run code or
//! set variables without showing in the list of commands. No rule can allow such a line.

use tree_sitter::{Node, Parser};

/// Parsing takes time, and no rule is meant for a longer line.
const LENGTH_LIMIT: usize = 64 * 1024;

/// A command's text includes the commands that are nested in it, so deep nesting repeats the line many times. Past this
/// depth, the text of each command leaves the nested commands out, and the line counts as unchecked.
const NESTING_LIMIT: usize = 8;

const PLAIN_NODE_KINDS: &[&str] = &[
    "command",
    "command_name",
    "command_substitution",
    "compound_statement",
    "concatenation",
    "declaration_command",
    "file_descriptor",
    "list",
    "negated_command",
    "number",
    "pipeline",
    "process_substitution",
    "program",
    "raw_string",
    "redirected_statement",
    "simple_expansion",
    "special_variable_name",
    "string",
    "subshell",
    "unset_command",
    "variable_assignment",
    "variable_assignments",
    "variable_name",
];

#[derive(Debug, Default)]
pub struct CommandLine {
    pub commands: Vec<SimpleCommand>,
    /// Why `commands` may not show everything that the line does. `None` if the line has only plain syntax.
    pub unchecked_reason: Option<&'static str>,
    /// The line redirects output to a file, or could not be parsed.
    pub may_write: bool,
    /// Only `&&` joins the commands, so each one runs in the same shell, after the earlier ones have succeeded.
    pub is_one_chain: bool,
}

#[derive(Debug)]
pub struct SimpleCommand {
    /// The command as written, including its leading assignments.
    pub text: String,
    /// The offset in `text` where the program's name ends.
    pub name_end: usize,
    /// The program and its arguments, without quotes.
    pub words: Vec<String>,
    /// The program gets exactly `words`, because the shell expands nothing in them.
    pub is_literal: bool,
    pub has_assignments: bool,
}

impl SimpleCommand {
    /// Whether `words` shows everything that the command gives to its program.
    pub fn is_plain(&self) -> bool {
        self.is_literal && !self.has_assignments
    }
}

pub fn parse(source: &str) -> CommandLine {
    let mut parser = Parser::new();
    let is_ready = source.len() <= LENGTH_LIMIT && parser.set_language(&tree_sitter_bash::LANGUAGE.into()).is_ok();
    let Some(tree) = is_ready.then(|| parser.parse(source, None)).flatten() else {
        return CommandLine {
            unchecked_reason: Some("it is too long to check"),
            may_write: true,
            ..Default::default()
        };
    };
    let mut line = CommandLine {
        may_write: tree.root_node().has_error(),
        is_one_chain: !source.replace("&&", "").replace("2>&1", "").contains([';', '&', '|', '(', '`', '!', '\n']),
        ..CommandLine::default()
    };
    // The grammar and bash disagree about unusual white space, line continuations, and escapes within backticks.
    let is_ambiguous = source.contains(|c: char| (c.is_control() || c.is_whitespace()) && !" \t\n".contains(c))
        || source.contains("\\\n")
        || source.contains("\n\\")
        || (source.contains('`') && source.contains(['\\', '\'', '"', '#']));
    if is_ambiguous || tree.root_node().has_error() {
        line.unchecked_reason = Some("it could not be parsed");
    }
    let mut commands = Vec::new();
    let mut deepest = 0;
    // `Node::parent` searches from the root, so each node is kept with its parent's kind.
    let mut nodes = vec![(tree.root_node(), "", 0)];
    while let Some((node, parent_kind, mut depth)) = nodes.pop() {
        if is_simple_command(node, parent_kind) {
            commands.push(node);
            depth += 1;
            deepest = deepest.max(depth);
        }
        line.unchecked_reason = line.unchecked_reason.or_else(|| unchecked_reason(node, source));
        line.may_write |= node.kind() == "file_redirect" && is_output_to_file(&source[node.byte_range()]);
        let children: Vec<_> = node.named_children(&mut node.walk()).collect();
        nodes.extend(children.into_iter().rev().map(|child| (child, node.kind(), depth)));
    }
    let is_too_deep = deepest > NESTING_LIMIT;
    if is_too_deep {
        line.unchecked_reason = Some("it is nested too deeply to check");
        line.may_write = true;
    }
    let text_of = |node: Node<'_>| match is_too_deep {
        true => without_nested_commands(node, source, &commands),
        false => source[node.byte_range()].to_owned(),
    };
    line.commands = commands.iter().map(|node| simple_command(*node, source, text_of)).collect();
    line
}

fn is_simple_command(node: Node<'_>, parent_kind: &str) -> bool {
    match node.kind() {
        "variable_assignment" => !parent_kind.ends_with("command") || parent_kind == "negated_command",
        kind => matches!(kind, "command" | "declaration_command" | "unset_command"),
    }
}

fn simple_command(node: Node<'_>, source: &str, text_of: impl Fn(Node<'_>) -> String) -> SimpleCommand {
    let name = node.child_by_field_name("name").filter(|_| node.kind() != "variable_assignment");
    let mut cursor = node.walk();
    let unquoted = |word: Node<'_>| text_of(word).replace(['"', '\'', '\\'], "");
    let word_nodes: Vec<_> = name.into_iter().chain(node.children_by_field_name("argument", &mut cursor)).collect();
    let is_assignment = |node: Node<'_>| node.kind() == "variable_assignment";
    SimpleCommand {
        text: text_of(node),
        name_end: name.or(node.child(0)).map_or(0, |name| name.end_byte() - node.start_byte()),
        is_literal: word_nodes.iter().all(|word| is_literal(&source[word.byte_range()])),
        words: word_nodes.into_iter().map(unquoted).collect(),
        has_assignments: is_assignment(node) || node.child(0).is_some_and(is_assignment),
    }
}

/// Whether the shell only removes quotes from the word.
fn is_literal(word: &str) -> bool {
    let mut quote = None;
    let mut characters = word.chars();
    while let Some(character) = characters.next() {
        match (quote, character) {
            (Some(open), _) if open == character => quote = None,
            (Some('\''), _) => {}
            (_, '\\') => drop(characters.next()),
            (_, '$' | '`') | (None, '*' | '?' | '[' | '(') => return false,
            // Braces expand only if they hold a list or a range.
            (None, '{') if word.contains(',') || word.contains("..") => return false,
            (None, '\'' | '"') => quote = Some(character),
            _ => {}
        }
    }
    !word.starts_with('~') && !word.contains("=~")
}

/// `commands` has every simple command of the line, in the order in which they start.
fn without_nested_commands(node: Node<'_>, source: &str, commands: &[Node<'_>]) -> String {
    let first_from = |offset: usize| commands.get(commands.partition_point(|command| command.start_byte() < offset));
    let mut text = String::new();
    let mut copied_to = node.start_byte();
    let mut search_from = copied_to + 1;
    while let Some(nested) = first_from(search_from).filter(|nested| nested.start_byte() < node.end_byte()) {
        text.push_str(&source[copied_to..nested.start_byte()]);
        copied_to = nested.end_byte();
        search_from = copied_to.max(nested.start_byte() + 1);
    }
    text + source.get(copied_to..node.end_byte()).unwrap_or_default()
}

fn unchecked_reason(node: Node<'_>, source: &str) -> Option<&'static str> {
    let text = &source[node.byte_range()];
    let is_plain = match node.kind() {
        "file_redirect" => return (!is_harmless_redirect(text)).then_some("it redirects to or from a file"),
        "command_name" => !text.contains(['$', '`', '*', '?', '[', '{']),
        // Bash must not find an expansion in what the grammar treats as plain text.
        "word" | "string_content" => {
            !["`", "$(", "$[", "${"].iter().any(|sign| text.contains(sign))
                && (node.kind() != "word" || !text.contains('\n'))
        }
        "expansion" => {
            text.trim_start_matches("${").trim_end_matches('}').chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        }
        "compound_statement" => text.starts_with('{'),
        "comment" => source[..node.start_byte()]
            .strip_suffix([' ', '\t', '\n'])
            .map_or(node.start_byte() == 0, |before| !before.ends_with('\\')),
        kind => PLAIN_NODE_KINDS.contains(&kind),
    };
    (!is_plain).then_some("it uses shell syntax that rules cannot judge")
}

fn is_output_to_file(redirect: &str) -> bool {
    redirect.contains('>') && !is_harmless_redirect(redirect)
}

/// Whether a redirect goes to `/dev/null`, or from one descriptor to another.
fn is_harmless_redirect(text: &str) -> bool {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let target = rest.trim_start_matches(['<', '>', '&']);
    target.trim_start() == "/dev/null" || (rest.starts_with(">&") && matches!(target, "1" | "2"))
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn it_finds_each_simple_command() {
        let line = parse("A=1 git log -n \"$N\" 2>&1 | (head; echo $(date)) && B=2 # done");
        assert_eq!(line.unchecked_reason, None);
        let texts: Vec<_> = line.commands.iter().map(|simple| &*simple.text).collect();
        assert_eq!(texts, ["A=1 git log -n \"$N\"", "head", "echo $(date)", "date", "B=2"]);
    }

    const PIECES: &[&str] = &[
        "ok", "ok ", " a", " bad ", "bad", " ", "\n", ";", "&&", "|", "&", "$(", "(", ")", "`", "'", "\"", "\\", "#",
        " #", "${", "{ ", "}", "$", "<(", "x=", "!", "$'", "2>&1", "\r", "[", "]",
    ];

    proptest! {
        #![proptest_config(ProptestConfig { cases: 30_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        /// Runs each line in a real bash to check the parser.
        #[test]
        fn a_line_that_is_understood_runs_only_the_commands_that_it_lists(pieces in proptest::collection::vec(select(PIECES), 1..7)) {
            let source = format!("ok {}", pieces.concat());
            let line = parse(&source);
            let only_ok = line.commands.iter().all(|simple| simple.name_end == 2 && simple.text.starts_with("ok"));
            if line.unchecked_reason.is_none() && only_ok && source.contains("bad") && source.contains(['\n', ';', '&', '|', '(', '`']) {
                let script = "exec 3>&1; ok() { :; }; bad() { echo ran >&3; }; eval \"$0\"; wait";
                let output = Command::new("bash").env_clear().env("PATH", "/usr/bin:/bin").args(["--norc", "-c", script, &source]).output().unwrap();
                prop_assert!(output.stdout.is_empty(), "{source:?}");
            }
        }
    }
}
