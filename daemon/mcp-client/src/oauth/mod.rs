//! OAuth logins to servers. rmcp does discovery, registration, PKCE and refresh.

mod login;
mod vault;

pub use login::Login;
pub use vault::Vault;
