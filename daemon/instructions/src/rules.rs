//! Rule files, in the formats of the other agents too. All that exist apply, the user's first.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use vantage_agent::{Briefing, Surroundings};
use vantage_config::{Document, DocumentError};
use vantage_workspace::git;

use crate::mentions;
use crate::when::{self, When};

const IN_ANY_FOLDER: [&str; 3] = ["AGENTS.md", "CLAUDE.md", "CLAUDE.local.md"];
/// Below the top, a file with one of the first two names is more likely a page about agents.
const AT_THE_TOP: [&str; 5] =
    ["agents.md", "claude.md", ".claude/CLAUDE.md", ".cursorrules", ".github/copilot-instructions.md"];
const IN_HOME: [&str; 2] = [".codex/AGENTS.md", ".pi/agent/AGENTS.md"];
/// Of files whose front matter says when they apply.
const FOLDERS: [&str; 2] = [".cursor/rules", ".github/instructions"];
/// As in Claude Code.
const IMPORT_DEPTH: usize = 5;
const RULE_LIMIT: usize = 200;

pub struct Rules<'a> {
    around: &'a Surroundings,
    rules: Vec<Rule>,
    /// Real paths, so that a link or a second import adds nothing.
    seen: HashSet<PathBuf>,
    pub faults: Vec<DocumentError>,
}

struct Rule {
    name: String,
    text: String,
    when: When,
}

/// Whose folder it is, which decides how far its links and imports may lead.
#[derive(Clone, Copy, PartialEq)]
enum Owner {
    User,
    Workspace,
}

impl<'a> Rules<'a> {
    /// Those that apply to every prompt.
    pub fn standing(around: &'a Surroundings) -> Self {
        let mut rules = Self::at_the_top(around, true);
        rules.rules.retain(|rule| matches!(rule.when, When::Always | When::Relevant(_)));
        rules
    }

    /// Those that these files bring in.
    pub fn on(around: &'a Surroundings, paths: &[&Path]) -> Self {
        let mut rules = Self::at_the_top(around, false);
        rules.add_above(paths.iter().copied());
        rules.rules.retain(|rule| rule.when.is_met_by(paths));
        rules
    }

    pub async fn of_status(around: &'a Surroundings) -> Self {
        let mut rules = Self::at_the_top(around, true);
        let root = around.workspace.root();
        let listed =
            git(root, ["ls-files", "-z", "--cached", "--others", "--exclude-standard"]).await.unwrap_or_default();
        let is_rule = |path: &&str| IN_ANY_FOLDER.iter().any(|name| path.ends_with(name)) || path.contains(FOLDERS[0]);
        let paths: Vec<_> =
            String::from_utf8_lossy(&listed).split('\0').filter(is_rule).map(|path| root.join(path)).collect();
        rules.add_above(paths.iter().map(PathBuf::as_path));
        rules
    }

    pub fn briefings(&self) -> impl Iterator<Item = Briefing> {
        let (described, whole): (Vec<_>, Vec<_>) =
            self.rules.iter().partition(|rule| matches!(rule.when, When::Relevant(_)));
        let line = |rule: &&Rule| {
            if let When::Relevant(about) = &rule.when { Some(format!("- {}: {about}", rule.name)) } else { None }
        };
        let lines: Vec<_> = described.iter().filter_map(line).collect();
        let heading = "More rules; read those that bear on the task".into();
        let listing = (!lines.is_empty()).then(|| Briefing { heading, text: lines.join("\n"), needs: Some("read") });
        let briefing = |Rule { name, text, .. }: &Rule| Briefing {
            heading: format!("The user's standing instructions, from {name}"),
            text: text.clone(),
            needs: None,
        };
        whole.into_iter().map(briefing).chain(listing)
    }

    pub fn rows(&self) -> impl Iterator<Item = (String, String)> {
        self.rules.iter().map(|Rule { name, when, .. }| {
            let when = match when {
                When::Always => "always".into(),
                When::Touched(folder, globs) if globs.is_empty() => {
                    format!("for files in {}", self.around.workspace.show(folder))
                }
                When::Touched(_, globs) => format!("for {}", globs.join(", ")),
                When::Relevant(_) => "when the model finds it relevant".into(),
                When::Attached => "only when you attach it".into(),
            };
            (name.clone(), when)
        })
    }

    /// Files with no front matter always apply, so only `standing` has a use for them.
    fn at_the_top(around: &'a Surroundings, with_plain: bool) -> Self {
        let mut rules = Self { around, rules: Vec::new(), seen: HashSet::new(), faults: Vec::new() };
        let (root, home) = (around.workspace.root(), around.home());
        let users = home.iter().chain([&around.paths().config]).map(|folder| (folder.as_path(), Owner::User));
        for (folder, owner) in users.chain([(root, Owner::Workspace)]) {
            let others = IN_HOME.iter().filter(|_| Some(folder) == home.as_deref());
            for name in IN_ANY_FOLDER.iter().chain(&AT_THE_TOP).chain(others).filter(|_| with_plain) {
                rules.add_plain(&folder.join(name), owner, When::Always);
            }
            rules.add_conditional(folder, root, owner, When::Always);
        }
        rules
    }

    fn add_above<'p>(&mut self, paths: impl Iterator<Item = &'p Path>) {
        let root = self.around.workspace.root();
        let folders = paths.flat_map(Path::ancestors).filter(|folder| folder.starts_with(root) && *folder != root);
        for folder in folders.collect::<BTreeSet<_>>().into_iter().filter(|folder| folder.is_dir()) {
            let when = When::Touched(folder.into(), Vec::new());
            IN_ANY_FOLDER.iter().for_each(|name| self.add_plain(&folder.join(name), Owner::Workspace, when.clone()));
            self.add_conditional(folder, folder, Owner::Workspace, when);
        }
    }

    fn add_plain(&mut self, path: &Path, owner: Owner, when: When) {
        let Some(document) = self.read(path, (owner == Owner::User).then_some(Path::new("/"))) else { return };
        let has_imports =
            path.file_name().is_some_and(|name| name.to_ascii_lowercase().as_encoded_bytes().starts_with(b"claude."));
        // The user's file may import from its own folder, but the whole of their home is too much.
        let real = self.around.workspace.place(path).real;
        let own = real
            .parent()
            .filter(|own| owner == Owner::User && self.around.home().is_none_or(|home| !home.starts_with(own)));
        self.push(&document, document.text(), &when);
        if has_imports {
            self.import(&document, own, &when, IMPORT_DEPTH);
        }
    }

    fn import(&mut self, importer: &Document, own: Option<&Path>, when: &When, depth: usize) {
        let real = self.around.workspace.place(importer.path()).real;
        let locate = |named: &str| {
            let from_home = named.strip_prefix("~/").zip(self.around.home()).map(|(rest, home)| home.join(rest));
            from_home.unwrap_or_else(|| real.with_file_name(named))
        };
        // A mention that names no file is a person or a package.
        let imports: Vec<_> = mentions::in_prose(importer.text())
            .filter(|_| depth > 0)
            .filter_map(|mention| mention.paths().map(|named| (named, locate(named))).find(|(_, path)| path.is_file()))
            .collect();
        for (named, path) in imports {
            if let Err(fault) = self.around.check_unasked(&path, own) {
                self.faults.push(importer.error_at(named, format!("the import @{named}, since {}", fault.cause)));
            } else if let Some(document) = self.read(&self.around.workspace.place(path).real, own) {
                self.push(&document, document.text(), when);
                self.import(&document, own, when, depth - 1);
            }
        }
    }

    fn add_conditional(&mut self, folder: &Path, base: &Path, owner: Owner, unconditional: When) {
        for (_, path) in FOLDERS.iter().flat_map(|name| Document::find(&folder.join(name), &["mdc", "md"])) {
            let Some(document) = self.read(&path, (owner == Owner::User).then_some(Path::new("/"))) else { continue };
            let document = document.with_quoted_values(&["globs", "applyTo", "description"]);
            match when::of(&document, base, &unconditional) {
                Ok((when, text)) => self.push(&document, text, &when),
                Err(fault) => self.faults.push(fault),
            }
        }
    }

    fn read(&mut self, path: &Path, also: Option<&Path>) -> Option<Document> {
        let is_new = path.is_file() && self.seen.len() < RULE_LIMIT && self.seen.insert(path.canonicalize().ok()?);
        is_new.then(|| self.around.read_unasked(path, also))?.map_err(|fault| self.faults.push(fault)).ok()
    }

    fn push(&mut self, document: &Document, text: &str, when: &When) {
        let text = text.trim();
        let is_copy = matches!(when, When::Always)
            && self.rules.iter().any(|rule| matches!(rule.when, When::Always) && rule.text == text);
        if !text.is_empty() && !is_copy {
            self.rules.push(Rule {
                name: self.around.workspace.show(document.path()),
                text: text.into(),
                when: when.clone(),
            });
        }
    }
}
