//! What a request needs to know about a model. `catalog` collects these facts from their sources.

use std::ops::RangeInclusive;

use serde::Deserialize;
use vantage_config::{Api, EditTool, ModelSettings};
use vantage_protocol::Price;

use crate::Model;
use crate::price::{LongContext, PriceSource};

/// An optional field is `None` when no source gives it.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Facts {
    /// The wire format, for a provider whose models do not all use the same one.
    pub api: Option<Api>,
    /// The most tokens that a request may have.
    pub context_window: Option<u64>,
    /// The most tokens that an answer may have.
    pub max_output: Option<u64>,
    pub tools: Option<bool>,
    pub images: Option<bool>,
    pub pdf: Option<bool>,
    pub thinking: Option<Thinking>,
    pub temperature: Option<Temperature>,
    /// The model thinks when the request says nothing about thinking.
    pub thinks_by_default: bool,
    /// Claude refuses earlier thinking once the history before it has changed, unless `thinking.block_binding` is set.
    pub needs_block_binding: bool,
    /// Claude's thinking blocks are empty unless `thinking.display` is set.
    pub needs_thinking_display: bool,
    /// The Responses API does not cache `instructions` for this model, so the system prompt belongs in `input`.
    pub uncached_instructions: bool,
    /// The model takes custom tools, whose input is free text instead of JSON.
    pub free_text_tools: bool,
    pub edit_tool: Option<EditTool>,
    pub price: Option<Price>,
    pub long_context: Option<LongContext>,
    /// The user has set the context window, and so accepts the long-context price.
    #[serde(skip)]
    pub has_configured_window: bool,
    #[serde(skip)]
    pub price_source: PriceSource,
}

/// How a request controls the model's thinking.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Thinking {
    pub style: ThinkingStyle,
    /// The effort levels of the `Adaptive` and `Levels` styles, lowest first. Empty if thinking is only on or off.
    pub levels: Vec<Effort>,
    /// The token budgets of the `Budget` style.
    pub budget: Option<RangeInclusive<u32>>,
    /// `None` if thinking cannot be turned off.
    pub off: Option<ThinkingOff>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ThinkingStyle {
    /// The model does not think.
    #[default]
    None,
    /// The request gives a number of tokens.
    Budget,
    /// Claude's `thinking.type = "adaptive"`, with an effort level.
    Adaptive,
    /// The request gives an effort level.
    Levels,
}

/// The value that turns thinking off.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ThinkingOff {
    /// The wire format's usual value: the type `disabled`, the effort `none`, or a budget of 0.
    Disabled,
    /// Claude's `thinking.type = "between_tools"`.
    BetweenTools,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Effort {
    Minimal,
    Low,
    Medium,
    High,
    XHigh,
    Max,
}

/// When the model accepts `temperature`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Temperature {
    Always,
    WithoutThinking,
    Never,
}

impl Model {
    /// The tool that this model gets for changing files.
    pub fn edit_tool(&self) -> EditTool {
        self.facts.edit_tool.unwrap_or(EditTool::Edit)
    }
}

impl Facts {
    /// Returns these facts, with each missing one taken from `other`.
    pub fn or(self, other: Self) -> Self {
        Self {
            api: self.api.or(other.api),
            context_window: self.context_window.or(other.context_window),
            max_output: self.max_output.or(other.max_output),
            tools: self.tools.or(other.tools),
            images: self.images.or(other.images),
            pdf: self.pdf.or(other.pdf),
            thinking: self.thinking.or(other.thinking),
            temperature: self.temperature.or(other.temperature),
            thinks_by_default: self.thinks_by_default || other.thinks_by_default,
            needs_block_binding: self.needs_block_binding || other.needs_block_binding,
            needs_thinking_display: self.needs_thinking_display || other.needs_thinking_display,
            uncached_instructions: self.uncached_instructions || other.uncached_instructions,
            free_text_tools: self.free_text_tools || other.free_text_tools,
            edit_tool: self.edit_tool.or(other.edit_tool),
            price_source: if self.price.is_some() { self.price_source } else { other.price_source },
            price: self.price.or(other.price),
            long_context: self.long_context.or(other.long_context),
            has_configured_window: self.has_configured_window || other.has_configured_window,
        }
    }

    /// Returns these facts, with each one that the user's settings give replaced.
    pub fn with_settings(self, settings: Option<&ModelSettings>) -> Self {
        let Some(settings) = settings else { return self };
        let &ModelSettings { api, context_window, tools, images, pdf, edit_tool, .. } = settings;
        let has_configured_window = context_window.is_some();
        let configured =
            Self { api, context_window, tools, images, pdf, edit_tool, has_configured_window, ..Self::default() };
        configured.or(self.with_configured_price(settings))
    }
}

impl Thinking {
    /// Reads a list of effort names, in which `none` means that thinking can be turned off.
    pub fn from_effort_names<'a>(style: ThinkingStyle, names: impl IntoIterator<Item = &'a str>) -> Self {
        let names: Vec<_> = names.into_iter().collect();
        let levels = Effort::ALL.into_iter().filter(|level| names.contains(&level.as_str())).collect();
        Self { style, levels, budget: None, off: names.contains(&"none").then_some(ThinkingOff::Disabled) }
    }

    pub fn is_supported(&self) -> bool {
        self.style != ThinkingStyle::None
    }
}

impl Effort {
    pub const ALL: [Self; 6] = [Self::Minimal, Self::Low, Self::Medium, Self::High, Self::XHigh, Self::Max];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Minimal => "minimal",
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
            Self::XHigh => "xhigh",
            Self::Max => "max",
        }
    }
}
