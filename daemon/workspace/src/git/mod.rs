//! Everything that Vantage asks of git. The user's repository is only ever read.

mod blobs;
mod changed_files;
mod command;
mod contents;
mod diff;
mod index;
mod listing;
mod overview;
mod patch;
mod refs;
mod reftable;
mod renames;
mod repository;
mod scratch;
mod stored;
mod tracked;

pub(crate) use blobs::Blobs;
pub use blobs::{BlobReader, is_checkout_of};
pub use changed_files::ChangedFile;
pub use command::{Git, git};
pub use contents::SearchHit;
pub use diff::Diff;
pub(crate) use index::IndexStat;
pub use listing::{ignored_files, listing_error, untracked_files, unusable_name};
pub use overview::{GitOverview, Uncommitted};
pub use refs::{WORKTREE, head, merge_base, pin, repository_root, resolve_commit};
pub use renames::{NewFile, added_when_removed, staged_new_files, staged_text};
pub use repository::{HeadMove, Repository};
pub use scratch::ScratchRepository;
pub(crate) use tracked::TrackedFiles;
