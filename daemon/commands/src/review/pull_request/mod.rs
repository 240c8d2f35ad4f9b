//! Pull requests: fetching one, taking its comments in as threads, and posting a review to it.
//!
//! The pull request itself records what has been posted, in hidden `markers`. So a second post repeats nothing, even
//! from another machine or from a CI job that starts with an empty database.

mod draft;
mod forge;
mod gitea;
mod github;
mod import;
mod markers;

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::sync::Mutex;
use vantage_agent::RunContext;
use vantage_protocol::{Comparison, ComparisonTarget, ErrorCode, ImportedComments, Pinned, Problem, ReviewDraft};
use vantage_secrets::Check;
use vantage_store::review::ReviewFilter;
use vantage_workspace::git::{self, ScratchRepository};

use super::stored::StoredReview;
use super::target::scratch_folder;
use super::versions::Versions;
use draft::Placement;
use forge::{Forge, ForgeError, PullRequest};

/// In a git hook, the first five would point git at the user's repository. The last two would colour the output of `gh`.
const REMOVED_VARIABLES: [&str; 7] = [
    "GIT_DIR",
    "GIT_COMMON_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "CLICOLOR_FORCE",
    "GH_FORCE_TTY",
];

/// Held from reading what a pull request has until the post is made, so that two clients cannot both post the same.
static POSTING: Mutex<()> = Mutex::const_new(());

/// A pull request whose commits have been fetched.
pub(super) struct OpenPullRequest {
    forge: Box<dyn Forge>,
    pub pull_request: PullRequest,
    pub versions: Arc<Versions>,
}

/// Takes in the comments of a pull request as threads. `name` is as in `PullRequestCall`.
pub async fn import_comments(run_context: &Arc<RunContext>, name: Option<String>) -> Result<ImportedComments, Problem> {
    let open = OpenPullRequest::named(run_context, name).await?;
    let count = open.import().await?.count;
    Ok(ImportedComments { pull_request: open.pull_request.link, count })
}

/// Returns what `post` would post now.
pub async fn draft(run_context: &Arc<RunContext>, name: Option<String>) -> Result<ReviewDraft, Problem> {
    let open = OpenPullRequest::named(run_context, name).await?;
    open.draft(&open.import().await?, Placement::OnLines).await
}

/// Posts all that is new as one review, and returns it. `digest` is that of the draft which the user has seen.
pub async fn post(
    run_context: &Arc<RunContext>,
    name: Option<String>,
    digest: Option<String>,
) -> Result<ReviewDraft, Problem> {
    let open = OpenPullRequest::named(run_context, name).await?;
    let _posting = POSTING.lock().await;
    let mut draft = open.draft(&open.import().await?, Placement::OnLines).await?;
    if digest.is_some_and(|digest| digest != draft.digest) {
        return Err(ErrorCode::Conflict
            .because("The review has changed since you saw it, so nothing was posted. Look at it again."));
    } else if draft.body.is_empty() {
        return Ok(draft);
    }
    let mut outcome = open.forge.post(&open.pull_request, &draft).await;
    // A forge may show less of a large diff than git does, and it refuses a whole review over one line that it lacks.
    if outcome.as_ref().is_err_and(|error| error.is_invalid) && !draft.comments.is_empty() {
        draft = open.draft(&open.import().await?, Placement::InSummary).await?;
        if !draft.body.is_empty() {
            outcome = open.forge.post(&open.pull_request, &draft).await;
        }
    }
    outcome.map_err(|error| {
        if !error.is_of_reply {
            return error.into_problem("post the review");
        }
        let mut problem = error.into_problem("post a reply");
        problem.detail += " Everything before that reply was posted. Post again to send the rest.";
        problem
    })?;
    // This links the threads to their comments. If it fails, the next import does that.
    let _ = open.import().await;
    Ok(draft)
}

impl OpenPullRequest {
    /// Fetches a pull request into a scratch repository. An empty name means the pull request of the current branch.
    pub async fn open(run_context: &Arc<RunContext>, name: &str) -> Result<Self, Problem> {
        let root = git::repository_root(&run_context.workspace)?;
        let unavailable = |error: ForgeError| error.into_problem("get the pull request");
        let name = name.trim().trim_start_matches('#');
        let mut env: BTreeMap<_, _> = run_context.child_env();
        env.retain(|name, _| !REMOVED_VARIABLES.contains(&name.as_str()));
        let forge: Box<dyn Forge> = match gitea::Gitea::find(run_context, name).await.map_err(unavailable)? {
            Some(gitea) => Box::new(gitea),
            None => Box::new(github::GitHub { root: root.into(), env: env.clone() }),
        };
        let pull_request = forge.pull_request(name).await.map_err(unavailable)?;
        let PullRequest { link, remote, base_branch, base, head, .. } = &pull_request;
        if ![base, head].iter().all(|hash| hash.len() >= 40 && hash.bytes().all(|byte| byte.is_ascii_hexdigit())) {
            return Err(unavailable("the server did not name its commits".into()));
        }

        let scratch = ScratchRepository::for_pull_requests(&scratch_folder(run_context), root).await?;
        let fetched = scratch.fetch(remote, &[base, head], env, forge.git_settings()).await;
        fetched.map_err(|error| unavailable(error.to_string().into()))?;
        let base =
            git::merge_base(&scratch.root, Pinned { label: base_branch.clone(), commit: base.clone() }, head).await?;
        let target = ComparisonTarget::Commit { label: format!("pull request #{}", link.number), commit: head.clone() };
        let history = (scratch.root.clone(), head.clone());
        let versions = Versions::compare(run_context, &scratch.root, Comparison { base, target }, history).await?;
        Ok(Self { forge, pull_request, versions })
    }

    async fn named(run_context: &Arc<RunContext>, name: Option<String>) -> Result<Self, Problem> {
        run_context.refresh_secrets(Check::Full).await;
        let latest = StoredReview::find(run_context.store(), &run_context.workspace, ReviewFilter::default()).await?;
        let reviewed = latest.and_then(|stored| stored.review.pull_request).map(|link| link.url);
        Self::open(run_context, &name.or(reviewed).unwrap_or_default()).await
    }
}
