//! The login to one address, in a file that only its owner can read and that the gate takes for a secret.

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

use crate::dial::http_client;
use crate::fault::Fault;
use crate::secrets::Secrets;
use vantage_model::Network;

/// Workspaces share a login, and a refresh token is often good for one use.
static REFRESHING: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());

#[derive(Clone)]
pub struct Vault {
    path: PathBuf,
    url: Url,
    network: Network,
    secrets: Secrets,
    /// rmcp does not keep it, but a refresh needs it.
    pub(super) client_secret: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    client_secret: Option<String>,
    credentials: StoredCredentials,
}

impl Vault {
    pub fn new(data: &Path, url: Url, network: Network, secrets: Secrets) -> Self {
        let path = data.join("mcp").join(digest(url.as_str().as_bytes())).join("credentials.json");
        Self { path, url, network, secrets, client_secret: None }
    }

    /// What signs requests, if there is a login.
    pub async fn resume(self) -> Result<Option<AuthorizationManager>, Fault> {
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

    /// Says whether there was a login.
    pub async fn forget(&self) -> Result<bool, AuthError> {
        match tokio::fs::remove_file(&self.path).await {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            removed => removed.map(|()| true).map_err(|error| self.unusable(error)),
        }
    }

    pub(super) async fn manager(&self) -> Result<AuthorizationManager, Fault> {
        // A company's server and its login are often on private addresses.
        let mut manager = AuthorizationManager::new_allowing_private_addresses(self.url.clone()).await?;
        if !self.network.is_plain() {
            manager.with_client(http_client(self.network.clone()).await?)?;
        }
        Ok(manager)
    }

    /// A damaged file is no login, and the next one replaces it.
    async fn read(&self) -> Result<Option<Stored>, AuthError> {
        match tokio::fs::read(&self.path).await {
            Ok(bytes) => Ok(serde_json::from_slice(&bytes).ok().inspect(|stored| self.conceal(stored))),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(self.unusable(error)),
        }
    }

    fn conceal(&self, stored: &Stored) {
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
impl CredentialStore for Vault {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(self.read().await?.map(|stored| stored.credentials))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        let (stored, path) = (Stored { client_secret: self.client_secret.clone(), credentials }, self.path.clone());
        self.conceal(&stored);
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
