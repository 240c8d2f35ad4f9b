//! `/docs`: the API explorer. It is Scalar, served from the binary, so it works offline.
//!
//! Swagger UI is smaller, but it shows a response only once the response has ended, and event streams may never end.

use std::sync::LazyLock;

use axum::extract::RawQuery;
use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS};
use axum::response::{Html, IntoResponse, Response};
use vantage_protocol::ErrorCode;

use crate::error::Result;
use crate::remote::random_hex;
use crate::routes::{Routes, routes};

const PAGE: &str = include_str!("../assets/explorer.html");
/// The script is several megabytes and needs no token, so all requests share one copy.
static SCRIPT: LazyLock<Vec<u8>> =
    LazyLock::new(|| scalar_api_reference::get_asset("scalar.js").expect("the crate embeds its script"));

pub fn routes() -> Routes {
    Routes::new().routes(routes!(explorer))
}

/// Explore the API in a browser
#[utoipa::path(get, path = "/docs", tag = "daemon",
    responses((status = 200, description = "A page that works offline", body = String, content_type = "text/html")))]
async fn explorer(RawQuery(query): RawQuery) -> Result<Response> {
    let headers = [(X_CONTENT_TYPE_OPTIONS, "nosniff"), (REFERRER_POLICY, "same-origin")];
    // The script has the same path as the page, so that no other path has to work without the token.
    if query.as_deref() == Some("script") {
        return Ok((headers, [(CONTENT_TYPE, "text/javascript; charset=utf-8")], SCRIPT.as_slice()).into_response());
    }
    let nonce = random_hex().map_err(|error| ErrorCode::Internal.because(format!("Cannot make a nonce: {error}.")))?;
    // Scalar needs inline styles. They cannot leak anything, because the page may not load from any other host.
    let policy = format!(
        "default-src 'none'; style-src 'unsafe-inline'; script-src 'nonce-{nonce}'; connect-src 'self'; \
         img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    );
    Ok((headers, [(CONTENT_SECURITY_POLICY, policy)], Html(PAGE.replace("{nonce}", &nonce))).into_response())
}
