//! Decides whether allow rules cover a request, and finds the rule that would.

use std::path::Path;

use crate::commands::companions::{self, Folders};
use crate::commands::prefixes;
use crate::rules::Rule;
use crate::saved_rule::SavedCommand;
use crate::shell::{self, CommandLine, SimpleCommand};
use crate::{Effect, Request, SavedRule};

/// The command line of a request.
pub(crate) struct ShellCall {
    pub line: CommandLine,
    pub folders: Folders,
}

pub(crate) struct AllowRules<'a> {
    pub root: &'a Path,
    /// The rules from the settings, and the saved rules that have patterns.
    pub patterns: Vec<&'a Rule>,
    pub saved: &'a [SavedRule],
}

impl ShellCall {
    pub fn of(request: &Request<'_>, root: &Path) -> Option<Self> {
        let line = matches!(request.effect, Effect::Shell(_)).then(|| shell::parse(&request.argument("command")))?;
        let start = request.accesses.first().map_or(root, |access| &access.real);
        Some(Self { folders: Folders::of(&line, start, root), line })
    }

    fn is_companion(&self, simple: &SimpleCommand) -> bool {
        companions::is_filter(simple) || (companions::is_cd(simple) && self.folders.stay_inside)
    }

    /// The commands that need a rule. A line of only filters and `cd` needs a rule for each of them.
    fn main_commands(&self) -> Vec<&SimpleCommand> {
        let all = self.line.commands.iter();
        let main: Vec<_> = all.clone().filter(|simple| !self.is_companion(simple)).collect();
        if main.is_empty() { all.collect() } else { main }
    }
}

impl AllowRules<'_> {
    pub fn cover(&self, request: &Request<'_>, call: Option<&ShellCall>) -> bool {
        let Some(call) = call else {
            return self.patterns.iter().any(|rule| rule.surely_applies(request, None, self.root));
        };
        let commands = call.main_commands();
        call.line.unchecked_reason.is_none()
            && !commands.is_empty()
            && commands.iter().all(|simple| self.cover_command(request, call, simple))
    }

    /// Returns the rule that "always" would save. The caller checks that the rule covers the request.
    pub fn missing_rule(&self, request: &Request<'_>, call: Option<&ShellCall>) -> Option<SavedRule> {
        let Some(call) = call else { return SavedRule::for_arguments(request, self.root) };
        let mut commands = Vec::new();
        for simple in call.main_commands().into_iter().filter(|simple| !self.cover_command(request, call, simple)) {
            let prefix = prefixes::covering(simple, &call.folders.possible, self.root);
            let command = prefix.map_or_else(|| SavedCommand::Exactly(simple.text.clone()), SavedCommand::Prefix);
            if !commands.contains(&command) {
                commands.push(command);
            }
        }
        (!commands.is_empty()).then(|| SavedRule::for_commands(request, commands))
    }

    fn cover_command(&self, request: &Request<'_>, call: &ShellCall, simple: &SimpleCommand) -> bool {
        let folders = &call.folders.possible;
        // A pattern such as `^git diff` must not cover `--output`. Only a pattern for the whole command can.
        let matched_length = match prefixes::is_git_reader_that_does_more(simple, folders, self.root) {
            true => simple.text.len(),
            false => simple.name_end,
        };
        let applies = |rule: &&Rule| {
            (!request.leaves_sandbox() || rule.says_unconfined())
                && rule.surely_applies(request, Some((&simple.text, matched_length)), self.root)
        };
        if self.patterns.iter().any(applies) {
            return true;
        }
        let starts_inside = request.accesses.iter().all(|access| access.real.starts_with(self.root));
        let saved = self.saved.iter().filter(|rule| rule.tool == request.tool && starts_inside);
        let mut commands =
            saved.filter(|rule| rule.unconfined || !request.leaves_sandbox()).flat_map(|it| &it.commands);
        commands.any(|command| match command {
            SavedCommand::Exactly(text) => *text == simple.text,
            SavedCommand::Prefix(prefix) => prefixes::covering(simple, folders, self.root).as_ref() == Some(prefix),
        })
    }
}
