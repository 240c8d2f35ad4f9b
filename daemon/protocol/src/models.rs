//! Models, providers and logins.
