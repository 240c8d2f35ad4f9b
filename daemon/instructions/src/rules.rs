//! Loads rule files, including those in other agents' formats. All of them apply, and the user's come first.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use vantage_agent::{Instruction, RunContext};
use vantage_config::{Document, DocumentError};
use vantage_workspace::git::{CommitFiles, git};

use crate::condition::{self, Condition};
use crate::mentions;
use crate::rule_files::RuleFiles;

pub const IN_ANY_FOLDER: [&str; 3] = ["AGENTS.md", "CLAUDE.md", "CLAUDE.local.md"];
/// In a subfolder, a lower-case `agents.md` or `claude.md` is more likely documentation than a rule file.
pub const AT_TOP_LEVEL: [&str; 5] =
    ["agents.md", "claude.md", ".claude/CLAUDE.md", ".cursorrules", ".github/copilot-instructions.md"];
const IN_HOME: [&str; 2] = [".codex/AGENTS.md", ".pi/agent/AGENTS.md"];
/// The folders of rule files whose front matter says when they apply.
const FOLDERS: [&str; 2] = [".cursor/rules", ".github/instructions"];
/// How deeply imports may be nested. Claude Code has the same limit.
const IMPORT_DEPTH: usize = 5;
const RULE_LIMIT: usize = 200;
/// The heading of a rule is this text, followed by the file's name.
pub const FROM_FILE: &str = "The user's standing instructions, from ";
pub const LISTING: &str = "More rules; read those that are relevant to the task";

pub struct Rules<'a> {
    run_context: &'a RunContext,
    files: RuleFiles<'a>,
    rules: Vec<Rule>,
    /// The real paths of the loaded files, so that a link or a second import does not load a file again.
    seen: HashSet<PathBuf>,
    pub errors: Vec<DocumentError>,
}

struct Rule {
    name: String,
    text: String,
    condition: Condition,
}

/// The owner of a rule file decides where its links and imports may lead.
#[derive(Clone, Copy, PartialEq)]
enum Owner {
    User,
    Workspace,
}

impl<'a> Rules<'a> {
    /// Loads the rules that apply to every prompt.
    pub fn for_every_prompt(run_context: &'a RunContext) -> Self {
        let mut rules = Self::load_top_level(RuleFiles::on_disk(run_context), true);
        rules.rules.retain(|rule| matches!(rule.condition, Condition::Always | Condition::Relevant(_)));
        rules
    }

    /// Loads the rules that apply because the model has touched these files.
    pub fn for_files(run_context: &'a RunContext, paths: &[&Path]) -> Self {
        let mut rules = Self::load_top_level(RuleFiles::on_disk(run_context), false);
        rules.add_from_parent_folders(paths.iter().copied());
        rules.rules.retain(|rule| rule.condition.is_met_by(paths));
        rules
    }

    /// Loads the top-level rules and those in the folders above these paths, whichever files they are for.
    pub fn near(run_context: &'a RunContext, paths: &[PathBuf]) -> Self {
        let mut rules = Self::load_top_level(RuleFiles::on_disk(run_context), true);
        rules.add_from_parent_folders(paths.iter().map(PathBuf::as_path));
        rules.rules.retain(|rule| !matches!(rule.condition, Condition::Manual));
        rules
    }

    /// Loads the rules for work on these files, with the project's rules as a commit has them. `ignored` names the rule
    /// files that git ignores, which are read from the disk.
    pub fn of_commit(
        run_context: &'a RunContext,
        commit: &'a CommitFiles,
        ignored: &'a [String],
        paths: &[&Path],
    ) -> Self {
        let mut rules = Self::load_top_level(RuleFiles { run_context, commit: Some(commit), ignored }, true);
        rules.add_from_parent_folders(paths.iter().copied());
        let always = |condition: &Condition| matches!(condition, Condition::Always | Condition::Relevant(_));
        rules.rules.retain(|rule| always(&rule.condition) || rule.condition.is_met_by(paths));
        rules
    }

    pub async fn all(run_context: &'a RunContext) -> Self {
        let mut rules = Self::load_top_level(RuleFiles::on_disk(run_context), true);
        let root = run_context.workspace.root();
        let listed =
            git(root, ["ls-files", "-z", "--cached", "--others", "--exclude-standard"]).await.unwrap_or_default();
        let is_rule = |path: &&str| IN_ANY_FOLDER.iter().any(|name| path.ends_with(name)) || path.contains(FOLDERS[0]);
        let paths: Vec<_> =
            String::from_utf8_lossy(&listed).split('\0').filter(is_rule).map(|path| root.join(path)).collect();
        rules.add_from_parent_folders(paths.iter().map(PathBuf::as_path));
        rules
    }

    pub fn instructions(&self) -> impl Iterator<Item = Instruction> {
        let (described, whole): (Vec<_>, Vec<_>) =
            self.rules.iter().partition(|rule| matches!(rule.condition, Condition::Relevant(_)));
        let line = |rule: &&Rule| {
            if let Condition::Relevant(about) = &rule.condition {
                Some(format!("- {}: {about}", rule.name))
            } else {
                None
            }
        };
        let lines: Vec<_> = described.iter().filter_map(line).collect();
        let heading = LISTING.into();
        let listing = (!lines.is_empty()).then(|| Instruction { heading, text: lines.join("\n"), needs: Some("read") });
        let instruction = |Rule { name, text, .. }: &Rule| Instruction {
            heading: format!("{FROM_FILE}{name}"),
            text: text.clone(),
            needs: None,
        };
        whole.into_iter().map(instruction).chain(listing)
    }

    pub fn rows(&self) -> impl Iterator<Item = (String, String)> {
        self.rules.iter().map(|Rule { name, condition, .. }| {
            let condition = match condition {
                Condition::Always => "always".into(),
                Condition::Files(folder, globs) if globs.is_empty() => {
                    format!("for files in {}", self.run_context.workspace.show(folder))
                }
                Condition::Files(_, globs) => format!("for {}", globs.join(", ")),
                Condition::Relevant(_) => "when the model finds it relevant".into(),
                Condition::Manual => "only when you attach it".into(),
            };
            (name.clone(), condition)
        })
    }

    /// Loads the user's rules and those at the workspace's root. `with_plain` includes the files that have no front
    /// matter.
    fn load_top_level(files: RuleFiles<'a>, with_plain: bool) -> Self {
        let run_context = files.run_context;
        let mut rules = Self { run_context, files, rules: Vec::new(), seen: HashSet::new(), errors: Vec::new() };
        let root = run_context.workspace.root();
        let home = run_context.home();
        let users = home.iter().chain([&run_context.paths().config]).map(|folder| (folder.as_path(), Owner::User));
        for (folder, owner) in users.chain([(root, Owner::Workspace)]) {
            let others = IN_HOME.iter().filter(|_| Some(folder) == home.as_deref());
            for name in IN_ANY_FOLDER.iter().chain(&AT_TOP_LEVEL).chain(others).filter(|_| with_plain) {
                rules.add_plain(&folder.join(name), owner, Condition::Always);
            }
            rules.add_conditional(folder, root, owner, Condition::Always);
        }
        rules
    }

    fn add_from_parent_folders<'p>(&mut self, paths: impl Iterator<Item = &'p Path>) {
        let root = self.run_context.workspace.root();
        let folders = paths.flat_map(Path::ancestors).filter(|folder| folder.starts_with(root) && *folder != root);
        let files = self.files;
        for folder in folders.collect::<BTreeSet<_>>().into_iter().filter(|folder| files.is_folder(folder)) {
            let condition = Condition::Files(folder.into(), Vec::new());
            IN_ANY_FOLDER
                .iter()
                .for_each(|name| self.add_plain(&folder.join(name), Owner::Workspace, condition.clone()));
            self.add_conditional(folder, folder, Owner::Workspace, condition);
        }
    }

    fn add_plain(&mut self, path: &Path, owner: Owner, condition: Condition) {
        let Some(document) = self.read(path, (owner == Owner::User).then_some(Path::new("/"))) else { return };
        let has_imports =
            path.file_name().is_some_and(|name| name.to_ascii_lowercase().as_encoded_bytes().starts_with(b"claude."));
        // The user's file may import from its own folder, unless that is their whole home folder.
        let real = self.run_context.workspace.place(path).real;
        let import_folder = real.parent().filter(|import_folder| {
            owner == Owner::User && self.run_context.home().is_none_or(|home| !home.starts_with(import_folder))
        });
        self.push(&document, document.text(), &condition);
        if has_imports {
            self.import(&document, import_folder, &condition, IMPORT_DEPTH);
        }
    }

    fn import(&mut self, importer: &Document, import_folder: Option<&Path>, condition: &Condition, depth: usize) {
        let Some(real) = self.files.real_file(importer.path()) else { return };
        let locate = |named: &str| real.with_file_name(vantage_config::expand_home(named, self.run_context.home()));
        // A mention that names no file is a person or a package.
        let imports: Vec<_> = mentions::in_prose(importer.text())
            .filter(|_| depth > 0)
            .filter_map(|mention| {
                mention.paths().find_map(|named| Some((named, locate(named), self.files.real_file(&locate(named))?)))
            })
            .collect();
        for (named, path, real) in imports {
            if let Err(error) = self.run_context.check_auto_load(&path, import_folder) {
                self.errors.push(importer.error_at(named, format!("the import @{named}, since {}", error.cause)));
            } else if let Some(document) = self.read(&real, import_folder) {
                self.push(&document, document.text(), condition);
                self.import(&document, import_folder, condition, depth - 1);
            }
        }
    }

    fn add_conditional(&mut self, folder: &Path, base: &Path, owner: Owner, unconditional: Condition) {
        let files = self.files;
        for path in FOLDERS.iter().flat_map(|name| files.find(&folder.join(name), &["mdc", "md"])) {
            let Some(document) = self.read(&path, (owner == Owner::User).then_some(Path::new("/"))) else { continue };
            let document = document.with_quoted_values(&["globs", "applyTo", "description"]);
            match condition::parse(&document, base, &unconditional) {
                Ok((condition, text)) => self.push(&document, text, &condition),
                Err(error) => self.errors.push(error),
            }
        }
    }

    fn read(&mut self, path: &Path, allowed_folder: Option<&Path>) -> Option<Document> {
        let is_new = self.seen.len() < RULE_LIMIT && self.seen.insert(self.files.real_file(path)?);
        is_new.then(|| self.files.read(path, allowed_folder))?.map_err(|error| self.errors.push(error)).ok()
    }

    fn push(&mut self, document: &Document, text: &str, condition: &Condition) {
        let text = text.trim();
        let is_copy = matches!(condition, Condition::Always)
            && self.rules.iter().any(|rule| matches!(rule.condition, Condition::Always) && rule.text == text);
        if !text.is_empty() && !is_copy {
            self.rules.push(Rule {
                name: self.run_context.workspace.show(document.path()),
                text: text.into(),
                condition: condition.clone(),
            });
        }
    }
}
