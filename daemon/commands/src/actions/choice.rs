//! Chooses the action for a request, and removes its privileges if its project is not trusted.

use std::path::PathBuf;

use vantage_agent::IncomingRequest;
use vantage_protocol::{Action, ActionMode, ErrorCode, Problem};

use super::defaults::Defaults;
use super::library::{Entry, Library, Source};
use super::slash_name::{SlashName, is_same_name};
use super::{file, inheritance, privileges};

pub struct ChosenAction {
    pub action: Action,
    /// The project's files that define the action.
    pub files: Vec<PathBuf>,
    /// The prompt starts with the action's name.
    pub is_named: bool,
    /// A project that is not trusted defines the action, or made it the default.
    pub is_restricted: bool,
}

struct Chooser<'a> {
    incoming: IncomingRequest<'a>,
    library: Library,
    /// The action that the client sent with the request.
    from_client: Option<Entry>,
}

/// `mode` is the mode of the request's command. Remarks for the user are added to `notices`.
pub async fn choose(
    incoming: IncomingRequest<'_>,
    from_client: Option<Action>,
    slash_name: Option<&SlashName>,
    mode: ActionMode,
    notices: &mut Vec<String>,
) -> Result<Option<ChosenAction>, Problem> {
    let agent = incoming.agent;
    let root = incoming.workspace.root();
    let has_default = incoming.settings.action.of(mode).is_some();
    if from_client.is_none() && slash_name.is_none() && !has_default && !Library::has_files(agent, root) {
        return Ok(None);
    }
    let chooser = Chooser {
        incoming,
        from_client: from_client.map(check_client_action).transpose()?,
        library: Library::load(agent, root).await,
    };
    let is_requested = |name: &str| slash_name.is_some_and(|slash_name| is_same_name(&slash_name.name, name));
    let errors = chooser.library.errors.iter().filter(|(name, _)| incoming.is_first || is_requested(name));
    notices.extend(errors.map(|(_, error)| format!("Skipped {error}")));

    let Some(named) = slash_name.and_then(|slash_name| chooser.find(&slash_name.name)) else {
        if let Some((name, error)) = chooser.library.errors.iter().find(|(name, _)| is_requested(name)) {
            return Err(ErrorCode::InvalidSettings.because(format!("/{name} was not run: {error}")));
        }
        return chooser.choose_default(mode, notices).await;
    };
    let mut chosen = ChosenAction { is_named: true, ..chooser.prepare(named, false, Some(notices)).await? };
    // An action with no model of its own must not switch the conversation to another model.
    if named.action.mode == ActionMode::Chat
        && let Some((default, is_untrusted)) = chooser.default_entry(ActionMode::Chat, &mut Vec::new()).await?
    {
        let default = chooser.prepare(default, is_untrusted, None).await?;
        chosen.is_restricted |= default.is_restricted && chosen.action.tools.is_none();
        chosen.files.extend(default.files);
        inheritance::inherit(&mut chosen.action, inheritance::inheritable_part(default.action));
    }
    Ok(Some(chosen))
}

fn check_client_action(action: Action) -> Result<Entry, Problem> {
    file::check(&action).map_err(|(key, cause)| {
        ErrorCode::InvalidRequest.because(format!("Bad action /{}: `{key}`: {cause}.", action.name))
    })?;
    Ok(Entry { action, source: Source::Client })
}

impl Chooser<'_> {
    fn find(&self, name: &str) -> Option<&Entry> {
        self.from_client
            .as_ref()
            .filter(|from_client| is_same_name(&from_client.action.name, name))
            .or(self.library.get(name))
    }

    async fn choose_default(
        &self,
        mode: ActionMode,
        notices: &mut Vec<String>,
    ) -> Result<Option<ChosenAction>, Problem> {
        let is_first = self.incoming.is_first;
        let (entry, is_untrusted) = match (self.default_entry(mode, notices).await?, &self.from_client) {
            (default, Some(from_client)) if default.is_none_or(|(entry, _)| !std::ptr::eq(entry, from_client)) => {
                return self.prepare(from_client, false, None).await.map(Some);
            }
            (Some(default), _) => default,
            (None, _) => return Ok(None),
        };
        let chosen = self.prepare(entry, is_untrusted, is_first.then_some(notices)).await?;
        let is_follow_up = mode == ActionMode::Chat && !is_first;
        Ok(Some(if is_follow_up {
            ChosenAction { action: inheritance::inheritable_part(chosen.action), ..chosen }
        } else {
            chosen
        }))
    }

    /// Returns the default action, and whether only an untrusted project chose it.
    async fn default_entry(
        &self,
        mode: ActionMode,
        notices: &mut Vec<String>,
    ) -> Result<Option<(&Entry, bool)>, Problem> {
        let IncomingRequest { agent, workspace, session, settings, setup, is_first, .. } = self.incoming;
        let defaults = Defaults { agent, root: workspace.root(), session, settings, setup, library: &self.library };
        let mut ignored = Vec::new();
        defaults.action(mode, |name| self.find(name), if is_first { notices } else { &mut ignored }).await
    }

    async fn prepare(
        &self,
        entry: &Entry,
        is_untrusted: bool,
        notices: Option<&mut Vec<String>>,
    ) -> Result<ChosenAction, Problem> {
        let agent = self.incoming.agent;
        let root = self.incoming.workspace.root();
        let files = if let Source::Project(path) = &entry.source { vec![path.clone()] } else { Vec::new() };
        let is_restricted = is_untrusted || !files.is_empty() && !self.library.is_trusted(agent, root).await?;
        let mut action = entry.action.clone();
        let withheld = privileges::describe(&entry.action).join(", ");
        if is_restricted && !withheld.is_empty() {
            privileges::remove(&mut action);
            if let Some(notices) = notices {
                let name = &action.name;
                notices.push(format!(
                    "Once you trust this project, /{name} {withheld}. See :VantageTrust or `vantage trust`."
                ));
            }
        }
        Ok(ChosenAction { action, files, is_named: false, is_restricted })
    }
}
