//! Makes a provider's text safe to show, store and log.

use secrecy::ExposeSecret;
use vantage_policy::Redactor;

use crate::credentials::Auth;
use crate::endpoint::Endpoint;

const MAX_QUOTE_CHARS: usize = 600;

/// Returns the text as one short line with no secret in it.
pub(super) fn quote(text: &str, endpoint: &Endpoint, auth: &Auth) -> String {
    let spellings = secrets(endpoint, auth).into_iter().flat_map(spellings);
    let text = Redactor::new(spellings).redact(text);
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ").chars().take(MAX_QUOTE_CHARS).collect()
}

fn secrets(endpoint: &Endpoint, auth: &Auth) -> Vec<String> {
    let url = &endpoint.base_url;
    let key = auth.key.iter().map(ExposeSecret::expose_secret);
    let headers = endpoint.settings.headers.values().flat_map(|value| value.expose_secret().split(' ').next_back());
    let query = url.query().unwrap_or_default().split('&').filter_map(|pair| Some(pair.split_once('=')?.1));
    let decoded = url.query_pairs().map(|(_, value)| value.into_owned());
    let all = key.chain(headers).chain(url.password()).chain(query).map(String::from).chain(decoded);
    // A shorter value is only a placeholder. Redacting it would remove parts of ordinary words.
    all.filter(|secret| secret.len() > 3).collect()
}

/// Returns the secret URL-encoded, with JSON's optional escapes, and unchanged.
fn spellings(secret: String) -> [String; 3] {
    [form_urlencoded::byte_serialize(secret.as_bytes()).collect(), secret.replace('/', "\\/"), secret]
}
