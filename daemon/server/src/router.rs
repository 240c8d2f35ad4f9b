//! The router, which serves both HTTP and WebSocket requests.

use std::any::Any;

use axum::http::{Method, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json, Router, middleware};
use tokio_util::task::TaskTracker;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::validate_request::ValidateRequestHeaderLayer;
use utoipa::openapi::OpenApi;
use vantage_protocol::ErrorCode;

use crate::error::ApiError;
use crate::features::AppState;
use crate::limits::connections::ActiveLimit;
use crate::routes::{Routes, routes};
use crate::socket::Dispatch;
use crate::{explorer, id_prefixes, openapi, routes, socket, stream};

/// Builds the router for HTTP clients. `sockets` tracks the WebSockets, which outlive their upgrade requests.
pub fn http(state: AppState, sockets: TaskTracker) -> Router {
    let router = api().router.fallback(no_route).method_not_allowed_fallback(no_method);
    let expand_ids = middleware::map_request_with_state(state.agent.clone(), id_prefixes::expand);
    // A router's own layers run after it has read the ids from the path, so a second router wraps it.
    let router = Router::new().fallback_service(router.with_state(state));
    let router = router.layer((CatchPanicLayer::custom(panic_response), expand_ids));
    let dispatch = Dispatch { router: router.clone(), sockets };
    router.layer((
        ValidateRequestHeaderLayer::custom(ActiveLimit),
        Extension(dispatch),
        middleware::map_response(stream::encode_as_sse),
    ))
}

fn api() -> Routes {
    Routes::new()
        .merge(routes::daemon::routes())
        .merge(routes::backup::routes())
        .merge(routes::sessions::routes())
        .merge(routes::runs::routes())
        .merge(routes::approvals::routes())
        .merge(routes::changes::routes())
        .merge(routes::workspace_changes::routes())
        .merge(routes::code::routes())
        .merge(routes::trust::routes())
        .merge(routes::secrets::routes())
        .merge(routes::models::routes())
        .merge(routes::usage::routes())
        .merge(routes::prompts::routes())
        .merge(routes::monitor::routes())
        .merge(routes::annotations::routes())
        .merge(routes::threads::routes())
        .merge(routes::tours::routes())
        .merge(routes::buddy::routes())
        .merge(routes::branches::routes())
        .merge(routes::prompt_input::routes())
        .merge(routes::review::routes())
        .merge(routes::actions::routes())
        .merge(routes::history::routes())
        .merge(routes::mcp_client::routes())
        .merge(routes::acp::routes())
        .merge(routes::forks::routes())
        .merge(routes::mcp_server::routes())
        .merge(routes::tasks::routes())
        .merge(routes::jobs::routes())
        .merge(routes::worktrees::routes())
        .merge(routes::board::routes())
        .merge(socket::routes())
        .merge(explorer::routes())
        .routes(routes!(document))
}

/// Get this OpenAPI document
#[utoipa::path(get, path = "/openapi.json", tag = "daemon", responses((status = 200, description = "OpenAPI 3.1", body = Object)))]
async fn document() -> Json<OpenApi> {
    Json(openapi::complete(api().into_openapi()))
}

/// The panic hook has already logged the panic.
fn panic_response(_: Box<dyn Any + Send>) -> Response {
    ApiError(ErrorCode::Internal.because("Vantage hit a bug. The daemon's log has the details.")).into_response()
}

async fn no_route(uri: Uri) -> ApiError {
    ErrorCode::NotFound.because(format!("There is no route {}. /openapi.json lists them.", uri.path())).into()
}

async fn no_method(method: Method, uri: Uri) -> ApiError {
    ErrorCode::MethodNotAllowed.because(format!("{} does not take {method}. See /openapi.json.", uri.path())).into()
}
