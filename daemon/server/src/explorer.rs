//! `/docs`: one page that draws the OpenAPI document and sends requests. It loads nothing from anywhere else.

use axum::http::header::{CONTENT_SECURITY_POLICY, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS};
use axum::response::{Html, IntoResponse};
use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

use crate::routes::{Routes, routes};

const PAGE: &str = include_str!("../assets/explorer.html");
const STYLE: &str = include_str!("../assets/explorer.css");
const SCRIPT: &str = include_str!("../assets/explorer.js");

pub fn routes() -> Routes {
    Routes::new().routes(routes!(explorer))
}

/// Explore the API in a browser
#[utoipa::path(get, path = "/docs", tag = "daemon",
    responses((status = 200, description = "A page that needs no internet", body = String, content_type = "text/html")))]
async fn explorer() -> impl IntoResponse {
    // A browser hashes the text with its line ends as `\n`, whatever the checkout has.
    let [style, script] = [STYLE, SCRIPT].map(|text| BASE64_STANDARD.encode(Sha256::digest(text.replace('\r', ""))));
    let policy = format!(
        "default-src 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}'; connect-src 'self'; \
         img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    );
    let page = PAGE.replace("<!-- style -->", &format!("<style>{STYLE}</style>"));
    let page = page.replace("<!-- script -->", &format!("<script type=\"module\">{SCRIPT}</script>"));
    let fixed = [(X_CONTENT_TYPE_OPTIONS, "nosniff"), (REFERRER_POLICY, "same-origin")];
    ([(CONTENT_SECURITY_POLICY, policy)], fixed, Html(page))
}
