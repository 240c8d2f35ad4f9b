//! Groups the commands in `vantage --help`. clap itself can only print one list.

use std::fmt::Write;

use clap::Command;
use clap::builder::StyledStr;

/// A command that no group names goes into the last one.
const GROUPS: [(&str, &[&str]); 7] = [
    ("Work with a model", &["ask", "plan", "approvals", "jobs", "actions"]),
    ("Keep or revert changes", &["changes", "accept", "reject", "unreject", "undo", "redo"]),
    ("Review and understand code", &["review", "explain", "annotate", "tour", "threads", "blame", "search", "monitor"]),
    ("Conversations", &["sessions", "history", "usage"]),
    ("Models and permissions", &["models", "login", "logout", "check", "trust", "secrets"]),
    ("Other editors and agents", &["lsp", "acp", "mcp", "agents", "servers", "skills"]),
    ("The daemon and the installation", &["status", "start", "stop", "serve", "doctor", "backup", "completions"]),
];

pub fn grouped(program: Command) -> Command {
    let styles = program.get_styles();
    let heading = styles.get_header();
    let literal = styles.get_literal();
    let mut commands: Vec<_> = program.get_subcommands().filter(|command| !command.is_hide_set()).collect();
    commands.sort_by_key(|command| position(command));
    let width = commands.iter().map(|command| command.get_name().len()).max().unwrap_or(0);
    let mut template = StyledStr::from("{about-with-newline}\n{usage-heading} {usage}\n");
    for group in commands.chunk_by(|one, next| position(one).0 == position(next).0) {
        let _ = write!(template, "\n{heading}{}:{heading:#}\n", GROUPS[position(group[0]).0].0);
        for command in group {
            let about = command.get_about().map(ToString::to_string).unwrap_or_default();
            // The command's own help has the rest.
            let first_sentence = about.split(". ").next().unwrap_or_default();
            let _ = writeln!(template, "  {literal}{:width$}{literal:#}  {first_sentence}", command.get_name());
        }
    }
    let _ = write!(template, "\n{heading}Options:{heading:#}\n{{options}}\n\n");
    template.push_str("`vantage help COMMAND` describes a command. Any unique prefix of an id can stand for the id.");
    program.help_template(template)
}

/// Returns the index of the command's group, and the command's place in that group.
fn position(command: &Command) -> (usize, usize) {
    let in_group = |(group, (_, names)): (usize, &(&str, &[&str]))| {
        Some((group, names.iter().position(|name| *name == command.get_name())?))
    };
    GROUPS.iter().enumerate().find_map(in_group).unwrap_or((GROUPS.len() - 1, usize::MAX))
}
