//! Accepts runs. Every check that can refuse a run happens here, before anything is stored.

use std::path::PathBuf;
use std::sync::Arc;

use futures::future::OptionFuture;
use parking_lot::Mutex;
use vantage_config::{Options, Settings};
use vantage_model::Discovered;
use vantage_protocol::{
    ApprovalMode, Context, Env, ErrorCode, NewRun, Preview, Problem, RunAccepted, Runtime, SessionId,
};
use vantage_secrets::Check;
use vantage_store::RequestScope;
use vantage_workspace::{Editor, GitOverview, Workspace, root_of};

use crate::conversation::{Conversation, Cursor};
use crate::inspect::NO_MODEL;
use crate::message::{PatchFilter, PromptContext};
use crate::run::{Run, RunSpec};
use crate::settings::ClientLayers;
use crate::{
    Agent, Command, Definition, IncomingRequest, Invocation, PendingRun, Responder, RunContext, images, worktrees,
};

const RUN_LIMIT: usize = 1000;

pub struct Submission {
    pub destination: Destination,
    pub request: NewRun,
    /// The editor that sent the request. The run sees that editor's unsaved text.
    pub editor: Option<Arc<dyn Editor>>,
}

pub enum Destination {
    Session(SessionId),
    /// The canonical root of a workspace. The command chooses the session.
    Workspace(PathBuf),
}

pub(crate) struct Prepared {
    pub spec: RunSpec,
    discovered: Option<Discovered>,
    /// Notices about the project's settings. They are shown once in each conversation.
    settings_notices: Vec<String>,
}

impl Agent {
    /// Stores the prompt and starts or queues its run.
    pub async fn submit(self: &Arc<Self>, submission: Submission) -> Result<RunAccepted, Problem> {
        self.lifecycle.spawn_uncancellable(self.clone().accept(submission, None)).await
    }

    /// Like `submit`, for a run that shares `spending.per_run` with others. `spent` is what they have all spent.
    pub(crate) async fn submit_in_group(
        self: &Arc<Self>,
        submission: Submission,
        spent: Arc<Mutex<f64>>,
    ) -> Result<RunAccepted, Problem> {
        self.lifecycle.spawn_uncancellable(self.clone().accept(submission, Some(spent))).await
    }

    async fn accept(
        self: Arc<Self>,
        Submission { destination, request, editor }: Submission,
        spent_by_group: Option<Arc<Mutex<f64>>>,
    ) -> Result<RunAccepted, Problem> {
        let (root, existing) = self.locate(destination).await?;
        let request_id = request.request_id.clone();
        let prepared = self.prepare(request, Workspace::new(root.clone(), editor), existing.as_deref()).await;

        let _admitted = self.lifecycle.admission.read().await;
        if self.lifecycle.stopping.is_cancelled() {
            return Err(crate::lifecycle::stopping());
        }
        let _accept_lock =
            existing.as_ref().map_or(&self.sessions.choosing, |existing| &existing.accepting).lock().await;
        let within =
            existing.as_ref().map_or(RequestScope::Workspace(&root), |existing| RequestScope::Session(&existing.id));
        if let Some(request_id) = &request_id
            && let Some((id, session, after)) = self.store.run_by_request(request_id, within).await?
        {
            return Ok(RunAccepted { id, session, cursor: Cursor::at(after).to_string() });
        }
        // Counting tasks is cheap, and there are never fewer tasks than runs, so tasks are counted first.
        if self.lifecycle.tasks.len() > RUN_LIMIT && self.sessions.active_runs() >= RUN_LIMIT {
            let detail =
                format!("The limit of {RUN_LIMIT} open runs is reached. Wait for some to end, or cancel them.");
            return Err(ErrorCode::Busy.because(detail));
        }
        let Prepared { mut spec, discovered, settings_notices } = prepared?;
        spec.run_context.spent.lock().group = spent_by_group;
        let conversation = match &existing {
            Some(conversation) => conversation.clone(),
            None => self.sessions.conversation(&self.sessions.find_or_create(spec.session, root).await?.id).await?,
        };
        self.check_history(&conversation, &spec.run_context).await?;
        if let Some(discovered) = discovered {
            spec.notices.push(self.model_chooser.remember_discovered(discovered).await?);
        }
        if conversation.head().is_none() {
            spec.notices.extend(settings_notices);
        }
        self.sessions.cache.mark_recent(&conversation);
        worktrees::begin_first_snapshot(&self, conversation.root());
        let run = Run::new(conversation, spec, &self.lifecycle.stopping);
        let (accepted, started) = run.enqueue(request_id.as_deref()).await?;
        self.lifecycle.tasks.spawn(run.execute(started));
        Ok(accepted)
    }

    /// Returns the request that the run would send, without sending it. The prompt may be blank.
    pub async fn preview(
        self: &Arc<Self>,
        Submission { destination, mut request, editor }: Submission,
    ) -> Result<Preview, Problem> {
        if request.prompt.trim().is_empty() {
            request.prompt = "(the next prompt)".into();
        }
        let (root, existing) = self.locate(destination).await?;
        let Prepared { spec, .. } = self.prepare(request, Workspace::new(root, editor), existing.as_deref()).await?;
        match existing {
            Some(existing) => spec.preview(&existing.id, existing.approval_mode(), existing.history().await?).await,
            None => spec.preview(&SessionId::generate(), ApprovalMode::default(), Vec::new()).await,
        }
    }

    async fn locate(&self, destination: Destination) -> Result<(PathBuf, Option<Arc<Conversation>>), Problem> {
        match destination {
            Destination::Workspace(root) => Ok((root, None)),
            Destination::Session(id) => {
                self.sessions.conversation(&id).await.map(|existing| (existing.root().to_owned(), Some(existing)))
            }
        }
    }

    pub(crate) async fn prepare(
        self: &Arc<Self>,
        mut request: NewRun,
        workspace: Workspace,
        existing: Option<&Conversation>,
    ) -> Result<Prepared, Problem> {
        // The folder may be gone since the session began.
        worktrees::check_present(&self.store, workspace.root()).await?;
        root_of(workspace.root(), None)?;
        worktrees::move_context_into(&workspace, &mut request);
        if request.args.approve_plan {
            request.prompt = crate::plan_mode::approval_prompt(existing, &request.prompt).await?;
            request.command = None;
        }
        let env = request.env.take().unwrap_or_else(Env::current);
        let setup = std::mem::take(&mut request.setup);
        let load_settings = |request| {
            let session_model = existing.and_then(Conversation::model);
            self.settings
                .load_layers(Some(workspace.root()), ClientLayers { setup: setup.clone(), session_model, request })
        };
        let original_settings = request.settings.clone();
        let session = existing.map(|existing| &existing.id);
        let (settings, settings_notices) = load_settings(original_settings.clone()).await?;
        let is_first = existing.is_none_or(|existing| existing.head().is_none());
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
        let NewRun { prompt, args, context, attachments, settings: request_settings, approval, steer, tools, .. } =
            request;
        let names_model = request_settings.contains_key("model");
        // A preprocessor may have changed the request's settings, and then the layers are merged again.
        let mut reloaded_settings = None;
        if request_settings != original_settings {
            let (merged, _) = load_settings(request_settings).await?;
            reloaded_settings = Some(merged);
        }
        let incoming = IncomingRequest { settings: reloaded_settings.as_ref().unwrap_or(&settings), ..incoming };
        let more_tools =
            if command.offers_user_tools { self.features.mcp_tools.tools(incoming).await } else { Vec::new() };
        let mut settings = reloaded_settings.unwrap_or(settings);
        if command.is_planning {
            settings.model = settings.plan_model.clone().or(settings.model);
        }
        if let Some(model) = (command.own_model)(&settings).filter(|_| !names_model) {
            settings.model = Some(model.clone());
        }
        let runtime = args
            .runtime
            .or(settings.commands.get(command.name).and_then(|command_settings| command_settings.runtime))
            .unwrap_or_default();
        let tools = self.features.toolbox.for_run(&settings, tools, more_tools)?;
        let chosen = self.model_chooser.choose(&settings, options(&settings, command, runtime), &env).await;
        let (model, discovered, model_problem) = match chosen {
            Ok((model, discovered)) => (model, discovered, None),
            Err(problem) if command.works_without_model => (Responder::Nobody(NO_MODEL.into()), None, Some(problem)),
            Err(problem) => return Err(problem),
        };
        let run_context = Arc::new(RunContext::new(self.clone(), workspace, settings.into(), env, model, tools)?);

        // A command's output could come from a secret file that was created a moment ago, anywhere in the workspace.
        let has_output = context.iter().any(|item| matches!(item, Context::Text { .. } | Context::Diff {}));
        run_context.refresh_secrets(if has_output { Check::Full } else { Check::Quick }).await;
        let mut prompt_context = PromptContext::gather(context, attachments, &run_context).await?;
        let mut patch_filter = PatchFilter::new(&run_context);
        let prompt = patch_filter.remove_hidden(&prompt).into_owned();
        let PatchFilter { withheld, shown: mut quoted_files, .. } = patch_filter;
        quoted_files.append(&mut prompt_context.quoted_files);
        let mut shown_files = prompt_context.files();
        let history = OptionFuture::from(existing.map(Conversation::history)).await.transpose()?.unwrap_or_default();
        let action = args.action.as_ref().map(|action| action.name.clone());
        let invocation = Invocation {
            prompt: prompt.clone(),
            args,
            runtime,
            code: prompt_context.code(),
            history,
            model_problem,
            run_context: run_context.clone(),
        };
        let mut definition = Definition { code: prompt_context.code(), ..(command.define)(invocation).await? };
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
        let whole_files = shown_files.iter().filter(|(_, seen)| seen.whole && definition.shows_code);
        let whole_files: Vec<_> = whole_files.map(|(path, _)| path.clone()).collect();
        let mut blocks = prompt_context.into_blocks(definition.shows_code);
        let references = self.features.mentions.resolve(&prompt, &definition, &whole_files, &run_context).await;
        let mentioned = PromptContext::gather(references.context, Vec::new(), &run_context).await?;
        shown_files.extend(mentioned.files());
        blocks.extend(mentioned.into_blocks(true));
        quoted_files.append(&mut definition.quoted_files);
        definition.context.extend(references.list);
        definition.context.splice(..0, blocks);
        let withheld = withheld.iter().map(|path| format!("The changes to {path} were left out of the prompt."));
        definition.notices.extend(withheld);
        let spec = RunSpec::new(command.name, prompt, definition, runtime, run_context)?;
        let is_planning = command.is_planning;
        let spec = RunSpec { mode: approval, is_planning, steers: steer, shown_files, quoted_files, ..spec };
        let mut spec = spec.masked().await;
        let check_sandbox = async {
            if spec.has_tool("bash") && spec.run_context.settings.shell.sandbox {
                // The first check runs bubblewrap, so it must not happen on the async thread.
                let run_context = spec.run_context.clone();
                vantage_workspace::blocking(move || run_context.has_sandbox()).await;
            }
        };
        let read_git = async {
            let root = spec.needs_environment().then(|| spec.run_context.workspace.root())?;
            GitOverview::update(existing.and_then(|existing| existing.git.lock().clone()), root).await
        };
        let ((), git) = tokio::join!(check_sandbox, read_git);
        spec.git = git;
        Ok(Prepared { spec, discovered, settings_notices })
    }

    /// Fails if the conversation holds anything that this run's provider may not see, since every request includes the
    /// history.
    pub(crate) async fn check_history(
        &self,
        conversation: &Conversation,
        run_context: &RunContext,
    ) -> Result<(), Problem> {
        let privacy = &run_context.gate.privacy;
        if privacy.is_empty() {
            return Ok(());
        }
        let file_denial =
            self.store.seen_or_quoted_files(&conversation.id).await?.iter().find_map(|path| privacy.denial(path));
        // Every model that the conversation has used counts, since a summary passes on what earlier models saw.
        let provider_denial = self.store.models_used(&conversation.id).await?.iter().find_map(|model| {
            let (provider, _) = model.split_once('/')?;
            privacy
                .is_stricter_than(provider, conversation.root())
                .then(|| format!("`privacy` lets {provider} see more of this workspace"))
        });
        file_denial.or(provider_denial).map_or(Ok(()), |cause| {
            let model = run_context.model.name();
            Err(ErrorCode::Forbidden
                .because(format!("This conversation may not go to {model}: {cause}. Start a new one.")))
        })
    }
}

/// Returns the default options and the override options. The model's own options apply between the two.
fn options(settings: &Settings, command: Command, runtime: Runtime) -> [Options; 2] {
    let command_options = settings.commands.get(command.name).map(|it| it.options.clone()).unwrap_or_default();
    match runtime {
        Runtime::Completion => [Options::new(), settings.completion.options.clone()],
        Runtime::Agent => [settings.agent.options.clone(), command_options],
    }
}
