//! Authorizes requests over TCP. The guard checks a request's headers before any route sees the request.

use std::net::IpAddr;

use axum::body::Body;
use axum::extract::Request;
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName};
use axum::response::{IntoResponse, Response};
use tower_http::validate_request::ValidateRequest;
use vantage_protocol::{ErrorCode, Problem};

use super::Token;
use crate::error::ApiError;

/// The routes that need no token.
pub const OPEN_ROUTES: [&str; 3] = ["/v1/health", "/docs", "/openapi.json"];

/// Middleware that checks the `Host`, the `Origin` and the bearer token.
#[derive(Clone)]
pub struct Guard {
    token: Token,
    listening_on: IpAddr,
    /// The allowed host names, in lower case. They have no port, because a tunnel or a container changes the port.
    names: Vec<String>,
}

impl ValidateRequest<Body> for Guard {
    type ResponseBody = Body;

    fn validate(&mut self, request: &mut Request) -> Result<(), Response> {
        self.check(request).map_err(|problem| ApiError(problem).into_response())
    }
}

impl Guard {
    pub(super) fn new(token: Token, listening_on: IpAddr, hosts: &[String]) -> Result<Self, String> {
        let parse_name = |host: &str| {
            host_name(host).ok_or(format!("`{host}` is not a host name. Give one such as vantage.example.com"))
        };
        let names = hosts.iter().map(String::as_str).chain(["localhost"]).map(parse_name).collect::<Result<_, _>>()?;
        Ok(Self { token, listening_on, names })
    }

    fn check(&self, request: &Request) -> Result<(), Problem> {
        let headers = request.headers();
        // This stops DNS rebinding. A web page can point its own name at this address, but cannot change the Host
        // header.
        let Some(host) = single_header(headers, HOST).filter(|host| self.is_allowed_host(host)) else {
            return Err(ErrorCode::Forbidden.because(
                "The daemon does not accept this Host header. `vantage serve --allow-host NAME` adds a name.",
            ));
        };
        if headers.contains_key(ORIGIN)
            && !single_header(headers, ORIGIN).is_some_and(|origin| is_same_origin(origin, host))
        {
            return Err(ErrorCode::Forbidden.because("The daemon does not accept requests from another Origin."));
        }
        if OPEN_ROUTES.contains(&request.uri().path()) || bearer(headers).is_some_and(|token| self.token.matches(token))
        {
            return Ok(());
        }
        Err(ErrorCode::Unauthorized.because(
            "Send `Authorization: Bearer TOKEN`. The token is in the file `token` beside the daemon's socket.",
        ))
    }

    fn is_allowed_host(&self, host: &str) -> bool {
        let is_own = |ip: IpAddr| ip.is_loopback() || ip == self.listening_on || self.listening_on.is_unspecified();
        host_name(host)
            .is_some_and(|name| self.names.contains(&name) || name.trim_matches(['[', ']']).parse().is_ok_and(is_own))
    }
}

fn host_name(host: &str) -> Option<String> {
    let authority: Authority = host.parse().ok().filter(|_| !host.contains('@'))?;
    Some(authority.host().to_ascii_lowercase())
}

/// Accepts `https` too, because a proxy in front may add TLS.
fn is_same_origin(origin: &str, host: &str) -> bool {
    origin
        .strip_prefix("http://")
        .or(origin.strip_prefix("https://"))
        .is_some_and(|rest| rest.eq_ignore_ascii_case(host))
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = single_header(headers, AUTHORIZATION)?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

/// Returns the header's value, or `None` if the header is missing or repeated.
fn single_header(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    let mut values = headers.get_all(name).into_iter();
    values.next().filter(|_| values.next().is_none())?.to_str().ok()
}
