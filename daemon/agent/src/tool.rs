//! A tool works in two steps. It turns a call into a plan, which says what the call would touch. The plan's work runs
//! only if the gate allows it.

mod aliases;
mod arguments;
mod coerce;
mod lookup;
mod output;
mod schema;

use std::sync::Arc;

use futures::future::BoxFuture;
use futures::{FutureExt, TryFutureExt};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use vantage_model::ToolSpec;
use vantage_policy::{Access, Concern, Effect};
use vantage_workspace::Place;

pub(crate) use self::aliases::names_tool;
pub use self::output::ToolOutput;
use crate::{RunContext, SecretsInEdit, ToolContext};

type Planner = dyn Fn(&Map<String, Value>, ToolContext) -> Result<Plan, ToolError> + Send + Sync;
pub(crate) type Work = BoxFuture<'static, Result<ToolOutput, ToolError>>;

pub struct Tool {
    pub(crate) spec: ToolSpec,
    /// The number of bytes that the tool adds to a request.
    pub(crate) size: usize,
    /// Whether the tool can work in a run. A tool that cannot work is not offered to the model.
    pub(crate) is_available: fn(&RunContext) -> bool,
    /// A built-in tool's schema with its unlisted arguments. Other tools have none.
    full_schema: Option<Arc<Value>>,
    plan: Box<Planner>,
}

pub struct Plan {
    pub(crate) title: String,
    pub(crate) effect: Effect,
    pub(crate) accesses: Vec<Access>,
    /// The call with its canonical tool name and arguments. The tool name is empty until `Tool::plan` or
    /// `or_call_of` sets it.
    pub(crate) call: Call,
    /// If there are any parts, the gate judges each of them in place of the whole call.
    pub(crate) parts: Vec<Part>,
    /// A tool made the plan from a call's arguments, so other arguments would give another plan.
    pub(crate) follows_arguments: bool,
    /// An argument in the spelling that rules should see.
    respelled: Option<(String, Value)>,
    pub(crate) preview: Option<BoxFuture<'static, Result<String, ToolError>>>,
    /// Runs before the gate decides.
    pub(crate) inspection: Option<BoxFuture<'static, Findings>>,
    /// The reasons to ask that `inspection` has found.
    pub(crate) concerns: Vec<Concern>,
    /// Advice to show with the approval.
    pub(crate) hint: Option<String>,
    pub(crate) work: Work,
    /// The call contains a key in plain text.
    pub(crate) contains_key: bool,
    /// The placeholders that the work restores, until they have been checked.
    pub(crate) restored: Vec<Arc<SecretsInEdit>>,
    /// The source of each secret that the work puts into a file that lacks it, and the name of that file.
    pub(crate) new_secrets: Vec<(String, String)>,
}

/// What a tool has found out about a call by slow work, such as parsing the call or looking at the workspace.
pub struct Findings {
    /// This replaces the plan's effect.
    pub effect: Effect,
    /// Reasons to ask that the gate cannot see in the call itself.
    pub concerns: Vec<Concern>,
}

#[derive(Default)]
pub(crate) struct Call {
    pub tool: String,
    pub arguments: Map<String, Value>,
}

/// One of several things that a plan does, as the call that would do only that thing.
pub(crate) struct Part {
    pub call: Call,
    pub effect: Effect,
    pub accesses: Vec<Access>,
}

/// Why a call failed, in words that tell the model how to fix it.
#[derive(Debug)]
pub struct ToolError(pub String);

impl<E: std::error::Error> From<E> for ToolError {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

impl Tool {
    /// A built-in tool. The model is shown the schema of `A`, with the doc comments of its fields.
    pub fn new<A: DeserializeOwned + JsonSchema>(
        name: &str,
        description: &str,
        plan: impl Fn(A, ToolContext) -> Result<Plan, ToolError> + Send + Sync + 'static,
    ) -> Self {
        let full_schema = schema::of::<A>();
        let usage = format!("Arguments of {name}: {}", arguments::usage(&full_schema));
        let plan = move |arguments: &Map<String, Value>, context| {
            let parsed = vantage_protocol::parse(arguments);
            plan(parsed.map_err(|cause| ToolError(format!("Bad arguments: {cause}. {usage}")))?, context)
        };
        let tool = Self::with_schema(name, description, schema::without_unlisted(&full_schema), plan);
        Self { full_schema: Some(full_schema.into()), ..tool }
    }

    /// A tool of the user's or of an MCP server. Its arguments keep their names, and its schema decides their types.
    pub fn with_schema(
        name: &str,
        description: &str,
        parameters: Value,
        plan: impl Fn(&Map<String, Value>, ToolContext) -> Result<Plan, ToolError> + Send + Sync + 'static,
    ) -> Self {
        let size = name.len() + description.len() + parameters.to_string().len();
        Self {
            spec: ToolSpec { name: name.into(), description: description.into(), parameters, free_text: false },
            size,
            is_available: |_| true,
            full_schema: None,
            plan: Box::new(plan),
        }
    }

    /// Offers the tool only to the runs for which `is_available` holds.
    pub fn available_if(self, is_available: fn(&RunContext) -> bool) -> Self {
        Self { is_available, ..self }
    }

    /// Returns a tool that looks the same to the model, and whose calls go to `plan`.
    pub(crate) fn with_planner(
        &self,
        plan: impl Fn(&Map<String, Value>, ToolContext) -> Result<Plan, ToolError> + Send + Sync + 'static,
    ) -> Self {
        Self { spec: self.spec.clone(), full_schema: self.full_schema.clone(), plan: Box::new(plan), ..*self }
    }

    /// Marks a tool whose only argument is the string `input`. A model that can write it as free text does so.
    pub fn free_text(mut self) -> Self {
        self.spec.free_text = true;
        self
    }

    pub fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    /// Works out what a call would do, without doing it.
    pub(crate) fn plan(&self, arguments: &Map<String, Value>, context: ToolContext) -> Result<Plan, ToolError> {
        self.plan_as(self.name(), arguments, context)
    }

    /// Like `plan`, for a call that used the name `called` for this tool.
    pub(crate) fn plan_as(
        &self,
        called: &str,
        given: &Map<String, Value>,
        context: ToolContext,
    ) -> Result<Plan, ToolError> {
        let arguments = match &self.full_schema {
            Some(schema) => arguments::canonical(self.name(), called, given, schema)
                .map_err(|cause| ToolError(format!("Bad arguments: {cause}")))?,
            None => coerce::fields(given.clone(), &self.spec.parameters),
        };
        Ok(Plan { follows_arguments: true, ..(self.plan)(&arguments, context)?.or_call_of(self.name(), &arguments) })
    }

    /// Returns the specification to send. A tool of the user's or of an MCP server could quote a secret in it.
    pub(crate) fn masked_spec(&self, filter: &vantage_secrets::Filter) -> ToolSpec {
        let mut spec = self.spec.clone();
        if !self.is_built_in() {
            filter.mask_in_place(&mut spec.description);
            vantage_secrets::each_string(&mut spec.parameters, &mut |text| filter.mask_in_place(text));
        }
        spec
    }

    fn is_built_in(&self) -> bool {
        self.full_schema.is_some()
    }

    pub fn name(&self) -> &str {
        &self.spec.name
    }
}

impl Plan {
    /// Creates a plan. `title` is the call's line in a transcript. `work` is not polled until the gate has allowed it.
    ///
    /// Work that only reads runs in parallel with other such work, and a cancel drops it. Any other work runs alone and
    /// is never dropped. If such work can take long, it must watch `ToolContext::cancel` itself.
    pub fn new(
        title: String,
        effect: Effect,
        work: impl Future<Output = Result<String, ToolError>> + Send + 'static,
    ) -> Self {
        Self::with_output(title, effect, work.map_ok(ToolOutput::from))
    }

    /// Like `new`, for work that returns more than a text.
    pub fn with_output(
        title: String,
        effect: Effect,
        work: impl Future<Output = Result<ToolOutput, ToolError>> + Send + 'static,
    ) -> Self {
        Self {
            title,
            effect,
            accesses: Vec::new(),
            call: Call::default(),
            parts: Vec::new(),
            follows_arguments: false,
            respelled: None,
            preview: None,
            inspection: None,
            concerns: Vec::new(),
            hint: None,
            work: work.boxed(),
            contains_key: false,
            restored: Vec::new(),
            new_secrets: Vec::new(),
        }
    }

    /// Declares a path that the work touches, and the argument by which rules refer to that path.
    pub fn touching(mut self, argument: &'static str, place: &Place) -> Self {
        self.accesses.push(access(argument, place));
        self
    }

    /// Declares that a part of the work does what a call of `tool` would do. The gate judges each part as that call.
    /// `arguments` is a JSON object, and `places` has the paths that the part touches, as `touching` takes them.
    pub fn including(mut self, tool: &str, arguments: Value, effect: Effect, places: &[(&'static str, Place)]) -> Self {
        for (argument, place) in places {
            if self.accesses.last().is_none_or(|last| last.real != place.real) {
                self.accesses.push(access(argument, place));
            }
        }
        let accesses = places.iter().map(|(argument, place)| access(argument, place)).collect();
        self.parts.push(Part { call: Call::new(tool, arguments), effect, accesses });
        self
    }

    /// Makes the plan count as a call of `tool`, whichever tool the model called. `arguments` is a JSON object.
    pub fn as_call_of(self, tool: &str, arguments: Value) -> Self {
        Self { call: Call::new(tool, arguments), ..self }
    }

    /// Makes rules judge the call as if the argument had this value.
    pub fn with_normalized_argument(self, argument: &str, value: &str) -> Self {
        Self { respelled: Some((argument.into(), value.into())), ..self }
    }

    /// Adds a diff to show in the approval. `diff` is polled only if the user has to be asked.
    pub fn previewed(self, diff: impl Future<Output = Result<String, ToolError>> + Send + 'static) -> Self {
        Self { preview: Some(diff.boxed()), ..self }
    }

    /// Adds slow work whose findings the gate needs. The work must change nothing, because a cancel drops it.
    pub fn inspected(self, inspection: impl Future<Output = Findings> + Send + 'static) -> Self {
        Self { inspection: Some(inspection.boxed()), ..self }
    }

    /// Adds advice for the user. The first approval that has this advice shows it.
    pub fn with_hint(self, hint: Option<String>) -> Self {
        Self { hint, ..self }
    }

    /// Makes the plan count as this call, unless it already counts as another.
    pub(crate) fn or_call_of(mut self, tool: &str, arguments: &Map<String, Value>) -> Self {
        if self.call.tool.is_empty() {
            self.call = Call { tool: tool.into(), arguments: arguments.clone() };
            self.call.arguments.extend(self.respelled.take());
        }
        self
    }
}

impl Call {
    fn new(tool: &str, mut arguments: Value) -> Self {
        Self { tool: tool.into(), arguments: arguments.as_object_mut().map(std::mem::take).unwrap_or_default() }
    }
}

fn access(argument: &'static str, place: &Place) -> Access {
    Access { argument, real: place.real.clone(), named: place.named.clone() }
}
