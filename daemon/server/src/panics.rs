//! Panics that a test asks for, to show that a bug ends only one request or run. A release build does not have this module.

use std::sync::Arc;

use async_trait::async_trait;
use futures::FutureExt;
use futures::future::ready;
use vantage_agent::{Definition, DefinitionPatch, IncomingRequest, Preprocessor};
use vantage_protocol::{NewRun, Problem};

/// Passes every other request on to the preprocessor that it wraps.
pub struct PanicOnRequest(pub Arc<dyn Preprocessor>);

#[async_trait]
impl Preprocessor for PanicOnRequest {
    async fn preprocess(
        &self,
        incoming: IncomingRequest<'_>,
        request: &mut NewRun,
    ) -> Result<Option<DefinitionPatch>, Problem> {
        match incoming.env.get("VANTAGE_TEST_PANIC") {
            Some("on arrival") => panic!("a test asked for a panic on arrival"),
            Some("after the answer") => Ok(Some(Box::new(|definition, _| {
                let follow_up = Box::new(|_| panic!("a test asked for a panic after the answer"));
                ready(Ok(Definition { follow_up: Some(follow_up), ..definition })).boxed()
            }))),
            _ => self.0.preprocess(incoming, request).await,
        }
    }
}
