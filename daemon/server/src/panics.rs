//! Bugs on demand, with which tests show how far one reaches. A release build does not have this.

use async_trait::async_trait;
use futures::FutureExt;
use futures::future::ready;
use vantage_agent::{Amendment, Arrival, Definition, Extension};
use vantage_protocol::{NewRun, Problem};

pub struct Panics;

#[async_trait]
impl Extension for Panics {
    async fn shape(&self, arrival: Arrival<'_>, _: &mut NewRun) -> Result<Option<Amendment>, Problem> {
        match arrival.env.get("VANTAGE_TEST_PANIC") {
            Some("on arrival") => panic!("a test asked for a panic on arrival"),
            Some("after the answer") => Ok(Some(Box::new(|definition, _| {
                let follow_up = Box::new(|_| panic!("a test asked for a panic after the answer"));
                ready(Ok(Definition { follow_up: Some(follow_up), ..definition })).boxed()
            }))),
            _ => Ok(None),
        }
    }
}
