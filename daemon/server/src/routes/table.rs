//! Routes together with their OpenAPI descriptions, which are built only when a client asks for the document.
//! Building them at start-up would cost every daemon milliseconds and megabytes.

use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::handler::Handler;
use axum::response::Response;
use axum::routing::MethodRouter;
use futures::future::BoxFuture;
use utoipa::openapi::{HttpMethod, OpenApi};
use utoipa_axum::PathItemExt;

use crate::features::AppState;

type Describe = fn() -> OpenApi;

/// A path, its handlers, and the function that builds their OpenAPI description.
pub struct Route(pub String, pub Vec<(Vec<HttpMethod>, BoxedHandler)>, pub Describe);

/// Gives all handlers one type. Each of axum's wrappers would otherwise make the compiler prove again that the handler's
/// future is `Send`, which takes half a minute for all routes together.
#[derive(Clone)]
pub struct BoxedHandler(Arc<dyn Fn(Request, AppState) -> BoxFuture<'static, Response> + Send + Sync>);

#[derive(Default)]
pub struct Routes {
    pub router: Router<AppState>,
    descriptions: Vec<Describe>,
}

/// Builds a `Route` from handlers that share one path. Each handler needs a `#[utoipa::path]` attribute.
macro_rules! routes {
    ($first:ident $(, $others:ident)*) => {
        utoipa_axum::paste! {{
            use utoipa::{OpenApi, Path as _};
            use $crate::routes::{BoxedHandler, Route};
            #[derive(OpenApi)]
            #[openapi(paths($first $(, $others)*))]
            struct Description;
            let handlers = vec![
                ([<__path_ $first>]::methods(), BoxedHandler::new($first)),
                $(([<__path_ $others>]::methods(), BoxedHandler::new($others)),)*
            ];
            Route([<__path_ $first>]::path(), handlers, Description::openapi)
        }}
    };
}
pub(crate) use routes;

impl BoxedHandler {
    pub fn new<T>(handler: impl Handler<T, AppState>) -> Self {
        Self(Arc::new(move |request, state| Box::pin(handler.clone().call(request, state))))
    }
}

impl Handler<(), AppState> for BoxedHandler {
    type Future = BoxFuture<'static, Response>;

    fn call(self, request: Request, state: AppState) -> Self::Future {
        self.0(request, state)
    }
}

impl Routes {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn routes(mut self, Route(path, handlers, describe): Route) -> Self {
        self.descriptions.push(describe);
        let add = |all: MethodRouter<AppState>, (methods, handler): (Vec<HttpMethod>, BoxedHandler)| {
            all.on(methods[0].to_method_filter(), handler)
        };
        Self { router: self.router.route(&path, handlers.into_iter().fold(MethodRouter::new(), add)), ..self }
    }

    pub fn merge(mut self, other: Self) -> Self {
        self.descriptions.extend(other.descriptions);
        Self { router: self.router.merge(other.router), ..self }
    }

    /// Shares `value` with the routes that have been added so far, as an axum `Extension`.
    pub fn with_extension(self, value: impl Clone + Send + Sync + 'static) -> Self {
        Self { router: self.router.layer(axum::Extension(value)), ..self }
    }

    pub fn into_openapi(self) -> OpenApi {
        self.descriptions.into_iter().fold(OpenApi::default(), |all, describe| all.merge_from(describe()))
    }
}
