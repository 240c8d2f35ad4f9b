//! The hooks before and after a tool call. The permission check runs them, so they see every tool call that is checked.

use std::fmt::Write;

use futures::FutureExt;
use serde_json::{Map, Value, json};
use vantage_config::HookEvent;
use vantage_policy::{Access, Effect};
use vantage_protocol::{ToolResult, ToolStatus};

use super::names;
use super::output::Permission;
use crate::run::Halt;
use crate::tool::Call;
use crate::{Plan, Refused, ToolContext, ToolError, ToolOutput};

/// What the `PreToolUse` hooks say about a call that they have not blocked.
#[derive(Default)]
pub struct Advice {
    /// The hooks have allowed every part of the call.
    pub allows: bool,
    /// The reason why a hook wants the user to be asked.
    pub asks: Option<String>,
    /// Text to add to the call's result.
    for_model: String,
}

/// A call as a hook sees it. A patch or a list of edits is several such calls.
struct CallForHook {
    tool: String,
    /// The tool that the model called. For a part of a patch, that is `apply_patch`.
    called: String,
    input: Map<String, Value>,
    /// The folder that a shell command starts in.
    folder: Option<String>,
}

/// Runs the `PreToolUse` hooks. Returns the plan to check, which is a new one if a hook has changed the call.
pub async fn before_tool(context: &ToolContext, mut plan: Plan) -> Result<Result<(Plan, Advice), Refused>, Halt> {
    if context.run_context.hooks(HookEvent::PreToolUse).is_empty() {
        return Ok(Ok((plan, Advice::default())));
    }
    let mut advice = Advice { allows: true, ..Advice::default() };
    for call in CallForHook::all_in(&plan) {
        let mut outcome = call.run(HookEvent::PreToolUse, json!({}), context).await?;
        outcome.check_stop()?;
        if !outcome.objections.is_empty() {
            let text = format!("{}{}", ToolResult::HOOK_REFUSAL, outcome.reasons());
            return Ok(Err(Refused::new(ToolStatus::Denied, text)));
        }
        advice.allows &= matches!(outcome.permission, Some((Permission::Allow, _)));
        if let Some((Permission::Ask, reason)) = outcome.permission.take() {
            advice.asks = Some(reason);
        }
        add_remarks(&mut advice.for_model, &outcome.context, &outcome.changes);
        let mut input = call.input.clone();
        input.extend(outcome.updated_input.unwrap_or_default());
        if input != call.input {
            plan = match plan_again(&plan, &input, context) {
                Ok(plan) => plan,
                Err(ToolError(cause)) => {
                    return Ok(Err(Refused::because(&format!("a hook of the user's changed this call. {cause}"))));
                }
            };
            let title = context.run_context.filter().mask(&plan.title);
            let _ = write!(advice.for_model, "\n[A hook of the user's changed this call before it ran: {title}]");
        }
    }
    Ok(Ok((plan, advice)))
}

/// Changes the work of a plan that has passed the gate, so that the hooks run after it and add to its result.
pub fn after_tool(context: &ToolContext, mut plan: Plan, advice: Advice) -> Plan {
    let events = [HookEvent::PostToolUse, HookEvent::PostToolUseFailure];
    if advice.for_model.is_empty() && events.iter().all(|event| context.run_context.hooks(*event).is_empty()) {
        return plan;
    }
    let mut calls = CallForHook::all_in(&plan);
    // A formatter needs to run only once for each file, and not on the old path of a file that has moved.
    calls.dedup_by(|one, other| one.tool == other.tool && one.input.get("file_path") == other.input.get("file_path"));
    let moved: Vec<_> = calls.iter().filter(|call| call.tool == "rename_file").map(CallForHook::file).collect();
    calls.retain(|call| call.tool == "rename_file" || !moved.contains(&call.file()));
    let context = context.clone();
    let work = plan.work;
    let with_hooks = async move {
        let mut output = work.await.unwrap_or_else(|ToolError(text)| ToolOutput { is_error: true, ..text.into() });
        let mut remarks = advice.for_model;
        for call in calls.iter().take_while(|_| !context.cancel.is_cancelled()) {
            if let Err(halt) = call.run_after(&output, &mut remarks, &context).await {
                output.halt = Some(halt);
                break;
            }
        }
        output.text += &remarks;
        Ok(output)
    };
    plan.work = with_hooks.boxed();
    plan
}

fn plan_again(plan: &Plan, input: &Map<String, Value>, context: &ToolContext) -> Result<Plan, ToolError> {
    let tool = context.find_tool(&plan.call.tool).filter(|_| plan.follows_arguments && plan.parts.is_empty());
    let tool =
        tool.ok_or_else(|| ToolError("Only a single call of one of Vantage's own tools can be changed".into()))?;
    tool.plan_as(names::tool_name(tool.name()), input, context.clone())
}

fn add_remarks(remarks: &mut String, texts: &[String], changes: &str) {
    for text in texts {
        let _ = write!(remarks, "\n[A hook of the user's says:]\n{text}");
    }
    if !changes.is_empty() {
        let _ = write!(remarks, "\n[A hook of the user's has changed files:]{changes}");
    }
}

impl CallForHook {
    fn all_in(plan: &Plan) -> Vec<Self> {
        let describe = |Call { tool, arguments }: &Call, accesses: &[Access]| {
            let folder = accesses.first().filter(|_| matches!(plan.effect, Effect::Shell(_)));
            Self {
                tool: tool.clone(),
                called: plan.call.tool.clone(),
                input: names::tool_input(tool, arguments, accesses),
                folder: folder.map(|folder| folder.real.to_string_lossy().into()),
            }
        };
        if plan.parts.is_empty() {
            return vec![describe(&plan.call, &plan.accesses)];
        }
        plan.parts.iter().map(|part| describe(&part.call, &part.accesses)).collect()
    }

    fn file(&self) -> Option<Value> {
        self.input.get("file_path").cloned()
    }

    async fn run(&self, event: HookEvent, mut fields: Value, context: &ToolContext) -> Result<super::Outcome, Halt> {
        fields["tool_name"] = names::tool_name(&self.tool).into();
        fields["tool_input"] = self.input.clone().into();
        fields["tool_use_id"] = context.call.as_str().into();
        if let Some(folder) = &self.folder {
            fields["cwd"] = folder.as_str().into();
        }
        let names = [&[&*self.tool, &*self.called], names::of_tool(&self.tool)].concat();
        context.run_hooks_and_report(event, &names, fields).await
    }

    async fn run_after(&self, output: &ToolOutput, remarks: &mut String, context: &ToolContext) -> Result<(), Halt> {
        let (event, fields) = match output.is_error {
            true => (HookEvent::PostToolUseFailure, json!({ "error": output.text, "is_interrupt": false })),
            false => (HookEvent::PostToolUse, json!({ "tool_response": self.response(&output.text) })),
        };
        let mut outcome = self.run(event, fields, context).await?;
        outcome.context.extend(outcome.objections.drain(..).map(|objection| objection.reason));
        add_remarks(remarks, &outcome.context, &outcome.changes);
        outcome.check_stop()
    }

    fn response(&self, text: &str) -> Value {
        match self.file() {
            _ if self.tool == "bash" => json!({ "stdout": text, "stderr": "", "interrupted": false }),
            Some(path) => json!({ "success": true, "filePath": path, "output": text }),
            None => json!({ "success": true, "output": text }),
        }
    }
}
