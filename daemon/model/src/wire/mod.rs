//! One attempt at a request, in one of the five wire formats.
//!
//! `history`, `tools` and `parameters` prepare what all formats send. Each format has a folder, in which `request`
//! writes the body and `stream` reads the response. `transport` and `framer` carry the bytes, and `answer` collects what
//! the model said.

mod answer;
mod anthropic;
mod arguments;
mod body;
mod chat;
mod ending;
mod framer;
mod frames;
mod gemini;
mod history;
mod lenient;
mod media;
mod ollama;
mod parameters;
mod responses;
mod schema;
mod think_tags;
mod tools;
mod transport;
mod usage;

use std::sync::Arc;

use futures::Stream;
use vantage_config::Api;
use vantage_protocol::Stop;

use self::answer::Answer;
use self::ending::Ending;
use self::frames::{Decoder, FrameReader};
pub(crate) use self::media::{of as media_of, unreadable_kind};
pub(crate) use self::parameters::Parameters;
pub(crate) use self::tools::Tool;
use crate::credentials::Auth;
use crate::failure::RawError;
use crate::quirks::Quirks;
use crate::{Model, Request, Update};

/// How often Gemini is asked to continue one answer. After that, the answer counts as cut by the output limit.
const MAX_CONTINUATIONS: usize = 16;

#[derive(Clone, Copy)]
pub(crate) struct Attempt<'a> {
    pub model: &'a Model,
    pub request: Request<'a>,
    /// The tools of `request` that this model is offered.
    pub tools: &'a [Arc<Tool>],
    pub parameters: &'a Parameters,
    pub quirks: &'a Quirks,
    pub auth: &'a Auth,
}

impl Attempt<'_> {
    /// Yields deltas, and then either `Done` or an error. Usage that was reported before an error is yielded first.
    pub fn run(self) -> impl Stream<Item = Result<Update, RawError>> {
        async_stream::try_stream! {
            let mut answer = Answer::default();
            let mut continuation = None;
            let mut outcome = Ok(());
            for _ in 0..=MAX_CONTINUATIONS {
                if continuation.is_some() && let Some(spent) = answer.take_spending(self.model) {
                    yield spent;
                }
                let mut response = match transport::send(&self, self.body(continuation.as_deref())).await {
                    Ok(response) => response,
                    Err(error) => {
                        outcome = Err(error);
                        break;
                    }
                };
                let mut reader = FrameReader::new(self.model.endpoint.api, self.decoder());
                let mut has_reported = false;
                outcome = loop {
                    let progress = match response.chunk().await {
                        Ok(Some(bytes)) => reader.push(&bytes, &mut answer),
                        Ok(None) => break reader.finish(&mut answer),
                        Err(_) if answer.has_ended() => break Ok(()),
                        Err(error) => break Err(error),
                    };
                    if !has_reported && let Some(report) = answer.early_usage(self.model) {
                        has_reported = true;
                        yield report;
                    }
                    for update in answer.take_deltas() {
                        yield update;
                    }
                    for update in answer.take_argument_deltas(reader.open_calls()) {
                        yield update;
                    }
                    match progress {
                        Ok(()) if reader.is_done() => response.drain().await,
                        Ok(()) => continue,
                        Err(_) => {}
                    }
                    break progress;
                };
                if outcome.is_ok() {
                    reader.close(&mut answer);
                }
                continuation = answer.take_continuation().filter(|_| outcome.is_ok());
                if continuation.is_none() {
                    break;
                }
                answer.expect_more();
            }
            if continuation.is_some() {
                answer.end("length");
            }
            let outcome = outcome.or_else(|error| chat::rejected_call::recover(error, &mut answer, &self));
            let ending = outcome.and_then(|()| answer.ending(self.model));
            answer.flush_text(matches!(ending, Ok(Ending::Complete(Stop::Finished))));
            for update in answer.take_deltas() {
                yield update;
            }
            match ending {
                Ok(Ending::Complete(stop)) => {
                    let message = answer.into_message(stop, &self);
                    if stop == Stop::Finished && message.calls().next().is_none() && message.text().trim().is_empty() {
                        yield Update::Notice(format!("{} gave an empty answer", message.model));
                    }
                    yield Update::Done(message);
                }
                Ok(Ending::Blocked(error)) => {
                    yield Update::Cut(answer.into_message(Stop::Cut, &self));
                    Err(error)?;
                }
                Err(error) => {
                    if let Some(spent) = answer.take_spending(self.model) {
                        yield spent;
                    }
                    Err(error)?;
                }
            }
        }
    }

    /// Returns the JSON to send. `continuation` is the token with which Gemini continues an answer.
    pub fn body(&self, continuation: Option<&str>) -> Vec<u8> {
        let messages = history::messages(self);
        match self.model.endpoint.api {
            Api::OpenaiChat => chat::request::body(self, &messages),
            Api::OpenaiResponses => responses::request::body(self, &messages),
            Api::Anthropic => anthropic::request::body(self, &messages),
            Api::Gemini => gemini::request::body(self, &messages, continuation),
            Api::Ollama => ollama::request::body(self, &messages),
        }
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        match self.model.endpoint.api {
            Api::OpenaiChat => Box::<chat::stream::Stream>::default(),
            Api::OpenaiResponses => Box::<responses::stream::Stream>::default(),
            Api::Anthropic => Box::<anthropic::stream::Stream>::default(),
            Api::Gemini => Box::<gemini::stream::Stream>::default(),
            Api::Ollama => Box::<ollama::stream::Stream>::default(),
        }
    }
}
