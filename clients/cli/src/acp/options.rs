//! The choices that the editor offers the user: a mode, a model and slash commands.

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

use crate::client::{Client, fetch, send, session_route};

/// How long a session's start waits for the providers to list their models.
const MODEL_LIST_TIMEOUT: Duration = Duration::from_millis(500);
/// The model name that is shown while no model is set.
const NO_MODEL: &str = "none";
/// The description of `/compact`. The daemon accepts that command in a prompt, but each client has to list it.
const COMPACT_DESCRIPTION: &str = "Continue from a summary of the conversation";

struct Mode {
    id: &'static str,
    name: &'static str,
    description: &'static str,
    /// `None` for a mode that selects a command. Such a mode leaves the session's approval mode unchanged.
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
    /// The model that was chosen for this session.
    model: Option<String>,
    /// The model from the settings.
    default_model: Option<String>,
    models: Vec<Choice>,
    /// The mode and the model that the editor was last told about.
    announced: (&'static str, String),
    listing: Request<Listing>,
    commands: Request<PromptWords>,
}

impl Options {
    pub async fn new(client: &Client, session: &Session, settings: &Map<String, Value>) -> Result<Self, Problem> {
        let workspace = Some(session.workspace.clone());
        let env = Some(Env::current());
        let check = Check { workspace, cwd: None, setup: settings.clone(), env };
        let commands = client.post("/v1/prompt-words", &check).query(&[("session", &session.id)]);
        let mut options = Self {
            session: session.id.clone(),
            approval: session.approval,
            is_planning: false,
            model: session.model.clone(),
            listing: Some(AbortOnDropHandle::new(tokio::spawn(fetch(client.post("/v1/models", &check))))),
            default_model: fetch::<Checked>(client.post("/v1/check", &check)).await?.model,
            commands: None,
            models: Vec::new(),
            announced: Default::default(),
            check,
        };
        let _ = tokio::time::timeout(MODEL_LIST_TIMEOUT, options.next_update()).await;
        options.commands = Some(AbortOnDropHandle::new(tokio::spawn(fetch(commands))));
        options.announced = (options.mode(), options.model().into());
        Ok(options)
    }

    /// Waits for the list of models or the list of commands, whichever comes next. Returns `None` once both have
    /// arrived. A list that fails to load is skipped.
    pub async fn next_update(&mut self) -> Option<Update> {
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
                    let compact = SlashCommand { name: "compact".into(), description: COMPACT_DESCRIPTION.into() };
                    let compact = commands.iter().all(|command| command.name != compact.name).then_some(compact);
                    let commands = commands.into_iter().chain(compact).map(available_command).collect();
                    return Some(Update::AvailableCommandsUpdate(AvailableCommandsUpdate::new(commands)));
                }
                else => return None,
            }
        }
    }

    /// Returns the command that prompts run in the current mode.
    pub fn command(&self) -> Option<String> {
        self.is_planning.then(|| "plan".into())
    }

    /// Returns the modes, for editors that do not support config options.
    pub fn modes(&self) -> SessionModeState {
        let modes = MODES.iter().map(|mode| SessionMode::new(mode.id, mode.name).description(mode.description));
        SessionModeState::new(self.mode(), modes.collect())
    }

    pub fn all(&self) -> Vec<SessionConfigOption> {
        let modes = MODES.iter().map(|mode| Choice::new(mode.id, mode.name).description(mode.description));
        let mut models = self.models.clone();
        for name in self.default_model.as_deref().into_iter().chain([self.model()]) {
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
            let detail = format!("There is no mode `{id}`. The modes are: {}.", known.join(", "));
            return Err(ErrorCode::InvalidRequest.because(detail));
        };
        if approval.is_some() {
            self.store(client, SessionUpdate { approval: *approval, ..SessionUpdate::default() }).await?;
        }
        self.is_planning = approval.is_none();
        Ok(())
    }

    /// Records the session's current model and approval mode.
    pub fn set_current(&mut self, model: Option<String>, approval: ApprovalMode) {
        self.model = model;
        self.approval = approval;
    }

    /// Returns the updates for any change of mode or model that the editor has not been told about.
    pub fn pending_updates(&mut self) -> Vec<Update> {
        let now = (self.mode(), self.model().to_owned());
        let before = std::mem::replace(&mut self.announced, now.clone());
        let mode = (before.0 != now.0).then(|| Update::CurrentModeUpdate(CurrentModeUpdate::new(now.0)));
        let all = (before != now).then(|| Update::ConfigOptionUpdate(ConfigOptionUpdate::new(self.all())));
        mode.into_iter().chain(all).collect()
    }

    async fn store(&mut self, client: &Client, update: SessionUpdate) -> Result<(), Problem> {
        let Session { model, approval, .. } =
            fetch(client.request(Method::PATCH, &session_route(&self.session, "")).json(&update)).await?;
        self.set_current(model, approval);
        Ok(())
    }

    fn mode(&self) -> &'static str {
        let approval = Some(self.approval).filter(|_| !self.is_planning);
        MODES.iter().find(|mode| mode.approval == approval).unwrap_or(&MODES[0]).id
    }

    fn model(&self) -> &str {
        self.model.as_deref().or(self.default_model.as_deref()).unwrap_or(NO_MODEL)
    }
}

fn available_command(SlashCommand { name, description, .. }: SlashCommand) -> AvailableCommand {
    let input = AvailableCommandInput::Unstructured(UnstructuredCommandInput::new("anything to add"));
    AvailableCommand::new(name, description).input(input)
}
