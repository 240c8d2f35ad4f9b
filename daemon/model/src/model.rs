//! A model that is ready to be asked, and the retries around one request to it.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use futures::StreamExt;
use futures::stream::BoxStream;
use parking_lot::Mutex;
use serde_json::{Value, json};
use vantage_protocol::{AssistantMessage, Entry, ErrorCode, Media, Problem, SessionId};

use crate::credentials::{Credential, Grant};
use crate::endpoint::Endpoint;
use crate::facts::Facts;
use crate::failure::{Failure, Fault};
use crate::habits::{Learned, refuses_media, refuses_tools};
use crate::options::Tuning;
use crate::wire::{Attempt, Fillings};

/// A provider that asks for more patience than this has a quota to wait out, which is the user's call.
const LONGEST_WAIT: Duration = Duration::from_secs(600);
/// How often one request is reshaped to suit a server. One for each habit.
const MAX_LESSONS: usize = 4;

pub struct Model {
    pub(crate) name: String,
    /// The provider's own name for it.
    pub(crate) id: String,
    pub(crate) endpoint: Endpoint,
    pub(crate) credential: Credential,
    pub(crate) facts: Facts,
    pub(crate) tuning: Tuning,
    pub(crate) learned: Arc<Mutex<Learned>>,
    pub(crate) fillings: Mutex<Fillings>,
    pub(crate) idle_timeout: Duration,
    pub(crate) retries: u32,
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub session: &'a SessionId,
    pub system: &'a str,
    pub tools: &'a [ToolSpec],
    /// History as it is stored.
    pub entries: &'a [Arc<Entry>],
}

#[derive(Debug, Clone, PartialEq)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON Schema.
    pub parameters: Value,
}

#[derive(Debug)]
pub enum Update {
    Text(String),
    Reasoning(String),
    /// The attempt failed. The deltas after this start the message over.
    Retrying {
        attempt: u32,
        wait: Duration,
        error: Problem,
    },
    /// For the user.
    Notice(String),
    /// Its text and its reasoning are the deltas of the last attempt, joined.
    Done(AssistantMessage),
    /// What was said, and paid for, before a filter ended it. `Failed` follows.
    Cut(AssistantMessage),
    Failed(Problem),
}

impl Model {
    /// `provider/model`.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn provider(&self) -> &str {
        &self.endpoint.name
    }

    /// The tokens that a request must fit in.
    pub fn context_window(&self) -> Option<u64> {
        self.facts.context_window
    }

    /// Refuses an attachment that the model is known not to read.
    pub fn accepts(&self, media: &Media) -> Result<(), Problem> {
        let refuse = |fault: String| Err(ErrorCode::UnsupportedInput.because(format!("{}: {fault}", media.name)));
        let (kind, reads) = match &*media.media_type {
            "image/png" | "image/jpeg" | "image/gif" | "image/webp" => ("images", self.facts.images),
            "application/pdf" => ("PDFs", self.facts.pdf),
            other => return refuse(format!("{other} cannot be attached. Use PNG, JPEG, GIF, WebP or PDF")),
        };
        if reads == Some(false) || !crate::wire::carries(self, media) {
            return refuse(format!("{} does not read {kind}. Choose a model that does", self.name));
        }
        Ok(())
    }

    /// Ends with exactly one `Done` or `Failed`. Dropping the stream cancels the request and its retries.
    pub fn stream<'a>(&'a self, request: Request<'a>) -> BoxStream<'a, Update> {
        Box::pin(async_stream::stream! {
            let backoff = ExponentialBuilder::new().with_min_delay(Duration::from_millis(500)).without_max_times();
            let mut waits = (1..=self.retries).zip(backoff.build());
            let (mut lessons, mut renewed) = (0, false);
            if self.facts.tools == Some(false) && self.drop_tools(request) {
                yield Update::Notice(format!("{} takes no tools, so it answers without them", self.name));
            }
            loop {
                let habits = self.learned.lock().habits;
                let grant = match self.credential.grant(&self.endpoint).await {
                    Ok(grant) => grant,
                    Err(problem) => break yield Update::Failed(problem),
                };
                let request = self.offered(request);
                let mut updates = pin!(Attempt { model: self, request, habits, grant: &grant }.run());
                let mut spoke = false;
                let fault = loop {
                    match updates.next().await {
                        Some(Ok(update)) => {
                            spoke = true;
                            yield update;
                        }
                        Some(Err(fault)) => break fault,
                        None => return,
                    }
                };

                if let Some(change) = self.concede(&fault, request) {
                    yield Update::Notice(format!("{} {change}: {}", self.name, fault.said(&self.endpoint, &grant)));
                    continue;
                }
                let learned = habits.after(&fault);
                if learned != habits && lessons < MAX_LESSONS {
                    lessons += 1;
                    self.learned.lock().habits = learned;
                    if let Fault::UnsupportedOption(reason) = fault {
                        yield Update::Notice(format!("{reason}; it is left out"));
                    }
                    continue;
                }
                let Failure { problem, transient, wait } = Failure::of(fault, &self.endpoint, &grant);
                tracing::warn!(model = self.name, code = ?problem.code, "{problem}");
                if problem.code == ErrorCode::KeyRefused && !spoke && !renewed && self.credential.expire(&grant).await {
                    renewed = true;
                    continue;
                }
                match (waits.next().filter(|_| transient), wait) {
                    (_, Some(wait)) if wait > LONGEST_WAIT => {
                        let detail = format!("{problem}: it asks for a wait of {} minutes", wait.as_secs() / 60);
                        break yield Update::Failed(problem.code.because(detail));
                    }
                    (Some((attempt, backoff)), asked) => {
                        let wait = asked.unwrap_or(backoff);
                        yield Update::Retrying { attempt, wait, error: problem };
                        tokio::time::sleep(wait).await;
                    }
                    (None, _) => break yield Update::Failed(problem),
                }
            }
        })
    }

    /// The JSON that `stream` would send. Nothing is sent, and no credential is touched.
    pub async fn body(&self, request: Request<'_>) -> Result<Value, Problem> {
        if self.agent().is_some() {
            let entries: Vec<_> = request.entries.iter().map(|entry| &entry.body).collect();
            return Ok(json!({ "agent": self.name, "instructions": request.system, "conversation": entries }));
        }
        let (habits, grant) = (self.learned.lock().habits, Grant::default());
        let request = self.offered(request);
        let body = Attempt { model: self, request, habits, grant: &grant }.body().await;
        body.map_err(|fault| Failure::of(fault, &self.endpoint, &grant).problem)
    }

    fn offered<'a>(&self, request: Request<'a>) -> Request<'a> {
        let without = self.facts.tools == Some(false) || self.learned.lock().without_tools.contains(request.session);
        Request { tools: if without { &[] } else { request.tools }, ..request }
    }

    /// Leaves out from now on what `fault` objects to, if the request has it, and says what that is.
    fn concede(&self, fault: &Fault, request: Request) -> Option<&'static str> {
        if refuses_tools(fault) && self.drop_tools(request) {
            Some("takes no tools, so it answers without them")
        } else if refuses_media(fault) && self.learned.lock().withhold_earlier_media(request.entries) {
            Some("refused an attachment, so the earlier ones are left out")
        } else {
            None
        }
    }

    /// Says whether that is news to the session.
    fn drop_tools(&self, request: Request) -> bool {
        !request.tools.is_empty() && self.learned.lock().without_tools.insert(request.session.clone())
    }
}
