//! Connects the code index to the user's settings. `vantage_index` has the index itself.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use vantage_config::Settings;
use vantage_index::{CodeIndex, Exclusion};
use vantage_policy::{Gate, Rules};
use vantage_protocol::{Block, ErrorCode, Problem};
use vantage_workspace::git::worktree::first_origin_of;
use vantage_workspace::{Workspace, blocking};

use crate::{Agent, Definition, RunContext, ScreenedOutput, privacy_in};

impl Agent {
    /// The index as the user sees it. It has no file that is secret, that `privacy` excludes, or that a rule denies to
    /// `read`. Text for a model must come from `RunContext::code_index`.
    pub fn code_index(&self, workspace: Workspace, settings: &Settings) -> Result<CodeIndex, Problem> {
        let root = workspace.root();
        let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
        if root.parent().is_none() || home.as_ref().is_some_and(|home| home.starts_with(root)) {
            let remedy = "Use the folder of one project as the workspace.";
            let detail = format!("Cannot index {}: it holds the whole home folder. {remedy}", root.display());
            return Err(ErrorCode::TooLarge.because(detail));
        }
        let gate = Gate {
            root: root.into(),
            broad: false,
            own_files: Vec::new(),
            moves_stay_inside: false,
            rules: Rules::denying_reads(&settings.rules)?.with_origin(first_origin_of(root).as_deref()),
            privacy: privacy_in(root, &settings.rules, None, home.as_ref())?,
        };
        let has_rules = gate.has_rules_on_reading();
        let own_paths = self.own_paths_in(&workspace);
        let excludes = move |path: &Path| {
            own_paths.iter().any(|own| path.starts_with(own)) || has_rules && gate.hides_by_rule(path)
        };
        let rules = settings.rules.iter().map(|set| (&set.privacy, set.permission.deny.get("read")));
        let rules: Vec<_> = rules.filter(|(privacy, denial)| !privacy.is_empty() || denial.is_some()).collect();
        let version = BuildHasherDefault::<DefaultHasher>::default().hash_one(format!("{rules:?}"));
        Ok(self.indexes.of(workspace, Exclusion { version, excludes: Arc::new(excludes) }))
    }

    /// Vantage's own folders and files that are inside the workspace. They may hold keys and conversations.
    fn own_paths_in(&self, workspace: &Workspace) -> Vec<PathBuf> {
        let files = [self.paths.config_file(), self.paths.token(), ".vantage/config.json".into()];
        let paths = self.paths.folders().into_iter().chain(files.iter().map(PathBuf::as_path));
        let real = paths.map(|path| workspace.place(path).real);
        real.filter(|path| path.starts_with(workspace.root()) && path != workspace.root()).collect()
    }
}

impl RunContext {
    /// The index, without the files that this run may not read.
    pub fn code_index(self: &Arc<Self>) -> Result<CodeIndex, Problem> {
        let run_context = self.clone();
        let index = self.agent.code_index(self.workspace.clone(), &self.settings)?;
        Ok(index.hiding(move |path| run_context.gate.hides(path)))
    }
}

impl Definition {
    /// Adds text that was taken from files. It is screened for secrets as the result of a tool is. `paths` start at the
    /// workspace's root.
    pub async fn with_quotes(
        mut self,
        label: Option<String>,
        text: String,
        paths: Vec<String>,
        run_context: &Arc<RunContext>,
    ) -> Self {
        run_context.refresh_secrets_for_reading().await;
        let run_context = run_context.clone();
        let screened = blocking(move || {
            let root = run_context.workspace.root();
            let files: Vec<_> = paths.iter().map(|path| root.join(path)).collect();
            ScreenedOutput::of(&text, root, &files, &run_context)
        });
        let ScreenedOutput { text, quoted, .. } = screened.await;
        self.context.push(Block::Context { label, text });
        self.quoted_files.extend(quoted);
        self
    }
}
