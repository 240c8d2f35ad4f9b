//! Accepting a run. All that can be refused is refused here, before anything is stored.

use std::path::PathBuf;
use std::sync::Arc;

use futures::future::OptionFuture;
use vantage_config::{Options, Settings};
use vantage_model::Discovered;
use vantage_protocol::{ApprovalMode, Env, ErrorCode, NewRun, Preview, Problem, RunAccepted, Runtime, SessionId};
use vantage_store::RequestScope;
use vantage_workspace::{Editor, GitOverview, Workspace, root_of};

use crate::conversation::{Conversation, Cursor};
use crate::message::{PromptContext, without_hidden_files};
use crate::run::{Run, RunSpec};
use crate::settings::ClientLayers;
use crate::{Agent, Command, Definition, IncomingRequest, Invocation, PendingRun, RunContext, images};

const RUN_LIMIT: usize = 1000;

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

pub(crate) struct Prepared {
    pub spec: RunSpec,
    discovered: Option<Discovered>,
    /// On the project's settings. They are made once in each conversation.
    settings_notices: Vec<String>,
}

impl Agent {
    /// Stores the prompt and starts or queues its run.
    pub async fn submit(self: &Arc<Self>, submission: Submission) -> Result<RunAccepted, Problem> {
        self.lifecycle.spawn_uncancellable(self.clone().accept(submission)).await
    }

    async fn accept(
        self: Arc<Self>,
        Submission { destination, request, editor }: Submission,
    ) -> Result<RunAccepted, Problem> {
        let (root, named) = self.locate(destination).await?;
        let request_id = request.request_id.clone();
        let prepared = self.prepare(request, Workspace::new(root.clone(), editor), named.as_deref()).await;

        let _admitted = self.lifecycle.admission.read().await;
        if self.lifecycle.stopping.is_cancelled() {
            return Err(crate::lifecycle::stopping());
        }
        let _alone = named.as_ref().map_or(&self.sessions.choosing, |named| &named.accepting).lock().await;
        let within = named.as_ref().map_or(RequestScope::Workspace(&root), |named| RequestScope::Session(&named.id));
        if let Some(request_id) = &request_id
            && let Some((id, session, after)) = self.store.run_by_request(request_id, within).await?
        {
            return Ok(RunAccepted { id, session, cursor: Cursor::at(after).to_string() });
        }
        // The first count is never the lower one, and costs nothing.
        if self.lifecycle.tasks.len() > RUN_LIMIT && self.sessions.active_runs() >= RUN_LIMIT {
            let detail =
                format!("The limit of {RUN_LIMIT} open runs is reached. Wait for some to end, or cancel them.");
            return Err(ErrorCode::Busy.because(detail));
        }
        let Prepared { mut spec, discovered, settings_notices } = prepared?;
        let conversation = match &named {
            Some(conversation) => conversation.clone(),
            None => self.sessions.conversation(&self.sessions.find_or_create(spec.session, root).await?.id).await?,
        };
        self.check_history(&conversation, &spec.run_context).await?;
        if let Some(discovered) = discovered {
            spec.notices.push(self.model_chooser.remember_discovered(discovered).await?);
        }
        if conversation.snapshot().0.head.is_none() {
            spec.notices.extend(settings_notices);
        }
        self.sessions.cache.mark_recent(&conversation);
        let run = Run::new(conversation, spec, &self.lifecycle.stopping);
        let (accepted, started) = run.enqueue(request_id.as_deref()).await?;
        self.lifecycle.tasks.spawn(run.execute(started));
        Ok(accepted)
    }

    /// What the run would send. Its prompt may be blank.
    pub async fn preview(
        self: &Arc<Self>,
        Submission { destination, mut request, editor }: Submission,
    ) -> Result<Preview, Problem> {
        if request.prompt.trim().is_empty() {
            request.prompt = "(the next prompt)".into();
        }
        let (root, named) = self.locate(destination).await?;
        let Prepared { spec, .. } = self.prepare(request, Workspace::new(root, editor), named.as_deref()).await?;
        match named {
            Some(named) => spec.preview(&named.id, named.preferences().1, named.history().await?).await,
            None => spec.preview(&SessionId::generate(), ApprovalMode::default(), Vec::new()).await,
        }
    }

    async fn locate(&self, destination: Destination) -> Result<(PathBuf, Option<Arc<Conversation>>), Problem> {
        match destination {
            Destination::Workspace(root) => Ok((root, None)),
            Destination::Session(id) => {
                self.sessions.conversation(&id).await.map(|named| (named.root().to_owned(), Some(named)))
            }
        }
    }

    pub(crate) async fn prepare(
        self: &Arc<Self>,
        mut request: NewRun,
        workspace: Workspace,
        named: Option<&Conversation>,
    ) -> Result<Prepared, Problem> {
        // The folder may be gone since the session began.
        root_of(workspace.root(), None)?;
        let (env, setup) = (request.env.take().unwrap_or_else(Env::current), std::mem::take(&mut request.setup));
        let layered = |request| {
            let session_model = named.and_then(|named| named.preferences().0);
            self.settings
                .load_layers(Some(workspace.root()), ClientLayers { setup: setup.clone(), session_model, request })
        };
        let (as_sent, session) = (request.settings.clone(), named.map(|named| &named.id));
        let (settings, settings_notices) = layered(as_sent.clone()).await?;
        let is_first = named.is_none_or(|named| named.snapshot().0.head.is_none());
        let incoming = IncomingRequest {
            agent: self,
            workspace: &workspace,
            session,
            is_first,
            setup: &setup,
            settings: &settings,
            env: &env,
        };
        let patches = self.features.preprocess(incoming, &mut request).await?;
        let command = self.features.command(request.command.as_deref())?;
        let NewRun { prompt, args, context, attachments, settings: shaped, approval, steer, tools, .. } = request;
        let reshaped =
            OptionFuture::from((shaped != as_sent).then(|| layered(shaped))).await.transpose()?.map(|(own, _)| own);
        let incoming = IncomingRequest { settings: reshaped.as_ref().unwrap_or(&settings), ..incoming };
        let more_tools =
            if command.offers_user_tools { self.features.mcp_tools.tools(incoming).await } else { Vec::new() };
        let mut settings = reshaped.unwrap_or(settings);
        if command.is_planning {
            settings.model = settings.plan_model.clone().or(settings.model);
        }
        let runtime =
            args.runtime.or(settings.commands.get(command.name).and_then(|own| own.runtime)).unwrap_or_default();
        let tools = self.features.toolbox.for_run(&settings, tools, more_tools)?;
        let (model, discovered) =
            self.model_chooser.choose(&settings, options(&settings, command, runtime), &env).await?;
        let run_context = Arc::new(RunContext::new(self.clone(), workspace, settings.into(), env, model, tools)?);

        let material = PromptContext::gather(context, attachments, &run_context).await?;
        let (prompt, withheld) = without_hidden_files(&prompt, &run_context);
        let mut shown = material.files();
        let history = OptionFuture::from(named.map(Conversation::history)).await.transpose()?.unwrap_or_default();
        let action = args.action.as_ref().map(|action| action.name.clone());
        let invocation = Invocation {
            prompt: prompt.clone(),
            args,
            runtime,
            code: material.code(),
            history,
            run_context: run_context.clone(),
        };
        let mut definition = Definition { code: material.code(), ..(command.define)(invocation).await? };
        for patch in patches {
            definition = patch(definition, run_context.clone()).await?;
        }
        let pending = PendingRun {
            command,
            prompt: &prompt,
            action: action.as_deref(),
            definition: &definition,
            run_context: &run_context,
            is_first,
        };
        for contribution in pending.contributions().await? {
            contribution.add_to(&mut definition);
        }
        images::fit_blocks(&mut definition.context).await?;
        let whole_files = shown.iter().filter(|(_, seen)| seen.whole && definition.shows_code);
        let whole_files: Vec<_> = whole_files.map(|(path, _)| path.clone()).collect();
        let mut blocks = material.into_blocks(definition.shows_code);
        let references = self.features.mentions.resolve(&prompt, &definition, &whole_files, &run_context).await;
        let mentioned = PromptContext::gather(references.context, Vec::new(), &run_context).await?;
        shown.extend(mentioned.files());
        blocks.extend(mentioned.into_blocks(true));
        definition.context.extend(references.list);
        definition.context.splice(..0, blocks);
        let withheld = withheld.iter().map(|path| format!("The changes to {path} were left out of the prompt."));
        definition.notices.extend(withheld);
        let spec = RunSpec::new(command.name, prompt, definition, runtime, run_context)?;
        let mut spec = RunSpec { mode: approval, steers: steer, shown, ..spec };
        if spec.needs_environment() {
            let earlier = named.and_then(|named| named.git.lock().clone());
            spec.git = GitOverview::update(earlier, spec.run_context.workspace.root()).await;
        }
        Ok(Prepared { spec, discovered, settings_notices })
    }

    /// History goes with every request, so it may hold nothing that this run's provider may not get.
    pub(crate) async fn check_history(
        &self,
        conversation: &Conversation,
        run_context: &RunContext,
    ) -> Result<(), Problem> {
        let privacy = &run_context.gate.privacy;
        if privacy.is_empty() {
            return Ok(());
        }
        let read = self.store.seen_files(&conversation.id).await?.iter().find_map(|(path, _)| privacy.denial(path));
        // Not only those that requests still include, since a summary passes on what they saw.
        let favoured = self.store.models_used(&conversation.id).await?.iter().find_map(|model| {
            let (provider, _) = model.split_once('/')?;
            privacy
                .is_stricter_than(provider, conversation.root())
                .then(|| format!("`privacy` lets {provider} see more of this workspace"))
        });
        read.or(favoured).map_or(Ok(()), |cause| {
            let model = run_context.model.name();
            Err(ErrorCode::Forbidden
                .because(format!("This conversation may not go to {model}: {cause}. Start a new one.")))
        })
    }
}

/// Those that a model's own outrank, and those that outrank a model's own.
fn options(settings: &Settings, command: Command, runtime: Runtime) -> [Options; 2] {
    let of_command = settings.commands.get(command.name).map(|own| own.options.clone()).unwrap_or_default();
    match runtime {
        Runtime::Completion => [Options::new(), settings.completion.options.clone()],
        Runtime::Agent => [settings.agent.options.clone(), of_command],
    }
}
