//! The OAuth login flow. The user's browser opens the server's login page, which redirects to a local port.

use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::time::Duration;

use axum::Router;
use axum::extract::Query;
use axum::http::StatusCode;
use axum::routing::get;
use rmcp::transport::{AuthorizationRequest, AuthorizationSession};
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::{CancellationToken, DropGuard};
use url::Url;
use vantage_config::McpOauth;

use super::token_store::TokenStore;
use crate::error::ServerError;

const LOGIN_TIMEOUT: Duration = Duration::from_secs(600);

type Page = (StatusCode, &'static str);

/// A login in progress. Dropping it cancels the login and closes the port.
pub struct Login {
    /// The page to open in the browser.
    pub url: Url,
    session: AuthorizationSession,
    visits: mpsc::Receiver<(HashMap<String, String>, oneshot::Sender<Page>)>,
    _listening: DropGuard,
}

impl Login {
    pub async fn begin(mut token_store: TokenStore, settings: &McpOauth) -> Result<Self, ServerError> {
        let no_port = |error| ServerError::Broken(format!("cannot listen for the browser: {error}"));
        let listener =
            TcpListener::bind((Ipv4Addr::LOCALHOST, settings.callback_port.unwrap_or(0))).await.map_err(no_port)?;
        let redirect = format!("http://localhost:{}/callback", listener.local_addr().map_err(no_port)?.port());

        let mut manager = token_store.manager().await?;
        manager.set_metadata(manager.resolve_metadata().await?.metadata);
        let scopes =
            if settings.scopes.is_empty() { manager.select_initial_scopes(&[]).await } else { settings.scopes.clone() };
        let (id, secret) = match settings.client_id.clone() {
            Some(id) => (id, settings.client_secret.clone()),
            None => {
                let scopes: Vec<_> = scopes.iter().map(String::as_str).collect();
                let client = manager.register_client("Vantage", &redirect, &scopes).await.map_err(|error| {
                    ServerError::Broken(format!("{error}. If it has a login, register there and set `oauth.client_id`"))
                })?;
                (client.client_id, client.client_secret)
            }
        };
        let mut request = AuthorizationRequest::new(redirect).with_scopes(scopes).with_preregistered_client(id);
        request.client_secret = secret.clone();
        token_store.client_secret = secret;
        manager.set_credential_store(token_store);
        let session = AuthorizationSession::new(manager, request).await.map_err(|(_, error)| error)?;
        // Allow only web URLs, because clients pass the URL to the operating system, which would open anything.
        let url = Url::parse(&session.auth_url).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let url = url.ok_or_else(|| ServerError::Broken("its login is not a web page".into()))?;

        let (visited, visits) = mpsc::channel(1);
        let listening = CancellationToken::new();
        let callback = async move |Query(query): Query<HashMap<String, String>>| {
            let (answer, page) = oneshot::channel();
            let _ = visited.send((query, answer)).await;
            page.await.unwrap_or((StatusCode::BAD_REQUEST, "Vantage is not waiting for this login."))
        };
        let serving = axum::serve(listener, Router::new().route("/callback", get(callback)));
        tokio::spawn(serving.with_graceful_shutdown(listening.clone().cancelled_owned()).into_future());
        Ok(Self { url, session, visits, _listening: listening.drop_guard() })
    }

    /// Waits for the browser's redirect, and stores the tokens.
    pub async fn finish(mut self) -> Result<(), ServerError> {
        let state = self.url.query_pairs().find(|(name, _)| name == "state").map(|(_, state)| state.into_owned());
        let visit = async {
            // Any page in the browser can reach the port, but only the login page knows `state`.
            while let Some((query, answer)) = self.visits.recv().await {
                if query.get("state") == state.as_ref() {
                    return Some((query, answer));
                }
            }
            None
        };
        let visit = tokio::time::timeout(LOGIN_TIMEOUT, visit).await.ok().flatten();
        let (query, answer) =
            visit.ok_or_else(|| ServerError::Broken("the browser did not come back in 10 minutes".into()))?;
        let given = |name: &str| query.get(name).map(String::as_str);
        let outcome = match given("code").zip(given("state")) {
            Some((code, state)) => self
                .session
                .handle_callback_with_issuer(code, state, given("iss"))
                .await
                .map(drop)
                .map_err(ServerError::from),
            None => Err(ServerError::Broken(
                given("error_description").or(given("error")).unwrap_or("it gave no code").into(),
            )),
        };
        let _ = answer.send(match outcome {
            Ok(()) => (StatusCode::OK, "Vantage is logged in. You can close this page."),
            Err(_) => (
                StatusCode::BAD_REQUEST,
                "The login failed. See the editor or terminal where you started it for the reason.",
            ),
        });
        outcome
    }
}
