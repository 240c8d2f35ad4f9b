//! Walkthroughs and diff tours. Each lives in a file under `.vantage/`, which another agent may write as well.

mod artifact;
pub mod diff;
pub(crate) mod guide;
pub mod walkthrough;
