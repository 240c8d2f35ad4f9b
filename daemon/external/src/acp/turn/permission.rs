//! Handles an agent's permission requests. The gate judges each as a call to the equivalent built-in tool.

use std::io::Read;
use std::path::PathBuf;
use std::sync::atomic::Ordering;

use agent_client_protocol::v1::schema::{
    PermissionOption, PermissionOptionKind, RequestPermissionOutcome, RequestPermissionResponse,
    SelectedPermissionOutcome, ToolKind,
};
use serde_json::{Map, Value};
use vantage_agent::{Plan, Refused, Report, Turn};
use vantage_changes::text::unified;
use vantage_policy::{Confinement, Effect, Host};
use vantage_protocol::ToolStatus;
use vantage_secrets::placeholders;
use vantage_workspace::Place;

use super::ActiveTurn;
use super::edits::applied;
use crate::acp::call::Call;
use crate::acp::servers::OWN_SERVER;
use crate::acp::session::AgentSession;
use crate::acp::workarounds;

/// An action that the gate has approved. The agent may ask the client to perform it without a second approval.
pub enum Grant {
    Read(PathBuf),
    /// Holds the path, and the approved new text if the diffs could be applied.
    Write(PathBuf, Option<String>),
    Run(String),
}

impl ActiveTurn {
    pub(super) async fn decide(
        &self,
        turn: &Turn,
        call: Call,
        options: &[PermissionOption],
    ) -> RequestPermissionResponse {
        use PermissionOptionKind::{AllowAlways, AllowOnce, RejectAlways, RejectOnce};
        let of_kind =
            |kinds: [PermissionOptionKind; 2]| kinds.iter().find_map(|kind| options.iter().find(|it| it.kind == *kind));
        let deciding = async {
            match call.reported.kind {
                ToolKind::SwitchMode => self.choose_mode(turn, &call, options).await,
                // Prefer "allow once". After "always", the agent would stop asking and Vantage's rules would not apply.
                _ => self.judge(turn, &call).await.map(|()| of_kind([AllowOnce, AllowAlways])),
            }
        };
        let verdict = self.watches.while_deciding(turn, &call, &self.title_of(&call), deciding).await;
        if call.changes_files() {
            for place in call.places(turn.context.workspace()) {
                self.edits.take_new_snapshot(&turn.context, &place, verdict.is_ok()).await;
            }
        }
        let option = match verdict {
            Ok(option) => {
                self.announce(&call);
                option
            }
            Err(refused) => {
                let is_cancelled = refused.status == ToolStatus::Cancelled;
                if !is_cancelled {
                    self.state
                        .lock()
                        .unexplained_refusals
                        .push((call.title(turn.context.workspace()), refused.clone()));
                }
                self.change_call(&call.id, |call| call.refused = Some(refused));
                of_kind([RejectOnce, RejectAlways]).filter(|_| !is_cancelled)
            }
        };
        RequestPermissionResponse::new(option.map_or(RequestPermissionOutcome::Cancelled, |option| {
            RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(option.option_id.clone()))
        }))
    }

    pub(super) fn may_edit(&self) -> bool {
        self.turn.common_tool("edit").or(self.turn.common_tool("write")).is_some()
    }

    pub(super) fn require(&self, is_offered: bool, what: &str) -> Result<(), Refused> {
        if is_offered { Ok(()) } else { Err(Refused::because(&format!("this command may not {what}"))) }
    }

    /// Removes the first matching grant. Returns whether there was one.
    pub(super) fn take_grant(&self, fits: impl Fn(&Grant) -> bool) -> bool {
        self.state.lock().grants.extract_if(.., |grant| fits(grant)).next().is_some()
    }

    async fn judge(&self, turn: &Turn, call: &Call) -> Result<(), Refused> {
        let workspace = turn.context.workspace();
        let has = |name| turn.common_tool(name).is_some();
        let name = call.name();
        let title = call.title(workspace);
        let places = call.places(workspace);
        let kind = if call.changes_files() && call.reported.kind == ToolKind::Other {
            ToolKind::Edit
        } else {
            call.reported.kind
        };
        // The gate checks Vantage's own tools later, when they are called.
        if call.served.is_some() {
            return Ok(());
        }
        let mut labels =
            call.tool_labels().filter(|label| kind != ToolKind::Execute || workarounds::is_mcp_tool_label(label));
        if let Some(tool) = labels.find_map(|label| self.agent_session.servers.recognize(label)) {
            let tool = tool?;
            let input = call
                .reported
                .raw_input
                .as_ref()
                .map(|input| workarounds::server_arguments(call.reported.meta.as_ref(), input));
            let arguments = input.and_then(Value::as_object).cloned().unwrap_or_default();
            let title = format!("{title} {}", Value::from(arguments.clone()));
            return turn.permit(&tool, &arguments, plan(title, Effect::Unknown), false).await.map(drop);
        }
        match kind {
            ToolKind::Think => {}
            ToolKind::Search if places.is_empty() => {
                ask(turn, &name, None, plan(title, Effect::Read).touching("path", &workspace.place("."))).await?;
            }
            ToolKind::Read | ToolKind::Search if !places.is_empty() => {
                for place in places {
                    ask(turn, &name, None, plan(title.clone(), Effect::Read).touching("path", &place)).await?;
                    self.state.lock().grants.push(Grant::Read(place.real));
                }
            }
            ToolKind::Edit if !places.is_empty() => {
                self.require(self.may_edit(), "change files")?;
                self.judge_edits(turn, call, &places).await?;
            }
            ToolKind::Delete | ToolKind::Move if !places.is_empty() => {
                self.require(has(&name), "remove or rename files")?;
                let effect = if kind == ToolKind::Delete { Effect::Remove } else { Effect::Rename };
                for place in &places {
                    self.check_saved(turn, place).await?;
                    ask(turn, &name, None, plan(title.clone(), effect).touching("path", place)).await?;
                }
            }
            ToolKind::Execute => {
                self.require(has("bash"), "run commands")?;
                // A title may be only a summary. If the command is unknown, use an empty one, which no rule can allow.
                let line = call.command().unwrap_or_default();
                let folder = workspace.place(call.argument("cwd").or(call.argument("workdir")).unwrap_or("."));
                let plan = plan(title, Effect::Shell(Confinement::Unavailable)).touching("", &folder);
                ask(turn, "bash", Some(("command", &line)), plan).await?;
                self.state
                    .lock()
                    .grants
                    .push(Grant::Run(call.command().unwrap_or_else(|| call.reported.title.clone())));
            }
            ToolKind::Fetch => {
                self.require(has("fetch"), "reach the network")?;
                let url = call.argument("url").unwrap_or_default();
                ask(turn, "fetch", Some(("url", url)), plan(title, Effect::Fetch(Host::Public))).await?;
            }
            _ => {
                self.require(has("bash"), "use that tool")?;
                let plan = places.iter().fold(plan(title, Effect::Unknown), |plan, place| plan.touching("path", place));
                // Use a separate tool name, because the rules for built-in tools assume that the path is known.
                ask(turn, &format!("agent_{}", name.trim_start_matches("agent_")), None, plan).await?;
            }
        }
        Ok(())
    }

    /// Checks each file of an edit, and refuses the edit if a file changes while approval is pending. The agent
    /// computed the new text before asking, so it would overwrite that change.
    async fn judge_edits(&self, turn: &Turn, call: &Call, places: &[Place]) -> Result<(), Refused> {
        let mut before = Vec::new();
        let mut grants = Vec::new();
        for place in places {
            self.check_saved(turn, place).await?;
            before.push(content(turn, place).await);
        }
        for (place, before) in places.iter().zip(&before) {
            if self.judge_removal(turn, call, place, before.as_deref()).await? {
                continue;
            }
            let current = before.as_deref().and_then(|bytes| str::from_utf8(bytes).ok());
            self.check_placeholders(turn, call, place, current)?;
            grants.push(Self::judge_edit(turn, call, place, current).await?);
        }
        for (place, before) in places.iter().zip(before) {
            self.check_saved(turn, place).await?;
            if content(turn, place).await != before {
                return Err(Refused::because(&format!("{place} changed while the edit waited. Read it again")));
            }
        }
        self.state.lock().grants.extend(grants);
        Ok(())
    }

    /// Refuses an edit with a placeholder if the agent writes the file itself, since nothing would restore the value.
    fn check_placeholders(
        &self,
        turn: &Turn,
        call: &Call,
        place: &Place,
        current: Option<&str>,
    ) -> Result<(), Refused> {
        let AgentSession { uses_client_files, workarounds, .. } = &*self.agent_session;
        let is_restored = uses_client_files.load(Ordering::Relaxed) && !workarounds.echoes_its_writes;
        let diffs = call.diffs_of(turn.context.workspace(), place);
        let mut written =
            diffs.iter().flat_map(|diff| placeholders(&diff.new_text).map(|(range, _)| &diff.new_text[range]));
        match written.find(|placeholder| !is_restored && !current.unwrap_or_default().contains(placeholder)) {
            Some(placeholder) => Err(Refused::because(&format!(
                "{placeholder} stands for a secret. Use `edit` of the MCP server `{OWN_SERVER}`, which puts the real value back"
            ))),
            None => Ok(()),
        }
    }

    /// Checks a file that an edit deletes or moves away. Returns whether the edit does only that to the file.
    async fn judge_removal(
        &self,
        turn: &Turn,
        call: &Call,
        place: &Place,
        current: Option<&[u8]>,
    ) -> Result<bool, Refused> {
        let workspace = turn.context.workspace();
        let target = call.moves(workspace).into_iter().find(|(from, to)| from.real == place.real && !to.real.exists());
        if let Some((_, to)) = target {
            self.require(turn.common_tool("rename_file").is_some(), "remove or rename files")?;
            let plan = plan(format!("rename {place} to {to}"), Effect::Rename);
            ask(turn, "rename_file", None, plan.touching("path", place).touching("new_path", &to)).await?;
            return Ok(true);
        }
        let is_removal = call.removes(workspace, place);
        let may_be_removal = self.agent_session.workarounds.hides_large_removals
            && call.diffs_of(workspace, place).is_empty()
            && place.real.exists();
        if !is_removal && !may_be_removal {
            return Ok(false);
        }
        self.require(turn.common_tool("remove_file").is_some(), "remove or rename files")?;
        let verb = if is_removal { "remove" } else { "change or remove" };
        let mut plan = plan(format!("{verb} {place}"), Effect::Remove).touching("path", place);
        if let Some(current) = current.filter(|_| is_removal) {
            let preview = unified(&place.to_string(), Some(current), None);
            plan = plan.previewed(async { Ok(preview) });
        }
        ask(turn, "remove_file", None, plan).await?;
        Ok(is_removal)
    }

    async fn judge_edit(turn: &Turn, call: &Call, place: &Place, current: Option<&str>) -> Result<Grant, Refused> {
        let workspace = turn.context.workspace();
        let name = place.to_string();
        let diffs = call.diffs_of(workspace, place);
        let replaced = current.and_then(|current| workarounds::replaced_all(call.reported.raw_input.as_ref(), current));
        let next = replaced.or_else(|| applied(current, &diffs));
        let preview = match &next {
            Some(next) => unified(&name, current.map(str::as_bytes), Some(next.as_bytes())),
            None => (diffs.iter())
                .map(|it| unified(&name, it.old_text.as_deref().map(str::as_bytes), Some(it.new_text.as_bytes())))
                .collect(),
        };
        let tool = if place.real.exists() { "edit" } else { "write" };
        let mut plan = plan(format!("{tool} {place}"), Effect::Edit).touching("path", place);
        if !preview.is_empty() {
            plan = plan.previewed(async { Ok(preview) });
        }
        ask(turn, tool, None, plan).await?;
        Ok(Grant::Write(place.real.clone(), next))
    }

    /// Refuses if the file has unsaved changes. An agent that writes to disk would make the file and the buffer
    /// diverge.
    async fn check_saved(&self, turn: &Turn, place: &Place) -> Result<(), Refused> {
        let workspace = turn.context.workspace();
        let editors = turn.context.run_context.agent().editors();
        if editors.has_other_modified(workspace, place) {
            return Err(Refused::because(&format!("{place} has unsaved changes in another editor")));
        }
        if self.agent_session.uses_client_files.load(Ordering::Relaxed) {
            return Ok(());
        }
        // An ACP editor reports unsaved text only when the file is read.
        if workspace.is_modified(place) || workspace.read(place, |text| Ok(text.unsaved)).await.unwrap_or(false) {
            return Err(Refused::because(&format!(
                "{place} has unsaved changes in the user's editor. Use `read` and `edit` of the MCP server `{OWN_SERVER}` for it"
            )));
        }
        Ok(())
    }

    /// Asks the user to pick the agent's next mode. The options of the permission request are the possible modes.
    async fn choose_mode<'o>(
        &self,
        turn: &Turn,
        call: &Call,
        options: &'o [PermissionOption],
    ) -> Result<Option<&'o PermissionOption>, Refused> {
        self.require(turn.common_tool("bash").is_some(), "change the agent's mode")?;
        let plan = call.output(turn.context.workspace());
        if !plan.is_empty() {
            turn.report(Report::Text(format!("\n\n{plan}")));
        }
        let names = options.iter().map(|option| option.name.clone()).collect();
        let Ok(answer) = turn.context.ask_user(&call.name(), call.reported.title.clone(), names).await else {
            return Ok(None);
        };
        let by_kind = |kind| options.iter().find(|option| option.kind == kind);
        match answer {
            Some(answer) if answer == "Yes" && options.iter().all(|option| option.name != answer) => {
                Ok(by_kind(PermissionOptionKind::AllowOnce))
            }
            Some(answer) => options.iter().find(|option| option.name == answer).map(Some).ok_or(Refused {
                status: ToolStatus::Denied,
                text: format!("The user answered: {answer}"),
                by_user: true,
                ends_run: false,
            }),
            None => Ok(by_kind(PermissionOptionKind::RejectOnce)),
        }
    }
}

/// Returns the file's content including unsaved changes, or `None` if the file cannot be read.
async fn content(turn: &Turn, place: &Place) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    turn.context.workspace().read(place, move |mut text| text.reader.read_to_end(&mut bytes).map(|_| bytes)).await.ok()
}

/// Returns a plan that does nothing when it runs, because the agent performs the action itself.
pub fn plan(title: String, effect: Effect) -> Plan {
    Plan::new(title, effect, async { Ok(String::new()) })
}

pub fn arguments(pair: Option<(&str, &str)>) -> Map<String, Value> {
    pair.into_iter().map(|(key, value)| (key.into(), value.into())).collect()
}

async fn ask(turn: &Turn, tool: &str, argument: Option<(&str, &str)>, plan: Plan) -> Result<(), Refused> {
    turn.permit(tool, &arguments(argument), plan, false).await.map(drop)
}
