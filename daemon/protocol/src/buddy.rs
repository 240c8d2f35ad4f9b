//! The buddy session and its lens.
