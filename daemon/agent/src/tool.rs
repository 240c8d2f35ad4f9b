//! Tools work in two steps: a call is turned into a plan that says what it would touch, and runs if the gate agrees.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use vantage_model::ToolSpec;
use vantage_policy::{Access, Effect};
use vantage_protocol::Media;
use vantage_workspace::Place;

use crate::{Scope, Surroundings};

type Planner = dyn Fn(&Map<String, Value>, Scope) -> Result<Plan, ToolError> + Send + Sync;
type Task = BoxFuture<'static, Result<String, ToolError>>;

pub struct Tool {
    pub(crate) spec: ToolSpec,
    /// The bytes that offering it adds to a request.
    pub(crate) size: usize,
    /// Whether the tool can work in a run. A tool that cannot work is not offered to the model.
    pub(crate) is_available: fn(&Surroundings) -> bool,
    plan: Box<Planner>,
}

pub struct Plan {
    pub(crate) title: String,
    pub(crate) effect: Effect,
    pub(crate) accesses: Vec<Access>,
    /// An argument in the one spelling that rules should see.
    pub(crate) respelled: Option<(String, Value)>,
    pub(crate) preview: Option<Task>,
    pub(crate) work: Task,
    /// Where the work puts its images.
    pub(crate) media: Arc<Mutex<Vec<Media>>>,
}

/// Why a call failed, in words that help the model to do better.
#[derive(Debug)]
pub struct ToolError(pub String);

impl<E: std::error::Error> From<E> for ToolError {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

impl Tool {
    /// The model is shown the schema of `A`, with its doc comments.
    pub fn new<A: DeserializeOwned + JsonSchema>(
        name: &str,
        description: &str,
        plan: impl Fn(A, Scope) -> Result<Plan, ToolError> + Send + Sync + 'static,
    ) -> Self {
        let plan = move |arguments: &Map<String, Value>, scope| {
            plan(
                vantage_protocol::parse(arguments).map_err(|cause| ToolError(format!("Bad arguments: {cause}")))?,
                scope,
            )
        };
        Self::with_schema(name, description, schema::<A>(), plan)
    }

    pub fn with_schema(
        name: &str,
        description: &str,
        parameters: Value,
        plan: impl Fn(&Map<String, Value>, Scope) -> Result<Plan, ToolError> + Send + Sync + 'static,
    ) -> Self {
        let size = name.len() + description.len() + parameters.to_string().len();
        Self {
            spec: ToolSpec { name: name.into(), description: description.into(), parameters },
            size,
            is_available: |_| true,
            plan: Box::new(plan),
        }
    }

    /// Offers the tool only to the runs for which `is_available` holds.
    pub fn available_if(self, is_available: fn(&Surroundings) -> bool) -> Self {
        Self { is_available, ..self }
    }

    /// Returns a tool that looks the same to the model, and whose calls go to `plan`.
    pub(crate) fn with_planner(
        &self,
        plan: impl Fn(&Map<String, Value>, Scope) -> Result<Plan, ToolError> + Send + Sync + 'static,
    ) -> Self {
        Self { spec: self.spec.clone(), plan: Box::new(plan), ..*self }
    }

    pub fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    /// What a call would do. Nothing is done yet.
    pub(crate) fn plan(&self, arguments: &Map<String, Value>, scope: Scope) -> Result<Plan, ToolError> {
        let media = Arc::<Mutex<_>>::default();
        Ok(Plan { media: media.clone(), ..(self.plan)(arguments, Scope { media, ..scope })? })
    }

    pub fn name(&self) -> &str {
        &self.spec.name
    }
}

impl Plan {
    /// `title` is the call's line in a transcript. `work` is not polled until the gate has agreed. Work that only reads
    /// runs beside other such work and is dropped on a cancel; any other runs alone and to its end, and if it can
    /// take long, it watches the scope's `cancel` itself.
    pub fn new(
        title: String,
        effect: Effect,
        work: impl Future<Output = Result<String, ToolError>> + Send + 'static,
    ) -> Self {
        Self {
            title,
            effect,
            accesses: Vec::new(),
            respelled: None,
            preview: None,
            work: work.boxed(),
            media: Arc::default(),
        }
    }

    /// Declares a path that it touches, and the argument under which rules know it.
    pub fn touching(mut self, argument: &'static str, place: &Place) -> Self {
        self.accesses.push(Access { argument, real: place.real.clone(), named: place.named.clone() });
        self
    }

    /// Has rules judge the call as if this were the argument's value.
    pub fn as_if(self, argument: &str, value: &str) -> Self {
        Self { respelled: Some((argument.into(), value.into())), ..self }
    }

    /// `diff` is polled only if the user has to be asked.
    pub fn previewed(self, diff: impl Future<Output = Result<String, ToolError>> + Send + 'static) -> Self {
        Self { preview: Some(diff.boxed()), ..self }
    }
}

/// The plainest schema that says the same, which every provider takes and which costs the fewest tokens.
fn schema<A: JsonSchema>() -> Value {
    let plain = |schema: &mut schemars::Schema| {
        for keyword in ["title", "format", "minimum", "default"] {
            schema.remove(keyword);
        }
        // An optional argument is left out, not null.
        if let Some(Value::Array(types)) = schema.get("type") {
            schema.insert("type".into(), types[0].clone());
        }
    };
    let settings = SchemaSettings::draft07().with(|settings| {
        settings.meta_schema = None;
        settings.inline_subschemas = true;
    });
    let generator = settings.with_transform(schemars::transform::RecursiveTransform(plain)).into_generator();
    generator.into_root_schema_for::<A>().to_value()
}
