//! The files and the git work of worktrees: private copies of a workspace, in which one conversation works.
//!
//! A worktree is not registered in the user's repository. It has a repository of its own, so that its commits, branches
//! and stashes stay there, and `git gc` in the user's repository cannot harm it. Files are copied and compared byte for
//! byte, so no filter or hook of git runs. Everything here blocks.

mod branch;
mod copy;
mod ignored;
mod import;
mod listing;
mod merge;
mod origins;
mod own_repository;
mod process;
mod rejected;
mod removal;
mod snapshots;
mod unapplied;

pub use branch::{NewBranch, commit_to_branch};
pub use copy::{copy_included, create};
pub use ignored::{record_ignored_files, written_ignored_files};
pub use listing::{Listing, are_ignored};
pub use merge::{Difference, Merged, count_conflicts};
pub use origins::{first_origin_of, origin_of, set_origin};
pub use own_repository::head_of;
pub use process::check_git;
pub use rejected::{HandBack, Sides};
pub use removal::{bytes_under, keep_remaining_files, keep_what_snapshots_lack, remove_folder, restore};
pub use snapshots::{Snapshots, Source};
pub use unapplied::GitOnlyWork;
