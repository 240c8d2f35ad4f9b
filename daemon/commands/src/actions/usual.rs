//! The action of a prompt that names none: the one that its conversation began with, or else its mode's default.

use std::path::Path;

use serde_json::{Map, Value};
use vantage_agent::Agent;
use vantage_config::Settings;
use vantage_protocol::{ActionMode, Block, EntryBody, Problem, SessionId};

use crate::actions::call::Call;
use crate::actions::library::{Entry, Library};
use crate::actions::standing;

/// It deals in names, since some are of actions that only a client knows.
pub struct Usual<'a> {
    pub agent: &'a Agent,
    pub root: &'a Path,
    pub session: Option<&'a SessionId>,
    pub settings: &'a Settings,
    pub setup: &'a Map<String, Value>,
    pub library: &'a Library,
}

pub struct DefaultAction {
    pub name: String,
    /// Only a project that is not trusted has chosen it.
    pub is_untrusted: bool,
}

impl Usual<'_> {
    /// Returns the action of a prompt that names none, and whether only an untrusted project has chosen it.
    pub async fn action<'e>(
        &self,
        mode: ActionMode,
        find: impl Fn(&str) -> Option<&'e Entry>,
        notices: &mut Vec<String>,
    ) -> Result<Option<(&'e Entry, bool)>, Problem> {
        let fitting =
            |name: &str| find(name).filter(|entry| entry.action.mode == mode && entry.action.enabled != Some(false));
        if mode == ActionMode::Chat
            && let Some(entry) = self.opening().await?.and_then(|name| fitting(&name))
            && standing::is_any(&entry.action)
        {
            return Ok(Some((entry, false)));
        }
        let Some(DefaultAction { name, is_untrusted }) = self.default(mode).await? else { return Ok(None) };
        if fitting(&name).is_none() {
            notices.push(format!("The setting `action` has no effect here: there is no action /{name} of this mode."));
        }
        Ok(fitting(&name).map(|entry| (entry, is_untrusted)))
    }

    pub async fn opening(&self) -> Result<Option<String>, Problem> {
        let Some(session) = self.session else { return Ok(None) };
        let Some(EntryBody::User(message)) = self.agent.store().first_entry(session).await?.map(|entry| entry.body)
        else {
            return Ok(None);
        };
        Ok(message.content.iter().find_map(|block| match block {
            Block::Text { text, .. } => Call::read(text).map(|call| call.name),
            _ => None,
        }))
    }

    /// Until it is trusted, a project's choice yields to the user's, which may be what keeps their code on a local model.
    pub async fn default(&self, mode: ActionMode) -> Result<Option<DefaultAction>, Problem> {
        let Self { agent, root, settings, setup, library, .. } = self;
        let Some(name) = settings.action.of(mode) else { return Ok(None) };
        if library.project_defaults.of(mode) != Some(name) || library.is_trusted(agent, root).await? {
            return Ok(Some(DefaultAction { name: name.into(), is_untrusted: false }));
        }
        let users = agent.settings(None, (*setup).clone()).await?;
        let own = users.action.of(mode);
        Ok(Some(DefaultAction { name: own.unwrap_or(name).into(), is_untrusted: own.is_none() }))
    }
}
