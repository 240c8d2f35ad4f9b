//! OAuth logins to servers. rmcp does discovery, registration, PKCE and refresh.

mod login;
mod token_store;

pub use login::Login;
pub use token_store::TokenStore;
