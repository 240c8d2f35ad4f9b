//! Extractors for the body, the query and the path. Each rejects bad input with a `Problem` that names the cause.

use axum::extract::{self, FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use vantage_protocol::{ErrorCode, Problem, parse};

use crate::error::{ApiError, Result};
use crate::limits::{body, json};

/// A JSON body. The `Content-Type` is ignored, because `curl -d` sends a different one. An empty body counts as `{}`,
/// and a null field counts as absent.
pub struct Body<T>(pub T);

pub struct Query<T>(pub T);

pub struct Path<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequest<S> for Body<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        let bytes = body::receive(request.into_body()).await?;
        let text = String::from_utf8_lossy(&bytes);
        let text = Some(text.trim_start_matches('\u{feff}').trim()).filter(|text| !text.is_empty()).unwrap_or("{}");
        json::check(text)?;
        let mut fields: Map<String, Value> =
            serde_json::from_str(text).map_err(|error| invalid("JSON body", &error.to_string()))?;
        fields.retain(|_, value| !value.is_null());
        Ok(Self(parse(Value::Object(fields)).map_err(|cause| invalid("JSON body", &cause))?))
    }
}

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let query = extract::Query::try_from_uri(&parts.uri).map_err(|error| invalid("query", &error.body_text()))?;
        Ok(Self(query.0))
    }
}

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Path<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let path = extract::Path::from_request_parts(parts, state).await;
        Ok(Self(path.map_err(|error| invalid("path", &error.body_text()))?.0))
    }
}

pub fn invalid(part: &str, cause: &str) -> Problem {
    ErrorCode::InvalidRequest.because(format!("Bad {part}: {cause}. /openapi.json describes the API."))
}
