//! A workspace's latest review, and what the user does with its findings.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use vantage_agent::{RunContext, ToolContext};
use vantage_changes::text::{Document, from_utf8, replace, to_utf8};
use vantage_changes::{Author, WriteTarget};
use vantage_protocol::{ErrorCode, FileChanges, Problem, Review, SessionId, Side};
use vantage_secrets::Check;
use vantage_store::Store;
use vantage_workspace::git::Diff;
use vantage_workspace::{Workspace, project_of};

use super::findings::{Edit, LocatedFinding};
use crate::location::diff::DiffFiles;
use crate::location::{self, Lines};

#[derive(Serialize, Deserialize)]
struct StoredReview {
    /// The review with an empty list of findings. The findings are in `found`.
    review: Review,
    found: Vec<LocatedFinding>,
    /// The session and run of the review. Undoing that run takes back the fixes that were applied.
    session: SessionId,
    run: String,
}

/// Stores this as the workspace's latest review, without the findings that the user has dismissed.
///
/// A model words a finding differently each time. So a dismissal covers all findings on its line, except more severe ones.
pub(super) async fn save(
    context: &ToolContext,
    diff: &Diff,
    mut review: Review,
    mut found: Vec<LocatedFinding>,
) -> Result<Review, Problem> {
    let store = context.run_context.store();
    let workspace = context.workspace();
    found.sort_by_cached_key(|LocatedFinding { finding, .. }| {
        (Reverse(finding.severity), finding.file.clone(), finding.line)
    });
    let mut ids = HashSet::new();
    found.retain(|located| ids.insert(located.finding.id.clone()));
    let mut files = DiffFiles::of(diff);
    for LocatedFinding { finding: old, fingerprint, .. } in dismissals(store, workspace).await? {
        let file = diff.file(&old.file).map_or(&old.file, |changed| &changed.path);
        if found.iter().any(|located| located.finding.file == *file) {
            let line = files.lines(file, old.side).await.ok().and_then(|lines| fingerprint.find(lines));
            found.retain(|LocatedFinding { finding: new, .. }| {
                (&new.file, new.side, Some(new.line)) != (file, old.side, line) || new.severity > old.severity
            });
        }
    }
    review.dismissed = ids.len() - found.len();
    // These parts quote the files. The edit is kept as the model wrote it, and gets its values when it is applied.
    let filter = context.run_context.filter();
    for LocatedFinding { finding, fingerprint, edit_start, .. } in &mut found {
        filter.mask_fields(finding);
        filter.mask_fields(fingerprint);
        filter.mask_fields(edit_start);
    }
    let Author { session, owner: run, .. } = context.author.clone();
    let stored = StoredReview { review, found, session, run };
    store.set_review(workspace.root(), &stored.session, &stored).await?;
    with_current_findings(store, workspace, stored).await
}

pub async fn latest(store: &Store, workspace: &Workspace) -> Result<Review, Problem> {
    with_current_findings(store, workspace, load(store, workspace).await?).await
}

pub async fn dismiss(store: &Store, workspace: &Workspace, id: &str) -> Result<Review, Problem> {
    let stored = load(store, workspace).await?;
    store.add_dismissal(&project_of(workspace.root()), id, stored.finding(id)?).await?;
    with_current_findings(store, workspace, stored).await
}

pub async fn forget_dismissals(store: &Store, workspace: &Workspace) -> Result<u64, Problem> {
    Ok(store.remove_dismissals(&project_of(workspace.root())).await?)
}

/// Applies a finding's fix to the workspace, as a pending hunk.
pub async fn fix(run_context: &RunContext, id: &str) -> Result<FileChanges, Problem> {
    let agent = run_context.agent();
    let workspace = &run_context.workspace;
    let stored = load(agent.store(), workspace).await?;
    let LocatedFinding { finding, edit, edit_start, .. } = stored.finding(id)?;
    let refusal = |cause: &str| ErrorCode::Conflict.because(format!("Cannot fix \"{}\": {cause}.", finding.title));
    let (edit, edit_start) =
        edit.as_ref().zip(edit_start.as_ref()).ok_or_else(|| refusal("the review gave no fix for it"))?;
    let place = workspace.place_inside(&finding.file).map_err(|cause| refusal(&cause))?;
    run_context
        .authorize_users_edit(&place)
        .await
        .map_err(|denial| denial.code.because(format!("Cannot fix \"{}\". {denial}", finding.title)))?;
    run_context.refresh_secrets(Check::Quick).await;
    let mut file = agent.changes().open(workspace, &place, WriteTarget::Auto).await?;
    let encoded = file.bytes().ok_or_else(|| refusal(&format!("the working tree has no {place}")))?;
    let charset = file.charset().await;
    let bytes = &to_utf8(charset, encoded);
    let edit = edit.restored(run_context.filter(), &String::from_utf8_lossy(bytes)).map_err(|cause| refusal(&cause))?;
    let Edit { old_text, new_text } = &edit;
    // A fix that only adds to its old text would apply again and again.
    if new_text.contains(old_text.as_str()) && Document::new(bytes).text().contains(new_text.as_str()) {
        return Err(refusal(&format!("{place} has that fix already")));
    }
    let fixed = replace(bytes, old_text, new_text)
        .map_err(|mismatch| refusal(&format!("{place} differs from what was reviewed, and {}", mismatch.brief())))?;
    let lines = Lines::new(&String::from_utf8_lossy(bytes));
    if !edit.start(&lines).is_ok_and(|line| edit_start.is_surely_at(&lines, line)) {
        return Err(refusal(&format!(
            "{place} differs from what was reviewed, and has that text only amid other code. Check out the reviewed \
             version, or review again"
        )));
    }
    let fixed = from_utf8(charset, encoded, fixed).map_err(|error| refusal(&error.to_string()))?;
    let author = Author::new(stored.session.clone(), stored.run.clone());
    file.write(Some(&fixed), &author, vantage_changes::Review::Pending).await?;
    drop(file);
    Ok(agent.changes().hunks(workspace, &place).await?)
}

impl StoredReview {
    fn finding(&self, id: &str) -> Result<&LocatedFinding, Problem> {
        let missing =
            || ErrorCode::NotFound.because(format!("The latest review has no finding `{id}`. Look at it again."));
        self.found.iter().find(|located| located.finding.id == id).ok_or_else(missing)
    }
}

async fn load(store: &Store, workspace: &Workspace) -> Result<StoredReview, Problem> {
    store.review(workspace.root()).await?.ok_or_else(|| {
        let root = workspace.root().display();
        ErrorCode::NotFound.because(format!("{root} has no review. Make one with :VantageReview or `vantage review`."))
    })
}

async fn dismissals(store: &Store, workspace: &Workspace) -> Result<Vec<LocatedFinding>, Problem> {
    Ok(store.dismissals(&project_of(workspace.root())).await?)
}

/// The review with the findings that are not dismissed, each with its current line in the workspace.
async fn with_current_findings(store: &Store, workspace: &Workspace, stored: StoredReview) -> Result<Review, Problem> {
    let StoredReview { mut review, found, .. } = stored;
    let dismissed: HashSet<_> = dismissals(store, workspace)
        .await?
        .into_iter()
        .map(|located| (located.finding.id, located.finding.severity.name()))
        .collect();
    let mut texts = HashMap::new();
    for LocatedFinding { mut finding, fingerprint, .. } in found {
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
    location::read(workspace, &workspace.place_inside(file).ok()?).await.ok()
}
