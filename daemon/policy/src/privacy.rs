//! Where code may go: folders that are confined to some providers, and files that go to none.

use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use vantage_config::RuleSet;
use vantage_protocol::{ErrorCode, Problem};

/// What one provider may not get.
#[derive(Default)]
pub struct Privacy(Vec<Barrier>);

struct Barrier {
    folder: PathBuf,
    source: String,
    closed: Closed,
}

enum Closed {
    /// To all but these providers.
    Wholly(Vec<String>),
    /// Because a later layer has pointed the provider's name elsewhere.
    Redefined(String),
    Files(Gitignore),
}

impl Privacy {
    /// `resolve` gives the real path of a folder as it is written.
    pub fn compile(sets: &[RuleSet], provider: &str, resolve: impl Fn(&Path) -> PathBuf) -> Result<Self, Problem> {
        let mut barriers = Vec::new();
        for (layer, RuleSet { source, privacy, .. }) in sets.iter().enumerate() {
            let redefining = sets[layer + 1..].iter().find(|later| later.providers.iter().any(|name| name == provider));
            for rule in privacy {
                let folder = resolve(rule.folder.as_deref().unwrap_or(Path::new(".")));
                let confined = rule.providers.as_ref().and_then(|permitted| {
                    match permitted.iter().any(|name| name.eq_ignore_ascii_case(provider)) {
                        true => redefining.map(|later| Closed::Redefined(later.source.clone())),
                        false => Some(Closed::Wholly(permitted.clone())),
                    }
                });
                let files = excluded(&folder, &rule.exclude).map_err(|error| {
                    ErrorCode::InvalidSettings.because(format!("Bad setting `privacy.exclude` in {source}: {error}."))
                })?;
                let closed = confined.into_iter().chain((!files.is_empty()).then_some(Closed::Files(files)));
                barriers.extend(closed.map(|closed| Barrier {
                    folder: folder.clone(),
                    source: source.clone(),
                    closed,
                }));
            }
        }
        Ok(Self(barriers))
    }

    /// Why nothing at `path` may be sent, if that is so.
    pub fn bars(&self, path: &Path) -> Option<String> {
        self.0.iter().filter(|barrier| path.starts_with(&barrier.folder)).find_map(
            |Barrier { folder, source, closed }| {
                let folder = folder.display();
                match closed {
                    Closed::Wholly(permitted) => {
                        Some(format!("`privacy` in {source} confines {folder} to: {}", permitted.join(", ")))
                    }
                    Closed::Redefined(later) => Some(format!(
                        "`privacy` in {source} confines {folder} to a provider that {later} may not change"
                    )),
                    Closed::Files(files) => {
                        let is_excluded =
                            path != files.path() && files.matched_path_or_any_parents(path, path.is_dir()).is_ignore();
                        is_excluded.then(|| format!("`privacy` in {source} excludes {}", path.display()))
                    }
                }
            },
        )
    }

    /// Whether `earlier`, another provider, may have been sent something from under `root` that this one may not.
    pub fn is_stricter_than(&self, earlier: &str, root: &Path) -> bool {
        let favours = |barrier: &Barrier| matches!(&barrier.closed, Closed::Wholly(permitted) if permitted.iter().any(|name| name.eq_ignore_ascii_case(earlier)));
        self.0.iter().any(|barrier| barrier.folder.starts_with(root) && favours(barrier))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

fn excluded(folder: &Path, globs: &[String]) -> Result<Gitignore, ignore::Error> {
    let mut builder = GitignoreBuilder::new(folder);
    builder.case_insensitive(true)?;
    for glob in globs {
        builder.add_line(None, glob)?;
    }
    builder.build()
}
