//! A remote server on loopback: streamable HTTP at `/mcp`, the older transport at `/sse`, and an OAuth login.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;

use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::sse::{Event, Sse};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{any, get, post};
use axum::{Json, Router};
use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

pub struct Site {
    pub url: String,
    pub state: Shared,
    server: JoinHandle<()>,
}

type Shared = Arc<Mutex<Books>>;

#[derive(Default)]
pub struct Books {
    url: String,
    /// The one that it takes. Without it, anyone is served.
    pub token: Option<String>,
    /// Raising it forgets every session.
    pub session: usize,
    /// What the older transport names, in place of its own.
    pub endpoint: Option<String>,
    pub requests: usize,
    issued: usize,
    stream: Option<mpsc::UnboundedSender<Value>>,
}

impl Site {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(Books { url: url.clone(), ..Books::default() }));
        let resource = json!({ "resource": url, "authorization_servers": [url] });
        let issuer = json!({
            "issuer": url, "authorization_endpoint": format!("{url}/authorize"), "token_endpoint": format!("{url}/token"),
            "registration_endpoint": format!("{url}/register"), "response_types_supported": ["code"],
            "code_challenge_methods_supported": ["S256"],
        });
        let client = json!({ "client_id": "client", "client_secret": "secret-of-the-client", "redirect_uris": [] });
        let routes = Router::new()
            .route(
                "/mcp",
                post(streamable).get(async |site: State<Shared>, headers: HeaderMap| {
                    site.lock().refusal(&headers).unwrap_or(StatusCode::METHOD_NOT_ALLOWED.into_response())
                }),
            )
            .route(
                "/moved",
                any(async |Query(query): Query<HashMap<String, String>>| Redirect::temporary(&query["to"])),
            )
            .route("/sse", get(events))
            .route("/messages", post(message))
            .route("/.well-known/oauth-protected-resource", get(Json(resource)))
            .route("/.well-known/oauth-authorization-server", get(Json(issuer)))
            .route("/register", post(Json(client)))
            .route("/authorize", get(authorize))
            .route("/token", post(token))
            .with_state(state.clone());
        Self { url, state, server: tokio::spawn(async { axum::serve(listener, routes).await.unwrap() }) }
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.server.abort();
    }
}

impl Books {
    fn refusal(&mut self, headers: &HeaderMap) -> Option<Response> {
        self.requests += 1;
        let challenge = format!("Bearer resource_metadata=\"{}/.well-known/oauth-protected-resource\"", self.url);
        let is_refused = header(headers, "authorization") != format!("Bearer {}", self.token.as_ref()?);
        is_refused.then(|| (StatusCode::UNAUTHORIZED, [("www-authenticate", challenge)]).into_response())
    }
}

fn header<'h>(headers: &'h HeaderMap, name: &str) -> &'h str {
    headers.get(name).map_or("", |value| value.to_str().unwrap())
}

/// Its tool `whoami` repeats two headers. Each transport breaks off at `crash`.
fn answer(request: &Value, headers: &HeaderMap) -> Option<Value> {
    let tool = |name| json!({ "name": name, "inputSchema": { "type": "object" } });
    let who = format!("{} with {}", header(headers, "x-team"), header(headers, "authorization"));
    let result = match request["method"].as_str()? {
        "initialize" => {
            json!({ "protocolVersion": "2025-03-26", "capabilities": { "tools": {} }, "serverInfo": { "name": "site", "version": "1" } })
        }
        "tools/list" => json!({ "tools": [tool("whoami"), tool("crash")] }),
        "tools/call" => json!({ "content": [{ "type": "text", "text": who }] }),
        _ => json!({}),
    };
    Some(json!({ "jsonrpc": "2.0", "id": request.get("id")?, "result": result }))
}

async fn streamable(site: State<Shared>, headers: HeaderMap, Json(request): Json<Value>) -> Response {
    let mut site = site.lock();
    let session = site.session.to_string();
    match (site.refusal(&headers), answer(&request, &headers)) {
        (Some(refusal), _) => refusal,
        _ if request["method"] != "initialize" && header(&headers, "mcp-session-id") != session => {
            (StatusCode::BAD_REQUEST, "No such session").into_response()
        }
        _ if request["params"]["name"] == "crash" => ([("content-type", "text/event-stream")], "").into_response(),
        (_, Some(answer)) => ([("mcp-session-id", session)], Json(answer)).into_response(),
        (_, None) => StatusCode::ACCEPTED.into_response(),
    }
}

async fn events(site: State<Shared>, headers: HeaderMap) -> Response {
    let (mut site, (sender, mut answers)) = (site.lock(), mpsc::unbounded_channel());
    if let Some(refusal) = site.refusal(&headers) {
        return refusal;
    }
    site.stream = Some(sender);
    let endpoint = site.endpoint.clone().unwrap_or("/messages?session=1".into());
    let events = async_stream::stream! {
        yield Ok::<_, Infallible>(Event::default().comment("hello"));
        yield Ok(Event::default().event("endpoint").data(endpoint));
        while let Some(answer) = answers.recv().await {
            yield Ok(Event::default().event("message").data(answer.to_string()));
        }
    };
    Sse::new(events).into_response()
}

async fn message(site: State<Shared>, headers: HeaderMap, Json(request): Json<Value>) -> Response {
    let mut site = site.lock();
    if let Some(refusal) = site.refusal(&headers) {
        return refusal;
    }
    site.stream.take_if(|_| request["params"]["name"] == "crash");
    if let Some((stream, answer)) = site.stream.as_ref().zip(answer(&request, &headers)) {
        stream.send(answer).unwrap();
    }
    "Accepted".into_response()
}

async fn authorize(Query(query): Query<HashMap<String, String>>) -> Redirect {
    assert_eq!((&*query["client_id"], &*query["code_challenge_method"]), ("client", "S256"));
    Redirect::to(&format!("{}?code=the-code&state={}", query["redirect_uri"], query["state"]))
}

/// Each refresh token is good once.
async fn token(site: State<Shared>, headers: HeaderMap, form: String) -> Response {
    let mut site = site.lock();
    let is_client =
        header(&headers, "authorization") == format!("Basic {}", BASE64_STANDARD.encode("client:secret-of-the-client"));
    let is_granted = form.contains("code=the-code") && form.contains("code_verifier=")
        || form.contains(&format!("refresh_token=refresh-token-{}", site.issued));
    if !is_client || !is_granted {
        return (StatusCode::BAD_REQUEST, Json(json!({ "error": "invalid_grant" }))).into_response();
    }
    site.issued += 1;
    site.token = Some(format!("access-token-{}", site.issued));
    let refresh = format!("refresh-token-{}", site.issued);
    Json(json!({ "access_token": site.token, "token_type": "Bearer", "expires_in": 3600, "refresh_token": refresh }))
        .into_response()
}
