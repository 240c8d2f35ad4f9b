//! Routes together with their OpenAPI descriptions, which are built only when a client asks for the document.
//! Building them at start-up would cost every daemon milliseconds and megabytes.

use axum::Router;
use axum::routing::MethodRouter;
use utoipa::openapi::OpenApi;
use utoipa_axum::router::{OpenApiRouter, UtoipaMethodRouter};

use crate::features::AppState;

type Describe = fn() -> UtoipaMethodRouter<AppState>;

/// A path, its handlers, and the function that builds their OpenAPI description.
pub struct Route(pub String, pub MethodRouter<AppState>, pub Describe);

#[derive(Default)]
pub struct Routes {
    pub router: Router<AppState>,
    descriptions: Vec<Describe>,
}

/// Builds a `Route` from handlers that share one path. Each handler needs a `#[utoipa::path]` attribute.
macro_rules! routes {
    ($first:ident $(, $others:ident)*) => {
        utoipa_axum::paste! {{
            use utoipa::Path as _;
            use utoipa_axum::PathItemExt as _;
            let handlers = axum::routing::on([<__path_ $first>]::methods()[0].to_method_filter(), $first)
                $(.on([<__path_ $others>]::methods()[0].to_method_filter(), $others))*;
            $crate::routes::Route([<__path_ $first>]::path(), handlers, || utoipa_axum::routes!($first $(, $others)*))
        }}
    };
}
pub(crate) use routes;

impl Routes {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn routes(mut self, Route(path, handlers, describe): Route) -> Self {
        self.descriptions.push(describe);
        Self { router: self.router.route(&path, handlers), ..self }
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
        self.descriptions.into_iter().fold(OpenApiRouter::new(), |all, describe| all.routes(describe())).into_openapi()
    }
}
