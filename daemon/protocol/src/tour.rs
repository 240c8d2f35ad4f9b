//! Walkthroughs and diff tours.
