//! Tokens and money.
