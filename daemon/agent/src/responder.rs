//! Who takes the turns of a run: a provider's model, an outside agent, or nobody.

use vantage_config::ACP;
use vantage_model::Model;
use vantage_protocol::{ErrorCode, Media, Problem};

const MEDIA_TYPES: [&str; 5] = ["image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf"];

/// The name in each variant has the form `provider/model`. `privacy` rules apply to the provider.
pub enum Responder {
    Model(Box<Model>),
    /// An agent that Vantage starts and drives over ACP. Its name is `acp/AGENT` or `acp/AGENT/MODEL`.
    OutsideAgent(String),
    /// The run makes no request, as when it serves one call from a client of `vantage mcp`.
    Nobody(String),
}

impl Responder {
    pub fn name(&self) -> &str {
        match self {
            Self::Model(model) => model.name(),
            Self::OutsideAgent(name) | Self::Nobody(name) => name,
        }
    }

    pub fn provider(&self) -> &str {
        match self {
            Self::Model(model) => model.provider(),
            Self::OutsideAgent(name) | Self::Nobody(name) => name.split('/').next().unwrap_or(name),
        }
    }

    pub fn as_model(&self) -> Option<&Model> {
        if let Self::Model(model) = self { Some(model) } else { None }
    }

    /// For an outside agent, returns its name, and its model if the user named one.
    pub fn agent(&self) -> Option<(&str, Option<&str>)> {
        let Self::OutsideAgent(name) = self else { return None };
        let id = name.strip_prefix(ACP)?.strip_prefix('/')?;
        Some(id.split_once('/').map_or((id, None), |(agent, model)| (agent, Some(model))))
    }

    pub fn context_window(&self) -> Option<u64> {
        self.as_model()?.context_window()
    }

    /// Refuses an attachment that the responder is known not to read.
    pub fn accepts(&self, media: &Media) -> Result<(), Problem> {
        let Media { name, media_type, .. } = media;
        if !MEDIA_TYPES.contains(&media_type.as_str()) {
            let detail = format!("{name}: {media_type} cannot be attached. Use PNG, JPEG, GIF, WebP or PDF");
            return Err(ErrorCode::UnsupportedInput.because(detail));
        }
        self.as_model().map_or(Ok(()), |model| model.accepts(media))
    }
}
