//! The action for a prompt that names none. This is the action that started the conversation, or else the mode's default.

use std::path::Path;

use serde_json::{Map, Value};
use vantage_agent::Agent;
use vantage_config::Settings;
use vantage_protocol::{ActionMode, Block, EntryBody, Problem, SessionId};

use super::inheritance;
use super::library::{Entry, Library};
use super::slash_name::SlashName;

/// Looks up names and not actions, because some actions are defined only in a client.
pub struct Defaults<'a> {
    pub agent: &'a Agent,
    pub root: &'a Path,
    pub session: Option<&'a SessionId>,
    pub settings: &'a Settings,
    pub setup: &'a Map<String, Value>,
    pub library: &'a Library,
}

pub struct DefaultAction {
    pub name: String,
    /// The default comes only from the settings of a project that is not trusted.
    pub is_untrusted: bool,
}

impl Defaults<'_> {
    /// Returns the action of a prompt that names none, and whether only an untrusted project has chosen it.
    pub async fn action<'e>(
        &self,
        mode: ActionMode,
        find: impl Fn(&str) -> Option<&'e Entry>,
        notices: &mut Vec<String>,
    ) -> Result<Option<(&'e Entry, bool)>, Problem> {
        let usable =
            |name: &str| find(name).filter(|entry| entry.action.mode == mode && entry.action.enabled != Some(false));
        if mode == ActionMode::Chat
            && let Some(entry) = self.opening().await?.and_then(|name| usable(&name))
            && inheritance::has_inheritable_part(&entry.action)
        {
            return Ok(Some((entry, false)));
        }
        let Some(DefaultAction { name, is_untrusted }) = self.default(mode).await? else { return Ok(None) };
        if usable(&name).is_none() {
            notices.push(format!("The setting `action` has no effect here: there is no action /{name} of this mode."));
        }
        Ok(usable(&name).map(|entry| (entry, is_untrusted)))
    }

    /// The `/name` at the start of the conversation's first prompt.
    pub async fn opening(&self) -> Result<Option<String>, Problem> {
        let Some(session) = self.session else { return Ok(None) };
        let Some(EntryBody::User(message)) = self.agent.store().first_entry(session).await?.map(|entry| entry.body)
        else {
            return Ok(None);
        };
        Ok(message.content.iter().find_map(|block| match block {
            Block::Text { text, .. } => SlashName::parse(text).map(|slash_name| slash_name.name),
            _ => None,
        }))
    }

    /// The user's default overrides that of an untrusted project. It may be what keeps their code on a local model.
    pub async fn default(&self, mode: ActionMode) -> Result<Option<DefaultAction>, Problem> {
        let Self { agent, root, settings, setup, library, .. } = self;
        let Some(name) = settings.action.of(mode) else { return Ok(None) };
        if library.project_defaults.of(mode) != Some(name) || library.is_trusted(agent, root).await? {
            return Ok(Some(DefaultAction { name: name.into(), is_untrusted: false }));
        }
        let users = agent.settings.load(None, (*setup).clone()).await?;
        let own = users.action.of(mode);
        Ok(Some(DefaultAction { name: own.unwrap_or(name).into(), is_untrusted: own.is_none() }))
    }
}
