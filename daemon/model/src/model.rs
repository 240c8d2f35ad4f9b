//! A model that is ready to be asked, and the retries around one request to it.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use futures::StreamExt;
use futures::stream::BoxStream;
use parking_lot::Mutex;
use serde_json::Value;
use vantage_config::Api;
use vantage_protocol::{AssistantMessage, Entry, ErrorCode, Media, Problem, SessionId, Usage};

use crate::credentials::{Auth, Credential};
use crate::endpoint::Endpoint;
use crate::facts::Facts;
use crate::failure::Failure;
use crate::options::Tuning;
use crate::providers::Kind;
use crate::quirks::{Adjustment, Learned};
use crate::wire::{Attempt, Parameters, unreadable_kind};

/// The longest wait before a retry. A longer wait means that a quota is used up, so the user should decide.
const LONGEST_WAIT: Duration = Duration::from_secs(600);
/// The most times that one request is changed to suit a server.
const MAX_ADJUSTMENTS: usize = 16;

pub struct Model {
    pub(crate) name: String,
    /// The provider's own name for the model.
    pub(crate) id: String,
    pub(crate) endpoint: Endpoint,
    pub(crate) credential: Credential,
    pub(crate) facts: Facts,
    pub(crate) tuning: Tuning,
    pub(crate) learned: Arc<Mutex<Learned>>,
    pub(crate) idle_timeout: Duration,
    pub(crate) retries: u32,
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub session: &'a SessionId,
    pub system: &'a str,
    pub tools: &'a [ToolSpec],
    /// The history as it is stored.
    pub entries: &'a [Arc<Entry>],
}

#[derive(Debug, Clone, PartialEq)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON Schema.
    pub parameters: Value,
    /// The tool's only argument is the string `input`. A model that can write it as free text instead of JSON does so.
    pub free_text: bool,
}

#[derive(Debug)]
pub enum Update {
    Text(String),
    Reasoning(String),
    /// More of the arguments of the message's call number `index`. This only shows progress: `Done` has the real calls.
    Arguments {
        index: usize,
        name: String,
        text: String,
    },
    /// The text so far turned out to be reasoning. The deltas after this start the message over.
    Restart,
    /// The first usage that the provider reported, before the end of its answer. It is what the request costs at least, if
    /// the caller cancels now. `Spent`, `Done` and `Cut` include it.
    Reported {
        usage: Usage,
        cost: Option<f64>,
    },
    /// A request was paid for, and no message will carry its usage. No further request is sent until the next poll.
    Spent {
        usage: Usage,
        /// In US dollars, if the price is known.
        cost: Option<f64>,
    },
    /// The attempt failed. The deltas after this start the message over.
    Retrying {
        attempt: u32,
        wait: Duration,
        error: Problem,
    },
    /// Something that the user should know.
    Notice(String),
    /// The message's text and reasoning are the deltas since it last started over, joined.
    Done(AssistantMessage),
    /// The text and the usage from before a filter or a refusal ended the answer. `Failed` follows.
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

    /// The key that requests carry, so that it can be masked in other text. A key that has yet to be fetched is absent.
    pub fn current_key(&self) -> Option<String> {
        self.credential.current_key()
    }

    /// The tokens that a request must fit in.
    pub fn context_window(&self) -> Option<u64> {
        self.facts.context_window
    }

    /// The most tools that one request may offer, if the provider has a limit.
    pub fn tool_limit(&self) -> Option<usize> {
        match (self.endpoint.row.kind, self.endpoint.api) {
            (Kind::LlamaCpp | Kind::LmStudio, _) => None,
            (Kind::Copilot, _) | (_, Api::OpenaiChat | Api::OpenaiResponses) => Some(128),
            (_, Api::Gemini) => Some(512),
            (_, Api::Anthropic | Api::Ollama) => None,
        }
    }

    /// Refuses an attachment that the model is known not to read.
    pub fn accepts(&self, media: &Media) -> Result<(), Problem> {
        let error = match &*media.media_type {
            "image/png" | "image/jpeg" | "image/gif" | "image/webp" | "application/pdf" => {
                let Some(kind) = unreadable_kind(self, media) else { return Ok(()) };
                format!("{} does not read {kind}. Choose a model that does", self.name)
            }
            other => format!("{other} cannot be attached. Use PNG, JPEG, GIF, WebP or PDF"),
        };
        Err(ErrorCode::UnsupportedInput.because(format!("{}: {error}", media.name)))
    }

    /// Ends with exactly one `Done` or `Failed`. Dropping the stream cancels the request and its retries.
    pub fn stream<'a>(&'a self, request: Request<'a>) -> BoxStream<'a, Update> {
        Box::pin(async_stream::stream! {
            let backoff = ExponentialBuilder::new().with_min_delay(Duration::from_millis(500)).without_max_times();
            let mut waits = (1..=self.retries).zip(backoff.build());
            let mut quirks = self.learned.lock().quirks.clone();
            let mut has_new_habits = false;
            let mut adjustments = 0;
            let mut has_renewed_key = false;
            loop {
                let auth = match self.credential.auth(&self.endpoint).await {
                    Ok(auth) => auth,
                    Err(problem) => break yield Update::Failed(problem),
                };
                let tools = self.offered_tools(request);
                let parameters = Parameters::new(self, request, &quirks);
                let attempt = Attempt { model: self, request, tools: &tools, parameters: &parameters, quirks: &quirks, auth: &auth };
                for notice in attempt.new_notices() {
                    yield Update::Notice(notice);
                }
                let mut has_answered = false;
                let error = {
                    let mut updates = pin!(attempt.run());
                    loop {
                        match updates.next().await {
                            Some(Ok(progress @ Update::Arguments { .. })) => yield progress,
                            Some(Ok(update)) => {
                                has_answered = true;
                                // The quirks are stored only after an answer, which proves that the change helped.
                                if std::mem::take(&mut has_new_habits) {
                                    let stored = self.learned.lock().remember(&quirks);
                                    stored.await;
                                }
                                yield update;
                            }
                            Some(Err(error)) => break error,
                            None => return,
                        }
                    }
                };

                let can_adjust = !has_answered && adjustments < MAX_ADJUSTMENTS;
                if can_adjust && let Some(Adjustment { quirks: changed, notice }) = attempt.adjust_to(&error) {
                    adjustments += 1;
                    if let Some(changed) = changed {
                        quirks = changed;
                        has_new_habits = true;
                    }
                    if let Some(notice) = notice {
                        yield Update::Notice(format!("{} {notice}: {}", self.name, error.provider_message(&self.endpoint, &auth)));
                    }
                    continue;
                }
                let Failure { problem, transient, wait } = Failure::of(error, &self.endpoint, &auth);
                // The provider's message can quote the prompt, and deleting a conversation does not change the log.
                tracing::warn!(model = self.name, code = ?problem.code, "a request failed");
                let may_be_expired = problem.code == ErrorCode::KeyRefused && !has_answered && !has_renewed_key;
                if may_be_expired && self.credential.expire(&auth).await {
                    has_renewed_key = true;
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

    /// Returns the JSON that `stream` would send. Nothing is sent, and no credential is touched.
    pub async fn body(&self, request: Request<'_>) -> Result<Value, Problem> {
        let quirks = &self.learned.lock().quirks.clone();
        let tools = &self.offered_tools(request);
        let parameters = &Parameters::new(self, request, quirks);
        let body = Attempt { model: self, request, tools, parameters, quirks, auth: &Auth::default() }.body(None);
        serde_json::from_slice(&body)
            .map_err(|error| ErrorCode::Internal.because(format!("cannot show the request: {error}")))
    }
}
