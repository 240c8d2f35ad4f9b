//! Completes the OpenAPI document with what all routes share: security, errors, nullable fields and event streams.

use std::collections::BTreeMap;

use utoipa::OpenApi;
use utoipa::openapi::path::Operation;
use utoipa::openapi::schema::{AdditionalProperties, AnyOf, SchemaType};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{self, Array, Content, Object, Ref, RefOr, Required, ResponseBuilder, Schema, Type};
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
        description = "The API of the Vantage daemon, served on its Unix socket. `vantage serve --listen` also serves it \
                       on TCP. Requests over TCP need the token from the file `token` beside the socket."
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
    let components = document.components.get_or_insert_default();
    components.add_security_scheme("token", bearer);
    document.security = Some(vec![SecurityRequirement::new("token", [""; 0])]);
    let problem = Content::new(Some(Ref::from_schema_name("Problem")));
    let error_response = ResponseBuilder::new().description("An error").content(PROBLEM_JSON, problem).build();
    for (name, path) in &mut document.paths.paths {
        for operation in
            [&mut path.get, &mut path.post, &mut path.put, &mut path.patch, &mut path.delete].into_iter().flatten()
        {
            describe_body(operation, &mut components.schemas);
            describe_events(operation);
            operation.responses.responses.insert("default".into(), error_response.clone().into());
            operation.security = OPEN_ROUTES.contains(&name.as_str()).then(Vec::new);
        }
    }
    document
}

/// Describes a request body the way `Body` reads it: an empty body counts as `{}`, and a null field counts as absent.
fn describe_body(operation: &mut Operation, schemas: &mut BTreeMap<String, RefOr<Schema>>) {
    if let Some(RefOr::T(body)) = &mut operation.request_body
        && let Some(RefOr::T(Content { schema: Some(RefOr::Ref(named)), .. })) = body.content.get("application/json")
        && let Some(name) = named.ref_location.rsplit('/').next()
        && let Some(RefOr::T(Schema::Object(object))) = schemas.get_mut(name)
    {
        let Object { properties, required, additional_properties: unknown, .. } = object;
        if required.is_empty() {
            body.required = Some(Required::False);
        }
        properties.iter_mut().filter(|(name, _)| !required.contains(name)).for_each(|(_, field)| allow_null(field));
        if let Some(unknown @ AdditionalProperties::FreeForm(false)) = unknown.as_deref_mut() {
            *unknown = RefOr::T(Schema::Object(Object::with_type(Type::Null))).into();
        }
    }
}

fn allow_null(field: &mut RefOr<Schema>) {
    match field {
        RefOr::T(Schema::Object(Object { schema_type, .. }) | Schema::Array(Array { schema_type, .. })) => {
            if let SchemaType::Type(base_type) = schema_type {
                *schema_type = SchemaType::from_iter([base_type.clone(), Type::Null]);
            }
        }
        RefOr::Ref(_) => {
            let null = Object::with_type(Type::Null);
            *field = Schema::AnyOf(AnyOf::builder().item(field.clone()).item(null).build()).into();
        }
        RefOr::T(_) => {}
    }
}

/// A streaming route declares the type of its events. In OpenAPI, that type belongs in each SSE message's `data` field.
fn describe_events(operation: &mut Operation) {
    if let Some(RefOr::T(response)) = operation.responses.responses.get_mut("200")
        && let Some(RefOr::T(stream)) = response.content.get_mut("text/event-stream")
    {
        let text = || Object::builder().schema_type(Type::String);
        let data = text().content_media_type("application/json").content_schema(stream.schema.take());
        stream.schema = Some(Object::builder().property("data", data).required("data").property("id", text()).into());
    }
}
