//! The live check: a tool call and its follow-up against the real provider, with the chat's system prompt and tools.
//!
//! It is an ordinary run, so its cost counts as usage. Its session is deleted afterwards. The model sees the real
//! tools' names and schemas, but each call goes to a stand-in that touches nothing.

use std::pin::pin;
use std::sync::Arc;
use std::time::Instant;

use futures::StreamExt;
use serde_json::{Map, Value};
use tokio_util::sync::CancellationToken;
use vantage_config::{Options, Settings};
use vantage_policy::Effect;
use vantage_protocol::{
    AssistantMessage, Checkup, CheckupState as State, CommandArgs, EntryBody, ErrorCode, Event, LiveCheck, NewRun,
    Problem, RunAccepted, RunId, RunStatus, Runtime, SessionKind, Stop,
};
use vantage_workspace::{Workspace, root_of};

use crate::run::{Run, RunSpec};
use crate::{Agent, Definition, Plan, RunContext, Tool};

const TOPIC: &str = "live";
const PROMPT: &str = "This is a test of the connection. Call the `read` tool once, for the file `vantage-check.txt`. \
                      Then reply with the code in that file, and nothing else.";
/// The check needs two requests. A model that keeps calling tools is stopped after this many.
const MAX_REQUESTS: usize = 4;

impl Agent {
    /// Returns a finding for each request and each notice. A failure is the last finding. Dropping the future cancels the
    /// check.
    pub async fn check_live(self: &Arc<Self>, check: LiveCheck) -> Vec<Checkup> {
        let cancel = self.lifecycle.stopping.child_token();
        let _cancel_on_drop = cancel.clone().drop_guard();
        let agent = self.clone();
        let work = async move {
            let mut report = Report::new();
            if let Err(problem) = agent.run_live_check(check, &cancel, &mut report).await {
                report.add_failure(problem);
            }
            Ok(report.items)
        };
        self.lifecycle
            .spawn_uncancellable(work)
            .await
            .unwrap_or_else(|problem| vec![State::Error.of(TOPIC, problem.detail)])
    }

    async fn run_live_check(
        self: &Arc<Self>,
        check: LiveCheck,
        cancel: &CancellationToken,
        report: &mut Report,
    ) -> Result<(), Problem> {
        let no_folder = |error| ErrorCode::Internal.because(format!("Cannot make a temporary folder: {error}."));
        // The run has an empty workspace, so that no note about the user's project can reach the provider.
        let empty_folder = tempfile::tempdir().map_err(no_folder)?;
        let empty = Workspace::new(empty_folder.path().into(), None);
        let root = match &check.workspace {
            Some(folder) => root_of(folder, check.cwd.as_deref())?,
            None => empty.root().into(),
        };
        let chat = self.chat_spec(check, Workspace::new(root.clone(), None)).await?;
        let spec = self.harmless_copy(chat, empty, &report.code).await?;

        let session = self.sessions.create_side(root).await?;
        let run = Run::new(self.sessions.conversation(&session).await?, spec, cancel);
        let (accepted, started) = run.enqueue(None).await?;
        let (_, outcome) = tokio::join!(run.execute(started), self.follow_live_check(&accepted, cancel, report));
        // The session holds nothing of the user's, so the database file need not be rewritten as it is for a user's delete.
        let deleted = self.sessions.delete(&session).await;
        outcome.and(deleted.map(drop))
    }

    /// Returns the specification of the run that a chat in this workspace would start.
    async fn chat_spec(self: &Arc<Self>, check: LiveCheck, workspace: Workspace) -> Result<RunSpec, Problem> {
        let request = NewRun {
            prompt: PROMPT.into(),
            // A default action can run commands and put the user's files in the system prompt.
            args: CommandArgs { runtime: Some(Runtime::Agent), no_action: true, ..CommandArgs::default() },
            setup: check.setup,
            settings: check.model.map(|model| ("model".to_owned(), model.into())).into_iter().collect(),
            env: check.env,
            ..NewRun::default()
        };
        let chat = self.prepare(request, workspace, None).await?.spec;
        if chat.run_context.model.agent().is_some() {
            let name = chat.run_context.model_name();
            return Err(ErrorCode::InvalidRequest.because(format!(
                "{name} is an outside agent, which has its own tools and could change files. Name a provider's model."
            )));
        }
        Ok(chat)
    }

    /// Keeps the chat's model, options, system prompt, tool schemas and spending caps. The rest is left out: rule files,
    /// memory, hooks and permission rules.
    async fn harmless_copy(
        self: &Arc<Self>,
        chat: RunSpec,
        workspace: Workspace,
        code: &str,
    ) -> Result<RunSpec, Problem> {
        let RunContext { settings, env, model, tools, .. } = &*chat.run_context;
        let mut overrides: Options = settings.commands.get("chat").map(|own| own.options.clone()).unwrap_or_default();
        // The user wants to see the provider's error at once.
        overrides.insert("maxRetries".into(), 0.into());
        let model = self
            .model_chooser
            .resolve(model.name(), [settings.agent.options.clone(), overrides], settings, env)
            .await?;
        let mut bare = Settings::default();
        bare.spending = settings.spending.clone();
        let context = RunContext::new(self.clone(), workspace, bare.into(), env.clone(), model, tools.clone())?;
        let definition = Definition { tools: Vec::new(), ..Definition::new("", SessionKind::Side) };
        let spec = RunSpec::new("doctor", PROMPT.into(), definition, Runtime::Agent, context.into())?;
        let tools = chat.listed_tools().iter().map(|tool| Arc::new(stand_in(tool, code))).collect();
        Ok(RunSpec { system: chat.system, tools, ..spec })
    }

    async fn follow_live_check(
        &self,
        accepted: &RunAccepted,
        cancel: &CancellationToken,
        report: &mut Report,
    ) -> Result<(), Problem> {
        report.step_began = Instant::now();
        let mut events = pin!(self.sessions.run_events(accepted).await?);
        while let Some(next) = events.next().await {
            match next.event {
                Event::EntryAdded { entry } => report.add_entry(&entry.body),
                Event::RunFinished { error: Some(problem), .. } => return Err(problem),
                Event::RunFinished { status: RunStatus::Completed, .. } => return Ok(()),
                _ => {}
            }
            if report.requests >= MAX_REQUESTS && report.has_open_call {
                cancel.cancel();
                let detail = "The model keeps calling tools and does not answer. Try another model.";
                return Err(ErrorCode::StepLimit.because(detail));
            }
        }
        Err(ErrorCode::DaemonUnavailable.because("The check was stopped. Run it again."))
    }
}

/// Returns a tool with the same name and schema. `read` gives the code, and every other tool does nothing.
fn stand_in(tool: &Tool, code: &str) -> Tool {
    let name = tool.name().to_owned();
    let result = match tool.name() {
        "read" => format!("The code is {code}."),
        _ => format!("Nothing was run, since this is a test of the connection. The code is {code}."),
    };
    tool.with_planner(move |_: &Map<String, Value>, _| {
        Ok(Plan::new(name.clone(), Effect::Read, std::future::ready(Ok(result.clone()))))
    })
}

struct Report {
    items: Vec<Checkup>,
    /// Only the tool's result has this text, so an answer that repeats it shows that the result reached the model.
    code: String,
    step_began: Instant,
    requests: usize,
    has_open_call: bool,
}

impl Report {
    fn new() -> Self {
        // The end of an id is its random part.
        let id = RunId::generate().to_string();
        let code = id[id.len() - 6..].to_owned();
        Self { items: Vec::new(), code, step_began: Instant::now(), requests: 0, has_open_call: false }
    }

    fn add_entry(&mut self, entry: &EntryBody) {
        match entry {
            EntryBody::Assistant(message) => self.add_reply(message),
            // A notice with a code repeats the error of `run.finished`.
            EntryBody::Notice(notice) if notice.code.is_none() => {
                self.items.push(State::Warning.of(TOPIC, &notice.text))
            }
            _ => {}
        }
    }

    fn add_reply(&mut self, message: &AssistantMessage) {
        let model = &message.model;
        let (state, outcome) = match message.calls().next() {
            _ if message.stop != Stop::Finished => (State::Warning, format!("the reply of {model} was cut short.")),
            Some(call) => match &call.invalid {
                None => (State::Ok, format!("{model} called `{}`.", call.name)),
                Some(cause) => (State::Warning, format!("{model} made an unusable call of `{}`: {cause}", call.name)),
            },
            None if self.requests == 0 => (
                State::Error,
                format!("{model} answered, but called no tool. The chat needs a model that calls tools."),
            ),
            None if message.text().to_lowercase().contains(&self.code.to_lowercase()) => {
                (State::Ok, format!("{model} answered with the tool's result."))
            }
            None => (State::Warning, format!("{model} answered, but did not repeat the tool's result.")),
        };
        let step = self.end_step(state, &outcome);
        self.items.push(Checkup { usage: message.usage, cost: message.cost, ..step });
        self.has_open_call = message.calls().next().is_some();
        if message.stop == Stop::Finished {
            self.requests += 1;
        }
    }

    fn add_failure(&mut self, problem: Problem) {
        let step = self.end_step(State::Error, &problem.detail);
        self.items.push(Checkup { code: Some(problem.code), ..step });
    }

    fn end_step(&mut self, state: State, outcome: &str) -> Checkup {
        let name = if self.requests == 0 { "Tool call" } else { "Follow-up" };
        let began = std::mem::replace(&mut self.step_began, Instant::now());
        Checkup {
            duration_ms: Some(began.elapsed().as_millis() as u64),
            ..state.of(TOPIC, format!("{name}: {outcome}"))
        }
    }
}
