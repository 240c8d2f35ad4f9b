//! Stores the OAuth tokens for one URL. Only the owner can read the file, and the gate treats it as a secret.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use rmcp::transport::auth::OAuthClientConfig;
use rmcp::transport::{AuthError, AuthorizationManager, CredentialRefreshGuard, CredentialStore, StoredCredentials};
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;
use vantage_config::private_file;
use vantage_workspace::blocking;
use vantage_workspace::digest;

use crate::error::ServerError;
use crate::http::http_client;
use crate::secrets::Secrets;
use vantage_model::Network;

/// Allows one refresh at a time. Workspaces share a login, and a refresh token often works only once.
static REFRESHING: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());

#[derive(Clone)]
pub struct TokenStore {
    path: PathBuf,
    url: Url,
    network: Network,
    secrets: Secrets,
    /// A refresh needs the client secret, but rmcp does not store it.
    pub(super) client_secret: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    client_secret: Option<String>,
    credentials: StoredCredentials,
}

impl TokenStore {
    pub fn new(data: &Path, url: Url, network: Network, secrets: Secrets) -> Self {
        let path = data.join("mcp").join(digest(url.as_str().as_bytes())).join("credentials.json");
        Self { path, url, network, secrets, client_secret: None }
    }

    /// Returns the manager that authorizes requests, or `None` if no login is stored.
    pub async fn resume(self) -> Result<Option<AuthorizationManager>, ServerError> {
        let Some(Stored { client_secret, credentials }) = self.read().await? else { return Ok(None) };
        let mut manager = self.manager().await?;
        let client = OAuthClientConfig::new(credentials.client_id, self.url.as_str());
        manager.set_credential_store(Self { client_secret: client_secret.clone(), ..self });
        if !manager.initialize_from_store().await? {
            return Ok(None);
        }
        if let Some(secret) = client_secret {
            manager.configure_client(client.with_client_secret(secret))?;
        }
        Ok(Some(manager))
    }

    /// Deletes the stored login. Returns whether there was one.
    pub async fn forget(&self) -> Result<bool, AuthError> {
        match tokio::fs::remove_file(&self.path).await {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            removed => removed.map(|()| true).map_err(|error| self.unusable(error)),
        }
    }

    pub(super) async fn manager(&self) -> Result<AuthorizationManager, ServerError> {
        // A company's server and its login are often on private addresses.
        let mut manager = AuthorizationManager::new_allowing_private_addresses(self.url.clone()).await?;
        if !self.network.is_plain() {
            manager.with_client(http_client(self.network.clone()).await?)?;
        }
        Ok(manager)
    }

    /// Reads the stored login. A damaged file counts as no login, and the next login replaces it.
    async fn read(&self) -> Result<Option<Stored>, AuthError> {
        match tokio::fs::read(&self.path).await {
            Ok(bytes) => Ok(serde_json::from_slice(&bytes).ok().inspect(|stored| self.register_secrets(stored))),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(self.unusable(error)),
        }
    }

    fn register_secrets(&self, stored: &Stored) {
        let tokens = json!(stored.credentials.token_response);
        let secrets =
            [tokens["access_token"].as_str(), tokens["refresh_token"].as_str(), stored.client_secret.as_deref()];
        secrets.into_iter().flatten().for_each(|secret| self.secrets.add(secret, true));
    }

    fn unusable(&self, error: io::Error) -> AuthError {
        AuthError::CredentialStoreError(format!("{}: {error}", self.path.display()))
    }
}

#[async_trait]
impl CredentialStore for TokenStore {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(self.read().await?.map(|stored| stored.credentials))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        let stored = Stored { client_secret: self.client_secret.clone(), credentials };
        let path = self.path.clone();
        self.register_secrets(&stored);
        let written = blocking(move || private_file::write(&path, json!(stored).to_string().as_bytes())).await;
        written.map_err(|error| self.unusable(error))
    }

    async fn clear(&self) -> Result<(), AuthError> {
        self.forget().await.map(drop)
    }

    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        Ok(Some(CredentialRefreshGuard::new(REFRESHING.lock().await)))
    }
}
