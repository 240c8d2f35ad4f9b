//! Serves one WebSocket request through the same router as HTTP.

use std::sync::Arc;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::Request;
use axum::http::header::ACCEPT;
use futures::StreamExt;
use serde_json::Value;
use serde_json::value::to_raw_value;
use tower::ServiceExt;
use vantage_protocol::{Problem, RequestFrame, ServerFrame};
use vantage_workspace::Editor;

use super::connection::Outbox;
use crate::extract::invalid;
use crate::stream::Events;

pub async fn serve(frame: RequestFrame, router: Router, editor: Arc<dyn Editor>, outbox: Outbox) {
    // `respond` returns `None` only when the client has disconnected.
    let _ = respond(frame, router, editor, &outbox).await;
}

async fn respond(frame: RequestFrame, router: Router, editor: Arc<dyn Editor>, outbox: &Outbox) -> Option<()> {
    let RequestFrame { id, method, path, body, accept } = frame;
    let request = Request::builder().method(&*method.to_uppercase()).uri(path).extension(editor);
    let request = request.header(ACCEPT, accept.unwrap_or_default());
    let request = match request.body(body.map_or_else(Body::empty, |json| Box::<str>::from(json).into_string().into()))
    {
        Ok(request) => request,
        Err(error) => return outbox.send(error_frame(id, &invalid("request", &error.to_string()))).await.ok(),
    };
    let Ok(mut response) = router.oneshot(request).await;
    let events = Events::take(&mut response);
    let status = response.status().as_u16();
    let body = serde_json::from_slice(&to_bytes(response.into_body(), usize::MAX).await.ok()?).unwrap_or_default();
    outbox.send(ServerFrame::Response { id: id.clone(), status, body, stream: events.is_some() }).await.ok()?;
    let mut events = events?;
    while let Some(event) = events.next().await {
        outbox.send(ServerFrame::Event { id: id.clone(), event: event.json }).await.ok()?;
    }
    outbox.send(ServerFrame::End { id }).await.ok()
}

pub fn error_frame(id: Value, problem: &Problem) -> ServerFrame {
    ServerFrame::Response { id, status: problem.status, body: to_raw_value(problem).ok(), stream: false }
}
