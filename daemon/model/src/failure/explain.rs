//! Turns a `RawError` into a message that names the cause and a remedy.

use std::time::Duration;

use vantage_config::Api;
use vantage_protocol::ErrorCode::{self, *};
use vantage_protocol::Problem;

use super::classify::classify;
use super::envelope::message;
use super::redact::quote;
use super::{RawError, root_cause, wait};
use crate::credentials::Auth;
use crate::endpoint::Endpoint;
use crate::network::is_local;

pub(crate) struct Failure {
    pub problem: Problem,
    /// The same request may succeed later.
    pub transient: bool,
    /// How long the provider asks us to wait.
    pub wait: Option<Duration>,
}

impl RawError {
    /// Returns the provider's own message, without secrets.
    pub fn provider_message(&self, endpoint: &Endpoint, auth: &Auth) -> String {
        let Self::Refusal { body, .. } = self else { return String::new() };
        quote(&message(body), endpoint, auth).trim_end_matches('.').into()
    }
}

impl Failure {
    pub fn of(error: RawError, endpoint: &Endpoint, auth: &Auth) -> Self {
        let name = &endpoint.name;
        let quote = |text: &str| quote(text, endpoint, auth);
        let check_url = format!("Check `providers.{name}.base_url`");
        let (code, transient, detail) = match error {
            RawError::Known(problem) => return Self { problem, transient: false, wait: None },
            RawError::Refusal { status, ref body, wait, is_permanent } => {
                let (code, transient) = classify(status, body);
                let wait = wait.or_else(|| wait::from_body(body).filter(|_| transient));
                let (cause, remedy) = advice(code, status, endpoint, auth);
                let status = status.map(|status| format!(" (HTTP {status})")).unwrap_or_default();
                let message = error.provider_message(endpoint, auth);
                let message = if message.is_empty() { message } else { format!(": {message}") };
                let problem = code.because(format!("{name} {cause}{status}{message}. {remedy}"));
                return Self { problem, transient: transient && !is_permanent, wait };
            }
            RawError::Unreachable(error) => {
                let url = error.url().unwrap_or(&endpoint.base_url);
                let origin = url.origin().ascii_serialization();
                let cause = quote(&root_cause(&error));
                let (transient, remedy) = if cause.contains("certificate") {
                    (false, format!("To trust a private CA, set `providers.{name}.ca_file`"))
                } else if error.is_connect() && is_local(url) {
                    (false, format!("Start the server, or correct `providers.{name}.base_url`"))
                } else {
                    (true, format!("{check_url} and the network"))
                };
                (ProviderUnreachable, transient, format!("cannot reach {name} at {origin}: {cause}. {remedy}"))
            }
            RawError::WrongFormat => (
                ProviderError,
                false,
                format!("{name} sent an answer that is not in the expected API format. {check_url}"),
            ),
            RawError::Cut => {
                (StreamCut, true, format!("{name} closed the connection before it had finished. Try again"))
            }
            RawError::IdleTimeout(limit) => {
                let remedy = format!("If it is only slow, raise `providers.{name}.idle_timeout`");
                (StreamCut, true, format!("{name} sent nothing for {} seconds. {remedy}", limit.as_secs_f64()))
            }
            RawError::Filtered(reason) => {
                let detail = format!(
                    "the content filter of {name} stopped the answer ({}). Rephrase the prompt",
                    quote(&reason)
                );
                (ContentFiltered, false, detail)
            }
        };
        Self { problem: code.because(detail), transient, wait: None }
    }
}

fn advice(code: ErrorCode, status: Option<u16>, endpoint: &Endpoint, auth: &Auth) -> (&'static str, String) {
    let name = &endpoint.name;
    match (code, status) {
        (KeyRefused, _) if auth.key.is_none() => {
            ("wants a key", format!("Set `providers.{name}.api_key_env`, or run `vantage login {name}`"))
        }
        (KeyRefused, _) => (
            "refused the key",
            format!("It came from {}; replace it there, or run `vantage login {name}`", auth.source),
        ),
        (NoCredit, _) => (
            "says that the credit or quota is used up",
            "Add credit, wait for the quota to reset, or choose another model".into(),
        ),
        (RateLimited, _) => ("is limiting the rate of requests", "Try again later".into()),
        (Overloaded, _) => ("is overloaded", "Try again later".into()),
        (ContextOverflow, _) => {
            ("finds the request too long for the model", "Send less, or start a new session".into())
        }
        (ContentFiltered, _) => ("refused the content", "Rephrase the prompt".into()),
        (UnknownModel, _) if endpoint.api == Api::Ollama => {
            ("does not have this model", "Fetch it with `ollama pull`, or correct `model`".into())
        }
        (UnknownModel, _) => (
            "does not have this model",
            format!("Correct `model` in the settings. `vantage models {name}` lists the choices"),
        ),
        (_, Some(300..400 | 404 | 405)) => {
            ("has no such route", format!("Check `providers.{name}.base_url` and `api`"))
        }
        (_, Some(403)) => ("denies access", "Check what the account may use, and from where".into()),
        (_, Some(400..500)) => ("refused the request", "Check the model and its options".into()),
        _ => ("failed", "Try again, or choose another model".into()),
    }
}
