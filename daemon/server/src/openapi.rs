//! What the OpenAPI document says beyond its routes' own descriptions.

use utoipa::OpenApi;
use utoipa::openapi::path::Operation;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{self, Content, Object, Ref, RefOr, ResponseBuilder, Type};
use vantage_protocol::{
    BufferState, BufferText, ClientFrame, Diagnostic, FileEdits, OpenBuffer, Problem, RequestFrame, Selection,
    ServerFrame, SessionKind,
};

use crate::error::PROBLEM_JSON;
use crate::remote::OPEN_ROUTES;

#[derive(OpenApi)]
#[openapi(
    info(
        title = "Vantage",
        description = "The API of the Vantage daemon, served on its Unix socket. With `vantage serve --listen` it is on \
                       TCP too, and there needs the token in the file `token` beside the socket."
    ),
    components(schemas(
        Problem,
        SessionKind,
        RequestFrame,
        ClientFrame,
        ServerFrame,
        BufferText,
        BufferState,
        Diagnostic,
        OpenBuffer,
        Selection,
        FileEdits
    ))
)]
struct Document;

pub fn complete(routes: openapi::OpenApi) -> openapi::OpenApi {
    let mut document = Document::openapi().merge_from(routes);
    document.info.license = None;
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", bearer);
    document.security = Some(vec![SecurityRequirement::new("token", [""; 0])]);
    let problem = Content::new(Some(Ref::from_schema_name("Problem")));
    let refusal = ResponseBuilder::new().description("An error").content(PROBLEM_JSON, problem).build();
    for (name, path) in &mut document.paths.paths {
        for operation in
            [&mut path.get, &mut path.post, &mut path.put, &mut path.patch, &mut path.delete].into_iter().flatten()
        {
            describe_events(operation);
            operation.responses.responses.insert("default".into(), refusal.clone().into());
            operation.security = OPEN_ROUTES.contains(&name.as_str()).then(Vec::new);
        }
    }
    document
}

/// A route names the type of its events. To OpenAPI, that is the content of each message's `data` field.
fn describe_events(operation: &mut Operation) {
    if let Some(RefOr::T(response)) = operation.responses.responses.get_mut("200")
        && let Some(RefOr::T(stream)) = response.content.get_mut("text/event-stream")
    {
        let text = || Object::builder().schema_type(Type::String);
        let data = text().content_media_type("application/json").content_schema(stream.schema.take());
        stream.schema = Some(Object::builder().property("data", data).required("data").property("id", text()).into());
    }
}
