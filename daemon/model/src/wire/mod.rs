//! One attempt at a request. rig encodes it and decodes the answer; the transport and the key are ours.

mod body;
mod chunks;
mod fillings;
mod framer;
mod frames;
mod history;
mod reply;
mod shortcut;
mod transport;

use std::future::poll_fn;
use std::task::Poll;

use futures::{Stream, StreamExt};
use rig_core::operation::Completion;
use rig_core::providers::anthropic::wire::{self as anthropic, AnthropicConfig, Messages, ToolInputStreaming};
use rig_core::providers::gemini::GeminiConfig;
use rig_core::providers::gemini::completion::GenerateContent;
use rig_core::providers::ollama::{self, OllamaConfig};
use rig_core::providers::openai::responses_api::wire::Responses;
use rig_core::providers::openai::wire::{self as dialects, Dialect, OpenAIConfig};
use rig_core::streaming::{Item, StreamEvent};
use rig_core::{DynModel, ProviderError};
use vantage_config::Api;
use vantage_protocol::{ErrorCode, Media};

pub(crate) use self::fillings::Fillings;
use self::transport::Link;
use crate::credentials::Grant;
use crate::failure::Fault;
use crate::habits::{Echo, Habits};
use crate::providers::Kind;
use crate::{Model, Request, Update};

/// Anthropic demands a limit. This one serves a model whose own is unknown.
const FALLBACK_MAX_TOKENS: u64 = 8192;

/// rig wants an address for each request. The transport sends it elsewhere.
const PLACEHOLDER_URL: &str = "http://provider.invalid";

#[derive(Clone, Copy)]
pub(crate) struct Attempt<'a> {
    pub model: &'a Model,
    pub request: Request<'a>,
    pub habits: Habits,
    pub grant: &'a Grant,
}

/// Whether the model's format has a place for `media`.
pub(crate) fn carries(model: &Model, media: &Media) -> bool {
    match model.endpoint.api {
        Api::Ollama => media.media_type != "application/pdf",
        Api::OpenaiChat => model.endpoint.row.name != "deepseek" || media.media_type != "application/pdf",
        _ => true,
    }
}

const COMPATIBLE: Dialect = Dialect::gateway("compatible", "", "");

/// How the provider departs from the OpenAI formats.
fn dialect(model: &Model) -> &'static Dialect {
    match model.endpoint.row.name {
        "openai" | "azure" => &dialects::OPENAI,
        "openrouter" => &dialects::OPENROUTER,
        "deepseek" => &dialects::DEEPSEEK,
        "zai" => &dialects::ZAI,
        "xai" => &rig_core::providers::xai::DIALECT,
        "mistral" => &dialects::MISTRAL,
        "groq" => &dialects::GROQ,
        "openai-codex" => &rig_core::providers::chatgpt::DIALECT,
        "llamacpp" => &dialects::LLAMACPP,
        _ => &COMPATIBLE,
    }
}

impl Attempt<'_> {
    /// Deltas, then either `Done` or a fault.
    pub fn run(self) -> impl Stream<Item = Result<Update, Fault>> {
        async_stream::try_stream! {
            let link = Link::new(&self)?;
            let fault = |error| link.fault().unwrap_or_else(|| Fault::from(error));
            let mut events = self.codec(link.clone()).stream(body::request(&self)?).map_err(fault)?;
            let mut shown = reply::Shown::default();
            // How much of what was shown rig has yet to report.
            let mut ahead = 0;
            loop {
                let (item, text) = poll_fn(|context| match (events.poll_next_unpin(context), link.take_early_text()) {
                    (Poll::Pending, text) if text.is_empty() => Poll::Pending,
                    news => Poll::Ready(news),
                })
                .await;
                if !text.is_empty() {
                    ahead += text.len();
                    shown.text.push_str(&text);
                    yield Update::Text(text);
                }
                let item = match item {
                    Poll::Ready(Some(item)) => item,
                    Poll::Ready(None) => break,
                    Poll::Pending => continue,
                };
                match item.map_err(fault)? {
                    Item::Event(StreamEvent::Text { mut text, .. }) => {
                        ahead -= text.drain(..text.floor_char_boundary(ahead)).as_str().len();
                        if !text.is_empty() {
                            shown.text.push_str(&text);
                            yield Update::Text(text);
                        }
                    }
                    Item::Event(StreamEvent::Reasoning { text, .. }) if !text.is_empty() => {
                        shown.reasoning.push_str(&text);
                        yield Update::Reasoning(text);
                    }
                    _ => {}
                }
            }
            let response = events.finish().await.map_err(fault)?;
            link.drain().await;
            let (mut message, fault) = match reply::message(&response, self.model) {
                Err(fault @ Fault::Filtered(_)) => (reply::filtered(&response, self.model), Some(fault)),
                message => (message?, None),
            };
            for update in shown.settle(&mut message) {
                yield update;
            }
            match fault {
                None => yield Update::Done(message),
                Some(fault) => {
                    yield Update::Cut(message);
                    Err(fault)?;
                }
            }
        }
    }

    /// The JSON that `run` would send.
    pub async fn body(self) -> Result<serde_json::Value, Fault> {
        let link = Link::new(&self)?;
        let mut diverted = link.divert();
        let first = self.codec(link).stream(body::request(&self)?)?.next().await;
        let body = diverted.try_recv().ok().flatten().and_then(|body| serde_json::from_slice(&body).ok());
        body.ok_or_else(|| first.and_then(Result::err).map_or(Fault::Cut, Fault::from))
    }

    fn codec(&self, link: Link) -> DynModel<Completion> {
        let Model { id, endpoint, facts, .. } = self.model;
        match endpoint.api {
            Api::OpenaiChat => rig_core::Model::new(self.openai().chat(id), link).erase(),
            Api::OpenaiResponses => rig_core::Model::new(Responses::new(self.openai(), id), link).erase(),
            Api::Gemini => rig_core::Model::new(GenerateContent::new(GeminiConfig::new(""), id), link).erase(),
            Api::Ollama => rig_core::Model::new(ollama::Chat::new(OllamaConfig::new(), id), link).erase(),
            Api::Anthropic => {
                let genuine = endpoint.row.kind == Kind::Keyed;
                let mut dialect = anthropic::ANTHROPIC;
                dialect.quirks.unsigned_thinking = !genuine;
                let wire = Messages {
                    provider: AnthropicConfig::with_key(&dialect, ""),
                    model: id.clone(),
                    default_max_tokens: Some(facts.max_output.unwrap_or(FALLBACK_MAX_TOKENS)),
                    prompt_caching: true,
                    static_prefix_cache_ttl: None,
                    strict_tools: false,
                    // Without it a long argument is held back until it is whole, and the stream looks dead.
                    tool_input_streaming: if genuine { ToolInputStreaming::Eager } else { ToolInputStreaming::Off },
                };
                rig_core::Model::new(wire, link).erase()
            }
        }
    }

    fn openai(&self) -> OpenAIConfig {
        let mut dialect = *dialect(self.model);
        dialect.quirks.default_instructions = None;
        dialect.quirks.stream_include_usage &= !self.habits.refuses_stream_options;
        match self.habits.reasoning {
            Echo::AsReceived => {}
            Echo::Always => dialect.quirks.reasoning_field = Some("reasoning_content"),
            Echo::Never => dialect.quirks.reasoning_field = None,
        }
        OpenAIConfig::with_key(&dialect, "").with_base_url(PLACEHOLDER_URL)
    }
}

impl From<ProviderError> for Fault {
    fn from(error: ProviderError) -> Self {
        match error {
            ProviderError::Truncated => Self::Cut,
            ProviderError::UnsupportedOption(option) => Self::UnsupportedOption(option.to_string()),
            ProviderError::Request(_) | ProviderError::Url(_) => {
                ErrorCode::InvalidSettings.because(format!("{error}. Check the model's options")).into()
            }
            _ => Self::in_stream(error.provider_response_body().map_or_else(|| error.to_string(), str::to_owned)),
        }
    }
}
