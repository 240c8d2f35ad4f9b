//! Conversations that work in a worktree, which is a private copy of a workspace. That workspace is its *origin*.
//!
//! Vantage keeps *snapshots* of each worktree. Its *base* is the snapshot that the origin has already got, so the work to
//! apply is the difference between the base and the latest snapshot. `vantage_workspace::git::worktree` does the git work.
//!
//! The public functions that change something must not be dropped half-way.

mod apply;
mod best_of;
mod clean_up;
mod create;
mod inspect;
mod left_behind;
mod open;
mod paths;
mod publish;
mod ranking;
mod setup;
mod sub_agent;

pub use apply::{apply, hand_back};
pub use best_of::start_best_of;
pub use clean_up::{discard, restore};
pub(crate) use clean_up::{erase_unowned, prepare_deletion, recover};
pub use create::create;
pub(crate) use inspect::describe;
pub use inspect::{checkups, comparison, diff, get};
pub use open::save;
pub(crate) use open::{Projects, begin_first_snapshot};
pub(crate) use paths::{check_present, move_context_into};
pub use publish::commit;
pub use ranking::best_of;
pub(crate) use ranking::verdict;
pub(crate) use sub_agent::{bring_back, create_for_sub_agent};
