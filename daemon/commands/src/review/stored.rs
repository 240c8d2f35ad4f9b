//! A workspace's latest review, and what the user does with its findings.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use crate::comparison::Diff;
use crate::location::{self, Lines};
use crate::tour::diff::Sides;
use serde::{Deserialize, Serialize};
use vantage_agent::{Agent, Scope};
use vantage_changes::text::{Document, replace};
use vantage_changes::{Author, Landing};
use vantage_protocol::{ErrorCode, FileChanges, Problem, Review, SessionId, Side};
use vantage_store::Store;
use vantage_workspace::{Workspace, project_of};

use super::findings::{Edit, Pinpointed};

#[derive(Serialize, Deserialize)]
struct Stored {
    /// Without its findings.
    review: Review,
    found: Vec<Pinpointed>,
    /// The review's. To undo that run is to take back its fixes.
    session: SessionId,
    run: String,
}

/// Makes this the workspace's latest review, less what the user has dismissed.
///
/// A model words a finding anew each time, so a dismissal covers all findings on its line, but for graver ones.
pub(super) async fn keep(
    scope: &Scope,
    diff: &Diff,
    mut review: Review,
    mut found: Vec<Pinpointed>,
) -> Result<Review, Problem> {
    let (store, workspace) = (scope.around.store(), scope.workspace());
    found.sort_by_cached_key(|Pinpointed { finding, .. }| {
        (Reverse(finding.severity), finding.file.clone(), finding.line)
    });
    let mut ids = HashSet::new();
    found.retain(|it| ids.insert(it.finding.id.clone()));
    let mut sides = Sides::of(diff);
    for Pinpointed { finding: old, fingerprint, .. } in dismissals(store, workspace).await? {
        let file = diff.file(&old.file).map_or(&old.file, |changed| &changed.path);
        if found.iter().any(|it| it.finding.file == *file) {
            let line = sides.lines(file, old.side).await.ok().and_then(|lines| fingerprint.find(lines));
            found.retain(|Pinpointed { finding: new, .. }| {
                (&new.file, new.side, Some(new.line)) != (file, old.side, line) || new.severity > old.severity
            });
        }
    }
    review.dismissed = ids.len() - found.len();
    let Author { session, owner: run, .. } = scope.author.clone();
    let stored = Stored { review, found, session, run };
    store.set_review(workspace.root(), &stored.session, &stored).await?;
    present(store, workspace, stored).await
}

pub async fn latest(store: &Store, workspace: &Workspace) -> Result<Review, Problem> {
    present(store, workspace, load(store, workspace).await?).await
}

pub async fn dismiss(store: &Store, workspace: &Workspace, id: &str) -> Result<Review, Problem> {
    let stored = load(store, workspace).await?;
    store.add_dismissal(&project_of(workspace.root()), id, stored.finding(id)?).await?;
    present(store, workspace, stored).await
}

pub async fn forget_dismissals(store: &Store, workspace: &Workspace) -> Result<u64, Problem> {
    Ok(store.remove_dismissals(&project_of(workspace.root())).await?)
}

/// Applies a finding's fix to the workspace, as a pending hunk.
pub async fn fix(agent: &Agent, workspace: &Workspace, id: &str) -> Result<FileChanges, Problem> {
    let stored = load(agent.store(), workspace).await?;
    let Pinpointed { finding, edit, site, .. } = stored.finding(id)?;
    let refusal = |cause: &str| ErrorCode::Conflict.because(format!("Cannot fix \"{}\": {cause}.", finding.title));
    let (edit @ Edit { old_text, new_text }, site) =
        edit.as_ref().zip(site.as_ref()).ok_or_else(|| refusal("the review gave no fix for it"))?;
    let place = location::inside(workspace, &finding.file).map_err(|cause| refusal(&cause))?;
    let mut file = agent.changes().open(workspace, &place, Landing::Usual).await?;
    let bytes = file.bytes().ok_or_else(|| refusal(&format!("the working tree has no {place}")))?;
    // A fix that only adds to its old text would apply again and again.
    if new_text.contains(old_text.as_str()) && Document::new(bytes).text().contains(new_text.as_str()) {
        return Err(refusal(&format!("{place} has that fix already")));
    }
    let fixed = replace(bytes, old_text, new_text)
        .map_err(|mismatch| refusal(&format!("{place} differs from what was reviewed, and {}", mismatch.brief())))?;
    let lines = Lines::new(&String::from_utf8_lossy(bytes));
    if !edit.start(&lines).is_ok_and(|line| site.is_surely_at(&lines, line)) {
        return Err(refusal(&format!(
            "{place} differs from what was reviewed, and has that text only amid other code. Check out the reviewed \
             version, or review again"
        )));
    }
    let author = Author::new(stored.session.clone(), stored.run.clone());
    file.write(Some(&fixed), &author, vantage_changes::Review::Pending).await?;
    drop(file);
    Ok(agent.changes().hunks(workspace, &place).await?)
}

impl Stored {
    fn finding(&self, id: &str) -> Result<&Pinpointed, Problem> {
        let missing =
            || ErrorCode::NotFound.because(format!("The latest review has no finding `{id}`. Look at it again."));
        self.found.iter().find(|it| it.finding.id == id).ok_or_else(missing)
    }
}

async fn load(store: &Store, workspace: &Workspace) -> Result<Stored, Problem> {
    store.review(workspace.root()).await?.ok_or_else(|| {
        let root = workspace.root().display();
        ErrorCode::NotFound.because(format!("{root} has no review. Make one with :VantageReview or `vantage review`."))
    })
}

async fn dismissals(store: &Store, workspace: &Workspace) -> Result<Vec<Pinpointed>, Problem> {
    Ok(store.dismissals(&project_of(workspace.root())).await?)
}

/// The review with the findings that still stand, each found anew in the workspace.
async fn present(store: &Store, workspace: &Workspace, stored: Stored) -> Result<Review, Problem> {
    let Stored { mut review, found, .. } = stored;
    let dismissed: HashSet<_> =
        dismissals(store, workspace).await?.into_iter().map(|it| (it.finding.id, it.finding.severity.name())).collect();
    let mut texts = HashMap::new();
    for Pinpointed { mut finding, fingerprint, .. } in found {
        if dismissed.contains(&(finding.id.clone(), finding.severity.name())) {
            review.dismissed += 1;
            continue;
        }
        if finding.side == Side::Right {
            if !texts.contains_key(&finding.file) {
                texts.insert(finding.file.clone(), text_of(workspace, &finding.file).await.unwrap_or_default());
            }
            finding.current_line = fingerprint.find(&texts[&finding.file]);
        }
        review.findings.push(finding);
    }
    Ok(review)
}

async fn text_of(workspace: &Workspace, file: &str) -> Option<Lines> {
    location::read(workspace, &location::inside(workspace, file).ok()?).await.ok()
}
