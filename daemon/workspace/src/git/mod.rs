//! Everything that Vantage asks of git. The user's repository is only read, unless they ask for a new branch.

mod blobs;
mod changed_files;
mod checkout;
mod command;
mod commit_files;
mod contents;
mod diff;
mod history;
mod index;
mod listing;
mod overview;
mod patch;
mod refs;
mod reftable;
mod renames;
mod repository;
mod scratch;
mod search;
mod stored;
mod tracked;
mod uncommitted;
pub mod worktree;

pub(crate) use blobs::Blobs;
pub use blobs::{BlobReader, is_checkout_of};
pub use changed_files::ChangedFile;
pub use checkout::CheckoutReader;
pub use command::{Git, git};
pub use commit_files::{CommitFiles, FileKind};
pub use diff::Diff;
pub use history::{Commit, blame, is_ancestor, log};
pub(crate) use index::IndexStat;
pub use listing::{ignored_among, ignored_files, listing_error, untracked_files, unusable_name};
pub use overview::{GitOverview, Uncommitted};
pub use patch::{Hunk, PatchLine};
pub use refs::{
    WORKTREE, current_branch, empty_tree, head, merge_base, parent_of, pin, remote_urls, repository_root,
    resolve_commit,
};
pub use renames::{NewFile, added_when_removed, staged_new_files, staged_text};
pub use repository::{HeadMove, Repository};
pub use scratch::ScratchRepository;
pub use search::{Pattern, SearchHit};
pub(crate) use tracked::TrackedFiles;
pub use uncommitted::uncommitted_patch;
