//! Privacy rules, which limit a folder to certain providers or keep files from all providers.

use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use vantage_config::RuleSet;
use vantage_protocol::{ErrorCode, Problem};

/// The folders and files that one provider may not see.
#[derive(Default)]
pub struct Privacy(Vec<Restriction>);

#[derive(Clone)]
struct Restriction {
    folder: PathBuf,
    /// In a worktree, this is the folder that `folder` is a copy of. The patterns are about that one.
    original: Option<PathBuf>,
    source: String,
    kind: RestrictionKind,
}

#[derive(Clone)]
enum RestrictionKind {
    /// The whole folder is limited to these providers.
    OnlyProviders(Vec<String>),
    /// The provider is permitted by name, but the named later layer has changed what that name points to.
    ProviderRedefined(String),
    ExcludedFiles(Gitignore),
}

impl Privacy {
    /// Compiles the rules for `provider`. `resolve` turns a folder from the settings into its real path.
    pub fn compile(sets: &[RuleSet], provider: &str, resolve: impl Fn(&Path) -> PathBuf) -> Result<Self, Problem> {
        let mut restrictions = Vec::new();
        for (layer, RuleSet { source, privacy, .. }) in sets.iter().enumerate() {
            let redefining = sets[layer + 1..].iter().find(|later| later.providers.iter().any(|name| name == provider));
            for rule in privacy {
                let folder = resolve(rule.folder.as_deref().unwrap_or(Path::new(".")));
                let provider_limit = rule.providers.as_ref().and_then(|permitted| {
                    match permitted.iter().any(|name| name.eq_ignore_ascii_case(provider)) {
                        true => redefining.map(|later| RestrictionKind::ProviderRedefined(later.source.clone())),
                        false => Some(RestrictionKind::OnlyProviders(permitted.clone())),
                    }
                });
                let files = excluded(&folder, &rule.exclude).map_err(|error| {
                    ErrorCode::InvalidSettings.because(format!("Bad setting `privacy.exclude` in {source}: {error}."))
                })?;
                let kinds = provider_limit
                    .into_iter()
                    .chain((!files.is_empty()).then_some(RestrictionKind::ExcludedFiles(files)));
                restrictions.extend(kinds.map(|kind| Restriction {
                    folder: folder.clone(),
                    original: None,
                    source: source.clone(),
                    kind,
                }));
            }
        }
        Ok(Self(restrictions))
    }

    /// Compiles only the rules that keep files from every provider.
    pub fn for_all_providers(sets: &[RuleSet], resolve: impl Fn(&Path) -> PathBuf) -> Result<Self, Problem> {
        let Self(mut restrictions) = Self::compile(sets, "", resolve)?;
        restrictions.retain(|restriction| matches!(restriction.kind, RestrictionKind::ExcludedFiles(_)));
        Ok(Self(restrictions))
    }

    /// Makes the rules about the files of `origin` apply to their copies in `worktree` too.
    pub fn also_in(mut self, worktree: &Path, origin: &Path) -> Self {
        let for_copy = |restriction: &Restriction| {
            let (folder, original) = match restriction.folder.strip_prefix(origin) {
                Ok(inside) => (worktree.join(inside).components().collect(), restriction.folder.clone()),
                Err(_) if origin.starts_with(&restriction.folder) => (worktree.into(), origin.into()),
                Err(_) => return None,
            };
            Some(Restriction { folder, original: Some(original), ..restriction.clone() })
        };
        let copies: Vec<_> = self.0.iter().filter_map(for_copy).collect();
        self.0.extend(copies);
        self
    }

    /// Returns the reason why `path` may not be sent to the provider, or `None` if it may be sent.
    pub fn denial(&self, path: &Path) -> Option<String> {
        self.0.iter().filter(|restriction| path.starts_with(&restriction.folder)).find_map(
            |Restriction { folder, original, source, kind }| {
                let in_origin = original.as_ref().zip(path.strip_prefix(folder).ok());
                let in_origin: Option<PathBuf> = in_origin.map(|(top, inside)| top.iter().chain(inside).collect());
                let folder = folder.display();
                match kind {
                    RestrictionKind::OnlyProviders(permitted) => {
                        Some(format!("`privacy` in {source} confines {folder} to: {}", permitted.join(", ")))
                    }
                    RestrictionKind::ProviderRedefined(later) => Some(format!(
                        "`privacy` in {source} confines {folder} to a provider that {later} may not change"
                    )),
                    RestrictionKind::ExcludedFiles(files) => {
                        let judged = in_origin.as_deref().unwrap_or(path);
                        let is_excluded = judged != files.path()
                            && files.matched_path_or_any_parents(judged, path.is_dir()).is_ignore();
                        is_excluded.then(|| format!("`privacy` in {source} excludes {}", path.display()))
                    }
                }
            },
        )
    }

    /// Whether the provider `earlier` may see a folder under `root` that this provider may not see.
    pub fn is_stricter_than(&self, earlier: &str, root: &Path) -> bool {
        let permits_earlier = |restriction: &Restriction| match &restriction.kind {
            RestrictionKind::OnlyProviders(permitted) => {
                permitted.iter().any(|name| name.eq_ignore_ascii_case(earlier))
            }
            _ => false,
        };
        self.0.iter().any(|restriction| restriction.folder.starts_with(root) && permits_earlier(restriction))
    }

    /// The folders that the rules are about.
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().map(|restriction| &*restriction.folder)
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
