//! Which action a request runs, and how much of it.

use std::path::PathBuf;

use vantage_agent::Arrival;
use vantage_protocol::{Action, ActionMode, ErrorCode, Problem};

use crate::actions::call::{Call, same};
use crate::actions::library::{Entry, Library, Source};
use crate::actions::usual::Usual;
use crate::actions::{file, powers, standing};

pub struct Chosen {
    pub action: Action,
    /// The project's files that it comes from.
    pub files: Vec<PathBuf>,
    /// The prompt starts with its name.
    pub is_called: bool,
    /// A project wrote or chose it, and is not trusted.
    pub is_restrained: bool,
}

struct Chooser<'a> {
    arrival: Arrival<'a>,
    library: Library,
    /// The client's own.
    given: Option<Entry>,
}

/// `mode` is that of the request's command. Remarks for the user go to `notices`.
pub async fn choose(
    arrival: Arrival<'_>,
    given: Option<Action>,
    call: Option<&Call>,
    mode: ActionMode,
    notices: &mut Vec<String>,
) -> Result<Option<Chosen>, Problem> {
    let (agent, root) = (arrival.agent, arrival.workspace.root());
    let has_default = arrival.settings.action.of(mode).is_some();
    if given.is_none() && call.is_none() && !has_default && !Library::has_files(agent, root) {
        return Ok(None);
    }
    let chooser =
        Chooser { arrival, given: given.map(checked).transpose()?, library: Library::load(agent, root).await };
    let is_meant = |name: &str| call.is_some_and(|call| same(&call.name, name));
    let faults = chooser.library.faults.iter().filter(|(name, _)| arrival.is_first || is_meant(name));
    notices.extend(faults.map(|(_, fault)| format!("Skipped {fault}")));

    let Some(called) = call.and_then(|call| chooser.find(&call.name)) else {
        if let Some((name, fault)) = chooser.library.faults.iter().find(|(name, _)| is_meant(name)) {
            return Err(ErrorCode::InvalidSettings.because(format!("/{name} was not run: {fault}")));
        }
        return chooser.unnamed(mode, notices).await;
    };
    let mut chosen = Chosen { is_called: true, ..chooser.take(called, false, Some(notices)).await? };
    // An action with no model of its own must not take a conversation away from the one that it is held with.
    if called.action.mode == ActionMode::Chat
        && let Some((usual, is_untrusted)) = chooser.usual(ActionMode::Chat, &mut Vec::new()).await?
    {
        let usual = chooser.take(usual, is_untrusted, None).await?;
        chosen.is_restrained |= usual.is_restrained && chosen.action.tools.is_none();
        chosen.files.extend(usual.files);
        standing::inherit(&mut chosen.action, standing::of(usual.action));
    }
    Ok(Some(chosen))
}

fn checked(action: Action) -> Result<Entry, Problem> {
    file::check(&action).map_err(|(key, cause)| {
        ErrorCode::InvalidRequest.because(format!("Bad action /{}: `{key}`: {cause}.", action.name))
    })?;
    Ok(Entry { action, source: Source::Client })
}

impl Chooser<'_> {
    fn find(&self, name: &str) -> Option<&Entry> {
        self.given.as_ref().filter(|given| same(&given.action.name, name)).or(self.library.get(name))
    }

    async fn unnamed(&self, mode: ActionMode, notices: &mut Vec<String>) -> Result<Option<Chosen>, Problem> {
        let is_first = self.arrival.is_first;
        let (entry, is_untrusted) = match (self.usual(mode, notices).await?, &self.given) {
            (usual, Some(given)) if usual.is_none_or(|(entry, _)| !std::ptr::eq(entry, given)) => {
                return self.take(given, false, None).await.map(Some);
            }
            (Some(usual), _) => usual,
            (None, _) => return Ok(None),
        };
        let chosen = self.take(entry, is_untrusted, is_first.then_some(notices)).await?;
        let is_follow_up = mode == ActionMode::Chat && !is_first;
        Ok(Some(if is_follow_up { Chosen { action: standing::of(chosen.action), ..chosen } } else { chosen }))
    }

    /// Also says whether only an untrusted project has chosen it.
    async fn usual(&self, mode: ActionMode, notices: &mut Vec<String>) -> Result<Option<(&Entry, bool)>, Problem> {
        let Arrival { agent, workspace, session, settings, setup, is_first, .. } = self.arrival;
        let usual = Usual { agent, root: workspace.root(), session, settings, setup, library: &self.library };
        let mut ignored = Vec::new();
        usual.action(mode, |name| self.find(name), if is_first { notices } else { &mut ignored }).await
    }

    async fn take(
        &self,
        entry: &Entry,
        is_untrusted: bool,
        notices: Option<&mut Vec<String>>,
    ) -> Result<Chosen, Problem> {
        let (agent, root) = (self.arrival.agent, self.arrival.workspace.root());
        let files = if let Source::Project(path) = &entry.source { vec![path.clone()] } else { Vec::new() };
        let is_restrained = is_untrusted || !files.is_empty() && !self.library.is_trusted(agent, root).await?;
        let (mut action, withheld) = (entry.action.clone(), powers::of(&entry.action).join(", "));
        if is_restrained && !withheld.is_empty() {
            powers::withhold(&mut action);
            if let Some(notices) = notices {
                let name = &action.name;
                notices.push(format!(
                    "Once you trust this project, /{name} {withheld}. See :VantageTrust or `vantage trust`."
                ));
            }
        }
        Ok(Chosen { action, files, is_called: false, is_restrained })
    }
}
