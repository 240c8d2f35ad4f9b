//! Accepting a run. All that can be refused is refused here, before anything is stored.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use vantage_config::{Options, Settings, overlay};
use vantage_policy::{Gate, Rules};
use vantage_protocol::{Env, ErrorCode, NewRun, Problem, RunAccepted, RunId, Runtime, SessionId, SessionKind};
use vantage_store::RequestScope;
use vantage_workspace::{Editor, Workspace};

use crate::conversation::Cursor;
use crate::run::{Brief, Run};
use crate::{Agent, CHAT, Command, Scope, message};

pub struct Submission {
    pub destination: Destination,
    pub request: NewRun,
    /// The editor that sent it, whose unsaved text the run sees.
    pub editor: Option<Arc<dyn Editor>>,
}

pub enum Destination {
    Session(SessionId),
    /// A canonical root. The command decides on the session.
    Workspace(PathBuf),
}

impl Agent {
    /// Stores the prompt and starts or queues its run.
    pub async fn submit(self: &Arc<Self>, submission: Submission) -> Result<RunAccepted, Problem> {
        // In a task of its own, so that a client that hangs up cannot stop it between the commit and the start.
        let accepted = self.runs.spawn(self.clone().accept(submission)).await;
        accepted.map_err(|error| ErrorCode::Internal.because(format!("The run could not be accepted: {error}")))?
    }

    async fn accept(
        self: Arc<Self>,
        Submission { destination, request, editor }: Submission,
    ) -> Result<RunAccepted, Problem> {
        let (root, named) = match &destination {
            Destination::Workspace(root) => (root.clone(), None),
            Destination::Session(id) => {
                let conversation = self.conversation(id).await?;
                (conversation.session.workspace.clone(), Some(conversation))
            }
        };
        let request_id = request.request_id.clone();
        let session_model = named.as_ref().and_then(|conversation| conversation.session.model.as_deref());
        let prepared = self.prepare(request, Workspace::new(root.clone(), editor), session_model).await;

        let _admitted = self.admission.read().await;
        if self.stopping.is_cancelled() {
            return Err(ErrorCode::DaemonUnavailable.because("The daemon is stopping. Send the prompt again."));
        }
        let _placing = self.placing.lock().await;
        let scope =
            named.as_ref().map_or(RequestScope::Workspace(&root), |named| RequestScope::Session(&named.session.id));
        if let Some(request_id) = &request_id
            && let Some((id, session, after)) = self.store.run_by_request(request_id, scope).await?
        {
            return Ok(RunAccepted { id, session, cursor: Cursor::at(after).to_string() });
        }
        let (mut brief, choice, kind) = prepared?;
        let conversation = match named {
            Some(conversation) => conversation,
            None => self.conversation(&self.place(kind, root).await?.id).await?,
        };
        brief.notice = self.keep_to(&choice).await?;
        let run = Run::new(RunId::generate(), conversation, choice.model, brief, self.stopping.clone());
        let (accepted, started) = run.enqueue(request_id.as_deref()).await?;
        self.runs.spawn(run.execute(started));
        Ok(accepted)
    }

    async fn prepare(
        &self,
        request: NewRun,
        workspace: Workspace,
        session_model: Option<&str>,
    ) -> Result<(Brief, crate::choice::Choice, SessionKind), Problem> {
        let root = vantage_workspace::root_of(workspace.root(), None).map(|_| workspace.root().to_owned())?;
        let command = self.command(request.command.as_deref().unwrap_or(CHAT.name))?;
        let prompt =
            Some(request.prompt.as_str()).filter(|prompt| !prompt.trim().is_empty()).or(command.default_prompt);
        let prompt =
            prompt.ok_or_else(|| ErrorCode::InvalidRequest.because("The prompt is empty. Say what you want."))?;
        let settings = self.settings(request.setup, session_model, request.settings)?;
        let env = request.env.unwrap_or_else(Env::current);
        let preferred = settings.commands.get(command.name).and_then(|own| own.runtime);
        let runtime = request.args.runtime.or(preferred).unwrap_or_default();
        let choice = self.choose(&settings, options(&settings, command, runtime), &env).await?;

        let scope = Scope { workspace, gate: Arc::new(self.gate(&root, &settings, &env)?), output_limit: 0 };
        let (tools, kind) = match runtime {
            Runtime::Agent => (command.tools, command.session),
            Runtime::Completion => (&[][..], SessionKind::Single),
        };
        let tool = |name: &&str| self.tools.iter().find(|tool| tool.spec.name == *name).cloned();
        let brief = Brief {
            command: command.name,
            prompt: prompt.into(),
            message: message::build(command, prompt, request.context, &scope).await?,
            system: format!("{}\nThe workspace is {}. Relative paths start there.", command.system, root.display()),
            tools: tools.iter().filter_map(tool).collect(),
            with_history: runtime == Runtime::Agent,
            scope,
            notice: None,
        };
        brief.check_fit(&choice.model)?;
        Ok((brief, choice, kind))
    }

    pub(crate) fn command(&self, name: &str) -> Result<&Command, Problem> {
        self.commands.iter().find(|command| command.name == name).ok_or_else(|| {
            let known: Vec<_> = self.commands.iter().map(|command| command.name).collect();
            ErrorCode::UnknownCommand.because(format!("There is no command `{name}`. There are: {}.", known.join(", ")))
        })
    }

    fn gate(&self, root: &Path, settings: &Settings, env: &Env) -> Result<Gate, Problem> {
        let real = |path: PathBuf| path.canonicalize().unwrap_or(path);
        let mut homes = env.get("HOME").map(PathBuf::from).into_iter().chain(std::env::home_dir());
        Ok(Gate {
            root: root.into(),
            broad: root.parent().is_none() || homes.any(|home| real(home) == root),
            own_files: [self.paths.config_file(), self.paths.database()].map(real).into(),
            rules: Rules::compile(&settings.rules)?,
        })
    }
}

fn options(settings: &Settings, command: &Command, runtime: Runtime) -> Options {
    match runtime {
        Runtime::Completion => settings.completion.options.clone(),
        Runtime::Agent => {
            let mut options = settings.agent.options.clone();
            overlay(
                &mut options,
                settings.commands.get(command.name).map(|own| own.options.clone()).unwrap_or_default(),
            );
            options
        }
    }
}
