//! What the editor lets the user pick: a mode, a model and slash commands.

use std::time::Duration;

use agent_client_protocol::v1::schema::{
    AvailableCommand, AvailableCommandInput, AvailableCommandsUpdate, ConfigOptionUpdate, CurrentModeUpdate,
    SessionConfigId, SessionConfigOption, SessionConfigOptionCategory as Category, SessionConfigOptionValue,
    SessionConfigSelectOption as Choice, SessionMode, SessionModeState, SessionUpdate as Update,
    UnstructuredCommandInput,
};
use futures::future::OptionFuture;
use reqwest::Method;
use serde_json::{Map, Value};
use tokio_util::task::AbortOnDropHandle;
use vantage_protocol::{
    ApprovalMode, Check, Checked, Env, ErrorCode, Listing, Problem, PromptWords, Session, SessionId, SessionUpdate,
    SlashCommand,
};

use super::route;
use crate::client::{Client, fetch, send};

/// Providers that take longer to list their models do not hold up a session's start.
const LISTING_PATIENCE: Duration = Duration::from_millis(500);
/// Stands for the settings' model while there is none.
const NO_MODEL: &str = "none";
/// The daemon takes `/compact` in a prompt, and leaves it to each client to offer.
const COMPACT: &str = "Go on from a summary of the conversation";

struct Mode {
    id: &'static str,
    name: &'static str,
    description: &'static str,
    /// Without one, the mode is a command, and the session's approval mode stays.
    approval: Option<ApprovalMode>,
}

const MODES: &[Mode] = &[
    Mode { id: "ask", name: "Ask", description: "Asks before it changes anything", approval: Some(ApprovalMode::Ask) },
    Mode { id: "edits", name: "Edits", description: "Edits without asking", approval: Some(ApprovalMode::Edits) },
    Mode {
        id: "auto",
        name: "Auto",
        description: "Asks only for commands, removals and paths outside the workspace",
        approval: Some(ApprovalMode::Auto),
    },
    Mode { id: "plan", name: "Plan", description: "Reads and plans, and changes nothing", approval: None },
];

type Request<T> = Option<AbortOnDropHandle<Result<T, Problem>>>;

pub struct Options {
    session: SessionId,
    check: Check,
    approval: ApprovalMode,
    is_planning: bool,
    /// The session's own.
    model: Option<String>,
    /// The settings'.
    usual_model: Option<String>,
    models: Vec<Choice>,
    /// The mode and the model, as the editor has them.
    announced: (&'static str, String),
    listing: Request<Listing>,
    commands: Request<PromptWords>,
}

impl Options {
    pub async fn new(client: &Client, session: &Session, settings: &Map<String, Value>) -> Result<Self, Problem> {
        let (workspace, env) = (Some(session.workspace.clone()), Some(Env::current()));
        let check = Check { workspace, cwd: None, setup: settings.clone(), env };
        let commands = client.post("/v1/prompt-words", &check).query(&[("session", &session.id)]);
        let mut options = Self {
            session: session.id.clone(),
            approval: session.approval,
            is_planning: false,
            model: session.model.clone(),
            listing: Some(AbortOnDropHandle::new(tokio::spawn(fetch(client.post("/v1/models", &check))))),
            usual_model: fetch::<Checked>(client.post("/v1/check", &check)).await?.model,
            commands: None,
            models: Vec::new(),
            announced: Default::default(),
            check,
        };
        let _ = tokio::time::timeout(LISTING_PATIENCE, options.news()).await;
        options.commands = Some(AbortOnDropHandle::new(tokio::spawn(fetch(commands))));
        options.announced = (options.mode(), options.model().into());
        Ok(options)
    }

    /// The next list to arrive. `None` once all have. One that cannot be had is left out.
    pub async fn news(&mut self) -> Option<Update> {
        loop {
            tokio::select! {
                Some(listing) = OptionFuture::from(self.listing.as_mut()) => {
                    self.listing = None;
                    let Ok(Ok(Listing { presets, models, .. })) = listing else { continue };
                    let presets = presets.into_iter().map(|preset| (preset.name, preset.summary));
                    let all = presets.chain(models.into_iter().map(|model| (model.name, model.summary)));
                    self.models = all.map(|(name, summary)| Choice::new(name.clone(), name).description(summary)).collect();
                    return Some(Update::ConfigOptionUpdate(ConfigOptionUpdate::new(self.all())));
                }
                Some(commands) = OptionFuture::from(self.commands.as_mut()) => {
                    self.commands = None;
                    let Ok(Ok(PromptWords { commands, .. })) = commands else { continue };
                    let compact = SlashCommand { name: "compact".into(), description: COMPACT.into() };
                    let compact = commands.iter().all(|command| command.name != compact.name).then_some(compact);
                    let commands = commands.into_iter().chain(compact).map(available).collect();
                    return Some(Update::AvailableCommandsUpdate(AvailableCommandsUpdate::new(commands)));
                }
                else => return None,
            }
        }
    }

    /// The command that a prompt is for.
    pub fn command(&self) -> Option<String> {
        self.is_planning.then(|| "plan".into())
    }

    /// For editors that know no config options.
    pub fn modes(&self) -> SessionModeState {
        let modes = MODES.iter().map(|mode| SessionMode::new(mode.id, mode.name).description(mode.description));
        SessionModeState::new(self.mode(), modes.collect())
    }

    pub fn all(&self) -> Vec<SessionConfigOption> {
        let modes = MODES.iter().map(|mode| Choice::new(mode.id, mode.name).description(mode.description));
        let mut models = self.models.clone();
        for name in self.usual_model.as_deref().into_iter().chain([self.model()]) {
            if !models.iter().any(|model| *model.value.0 == *name) {
                models.insert(0, Choice::new(name.to_owned(), name));
            }
        }
        vec![
            SessionConfigOption::select("mode", "Mode", self.mode(), modes.collect::<Vec<_>>())
                .category(Category::Mode),
            SessionConfigOption::select("model", "Model", self.model().to_owned(), models).category(Category::Model),
        ]
    }

    pub async fn set(
        &mut self,
        client: &Client,
        option: &SessionConfigId,
        value: SessionConfigOptionValue,
    ) -> Result<(), Problem> {
        match (&*option.0, value) {
            ("mode", SessionConfigOptionValue::ValueId { value }) => self.set_mode(client, &value.0).await,
            ("model", SessionConfigOptionValue::ValueId { value }) => {
                send(client.post("/v1/models/choose", &self.check).query(&[("model", &*value.0)])).await?;
                self.store(client, SessionUpdate { model: Some(value.to_string()), ..SessionUpdate::default() }).await
            }
            _ => Err(ErrorCode::InvalidRequest.because("The options are `mode` and `model`, and each takes a name.")),
        }
    }

    pub async fn set_mode(&mut self, client: &Client, id: &str) -> Result<(), Problem> {
        let Some(Mode { approval, .. }) = MODES.iter().find(|mode| mode.id == id) else {
            let known: Vec<_> = MODES.iter().map(|mode| mode.id).collect();
            let detail = format!("There is no mode `{id}`. There are: {}.", known.join(", "));
            return Err(ErrorCode::InvalidRequest.because(detail));
        };
        if approval.is_some() {
            self.store(client, SessionUpdate { approval: *approval, ..SessionUpdate::default() }).await?;
        }
        self.is_planning = approval.is_none();
        Ok(())
    }

    /// The session has these now.
    pub fn adopt(&mut self, model: Option<String>, approval: ApprovalMode) {
        (self.model, self.approval) = (model, approval);
    }

    /// What the editor has yet to hear of the mode and the model.
    pub fn announcements(&mut self) -> Vec<Update> {
        let now = (self.mode(), self.model().to_owned());
        let before = std::mem::replace(&mut self.announced, now.clone());
        let mode = (before.0 != now.0).then(|| Update::CurrentModeUpdate(CurrentModeUpdate::new(now.0)));
        let all = (before != now).then(|| Update::ConfigOptionUpdate(ConfigOptionUpdate::new(self.all())));
        mode.into_iter().chain(all).collect()
    }

    async fn store(&mut self, client: &Client, update: SessionUpdate) -> Result<(), Problem> {
        let Session { model, approval, .. } =
            fetch(client.request(Method::PATCH, &route(&self.session, "")).json(&update)).await?;
        self.adopt(model, approval);
        Ok(())
    }

    fn mode(&self) -> &'static str {
        let approval = Some(self.approval).filter(|_| !self.is_planning);
        MODES.iter().find(|mode| mode.approval == approval).unwrap_or(&MODES[0]).id
    }

    fn model(&self) -> &str {
        self.model.as_deref().or(self.usual_model.as_deref()).unwrap_or(NO_MODEL)
    }
}

fn available(SlashCommand { name, description, .. }: SlashCommand) -> AvailableCommand {
    let input = AvailableCommandInput::Unstructured(UnstructuredCommandInput::new("anything to add"));
    AvailableCommand::new(name, description).input(input)
}
