//! Who is let in over TCP. A request is judged by its head alone, before any route sees it.

use std::net::IpAddr;

use axum::extract::Request;
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName};
use vantage_protocol::{ErrorCode, Problem};

use super::Token;

/// These need no token.
pub const OPEN_ROUTES: [&str; 3] = ["/v1/health", "/docs", "/openapi.json"];

pub struct Guard {
    token: Token,
    listening_on: IpAddr,
    /// In lower case, without a port: a tunnel or a container changes that.
    names: Vec<String>,
}

impl Guard {
    pub(super) fn new(token: Token, listening_on: IpAddr, hosts: &[String]) -> Result<Self, String> {
        let named = |host: &str| name(host).ok_or(format!("`{host}` is no host name, such as vantage.example.com"));
        let names = hosts.iter().map(String::as_str).chain(["localhost"]).map(named).collect::<Result<_, _>>()?;
        Ok(Self { token, listening_on, names })
    }

    pub fn check(&self, request: &Request) -> Result<(), Problem> {
        let headers = request.headers();
        // A web page can point a name of its own at this address, but it cannot choose the Host that is sent.
        let Some(host) = only(headers, HOST).filter(|host| self.answers_to(host)) else {
            return Err(ErrorCode::Forbidden
                .because("The daemon does not answer to this Host. `vantage serve --allow-host NAME` adds a name."));
        };
        if headers.contains_key(ORIGIN) && !only(headers, ORIGIN).is_some_and(|origin| is_of(origin, host)) {
            return Err(ErrorCode::Forbidden.because("The daemon takes no request from a page of another Origin."));
        }
        if OPEN_ROUTES.contains(&request.uri().path()) || bearer(headers).is_some_and(|token| self.token.is(token)) {
            return Ok(());
        }
        Err(ErrorCode::Unauthorized.because(
            "Send `Authorization: Bearer TOKEN`. The token is in the file `token` beside the daemon's socket.",
        ))
    }

    fn answers_to(&self, host: &str) -> bool {
        let is_own = |ip: IpAddr| ip.is_loopback() || ip == self.listening_on || self.listening_on.is_unspecified();
        name(host)
            .is_some_and(|name| self.names.contains(&name) || name.trim_matches(['[', ']']).parse().is_ok_and(is_own))
    }
}

fn name(host: &str) -> Option<String> {
    let authority: Authority = host.parse().ok().filter(|_| !host.contains('@'))?;
    Some(authority.host().to_ascii_lowercase())
}

/// A proxy in front may add TLS.
fn is_of(origin: &str, host: &str) -> bool {
    origin.strip_prefix("http://").or(origin.strip_prefix("https://")).is_some_and(|own| own.eq_ignore_ascii_case(host))
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = only(headers, AUTHORIZATION)?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

/// `None` if it is repeated, too.
fn only(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    let mut values = headers.get_all(name).into_iter();
    values.next().filter(|_| values.next().is_none())?.to_str().ok()
}
