//! Adds a copy of another agent's conversation to a command's definition.

use std::sync::Arc;

use vantage_agent::{Definition, MISSED_BYTES, RunContext};
use vantage_protocol::{Block, Context, ErrorCode, NewRun, Problem, SessionKind};
use vantage_workspace::blocking;

use crate::forks::background::Background;
use crate::forks::conversation::Conversation;
use crate::forks::filter::remove_private_data;
use crate::forks::pi::{self, Report};
use crate::forks::transcript::Format;

/// The size limit when the model's context window is unknown. Few models accept more.
const MAX_BYTES: usize = 4 << 20;
/// The space reserved for the fork's own tools, rules and answer. At most half of the free space is reserved.
const WORKING_BYTES: usize = 100_000;

pub enum Parent {
    Pi { report: Report, keeps_model: bool },
    Transcript { format: Format, id: String, provider: String },
}

impl Parent {
    /// Adds the parent's conversation to `definition`. `asked` is the number of bytes that the request will add.
    pub async fn add_to_definition(
        self,
        definition: Definition,
        run_context: Arc<RunContext>,
        asked: usize,
    ) -> Result<Definition, Problem> {
        let text_size = |block: &Block| if let Block::Context { text, .. } = block { text.len() } else { 0 };
        let taken = asked + definition.system.len() + definition.context.iter().map(text_size).sum::<usize>();
        let free = run_context.request_capacity().saturating_sub(taken);
        let most = if run_context.model().agent().is_some() { MISSED_BYTES } else { MAX_BYTES };
        let reserved = (free / 2).min(WORKING_BYTES);
        let room = (free - reserved).min(most);

        run_context.refresh_secrets(vantage_secrets::Check::Full).await;
        let agent = self.agent();
        let (Background { entries, left_out }, mut notices) = blocking(move || {
            let is_known_to_provider = matches!(self, Self::Pi { keeps_model: true, .. });
            let (mut conversation, source) = self.read(&run_context)?;
            let withheld = remove_private_data(&mut conversation, &run_context, is_known_to_provider)?;
            let background = Background::of(conversation, agent, run_context.model_name(), room)?;
            Ok::<_, Problem>((background, [source].into_iter().chain(withheld).collect::<Vec<_>>()))
        })
        .await?;
        notices.extend(left_out);

        let mut definition = Definition { session: SessionKind::Single, background: entries, ..definition };
        definition.notices.extend(notices);
        if !definition.background.is_empty() {
            let text = include_str!("prompts/fork.md").trim().replace("{agent}", agent);
            definition.context.insert(0, Block::Context { label: None, text });
        }
        Ok(definition)
    }

    fn agent(&self) -> &'static str {
        match self {
            Self::Pi { .. } => "Pi",
            Self::Transcript { format, .. } => format.name(),
        }
    }

    /// Returns the parent's conversation, and a notice that tells the user where it came from.
    fn read(self, run_context: &RunContext) -> Result<(Conversation, String), Problem> {
        let agent = self.agent();
        let model = run_context.model_name();
        match self {
            Self::Pi { report: Report { session, leaf, busy, messages, .. }, .. } => {
                let leaf = leaf.as_deref().unwrap_or("its start");
                let remark = if busy { " Pi is busy, so this is its latest completed turn." } else { "" };
                Ok((pi::conversation(messages), format!("Forked Pi session {session} at {leaf}, for {model}.{remark}")))
            }
            Self::Transcript { provider, .. } if provider != run_context.model().provider() => {
                Err(ErrorCode::Forbidden.because(format!(
                    "The {agent} conversation was picked for {provider}, and the model is now {model}. Nothing was \
                     sent. Pick it again with :VantageAdjacent."
                )))
            }
            Self::Transcript { format, id, .. } => {
                let mut conversation = format.read(&id, run_context.workspace.root(), &run_context.env)?;
                let remark = if conversation.drop_unfinished() { " Its unfinished turn is left out." } else { "" };
                if conversation.messages.is_empty() {
                    return Err(ErrorCode::PeerFailed.because(format!(
                        "The {agent} conversation {id} has no complete turn that Vantage can read. Wait for its first \
                         answer; if it has one, the transcript's format has changed."
                    )));
                }
                Ok((conversation, format!("Forked {agent} conversation {id}, for {model}.{remark}")))
            }
        }
    }
}

/// Returns the size in bytes of the prompt and its attached text.
pub fn size_of(request: &NewRun) -> usize {
    let one = |context: &Context| match context {
        Context::Text { text, .. } | Context::Code { text: Some(text), range: None, .. } => text.len(),
        Context::Code { text: Some(text), range: Some(range), .. } => {
            text.split_inclusive('\n').take(range.end).skip(range.start.saturating_sub(1)).map(str::len).sum()
        }
        _ => 0,
    };
    request.prompt.len() + request.context.iter().map(one).sum::<usize>()
}
