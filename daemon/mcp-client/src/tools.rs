//! Offers a server's tools to the model, plus one tool for its resources and one for its prompts. Every call has an
//! unknown effect, because a server's claim that a tool is read-only cannot be trusted.

use std::collections::HashSet;
use std::sync::Arc;

use futures::future::OptionFuture;
use rmcp::model::JsonObject;
use serde_json::{Value, json};
use vantage_agent::{Halt, Plan, Tool, ToolContext, ToolError, ToolOutput};
use vantage_policy::Effect;
use vantage_protocol::{ErrorCode, Problem};

use crate::catalog::Catalog;
use crate::content::Content;
use crate::declared::Transport;
use crate::names;
use crate::requests::first_line;
use crate::server::Server;

/// A tool as it is offered to the model.
pub struct Offered {
    pub name: String,
    pub description: String,
    /// The name that the server uses for the tool.
    own_name: String,
    schema: Value,
    kind: Kind,
}

#[derive(Clone, Copy)]
enum Kind {
    Tool,
    Resource,
    Prompt,
}

pub fn offered(server: &Server, catalog: &Catalog) -> Vec<Offered> {
    let offer = |kind, own_name: &str, description, schema| Offered {
        name: names::of_tool(server.name(), own_name),
        own_name: own_name.into(),
        description,
        schema,
        kind,
    };
    let mut all: Vec<_> = catalog
        .tools
        .iter()
        .map(|tool| offer(Kind::Tool, &tool.name, tool.description.clone(), tool.schema.clone()))
        .collect();
    if catalog.has_resources {
        let about = format!("Read a resource of the {} server. Without `uri`, list them.", server.name());
        let properties =
            json!({ "uri": { "type": "string" }, "offset": { "type": "integer", "description": "In bytes" } });
        all.push(offer(Kind::Resource, "mcp_resource", about, json!({ "type": "object", "properties": properties })));
    }
    if !catalog.prompts.is_empty() {
        let list =
            catalog.prompts.iter().map(|prompt| format!("\n- {}: {}", prompt.usage(), first_line(&prompt.description)));
        let about = format!("Get one of the {} server's prompts.{}", server.name(), list.collect::<String>());
        let arguments = json!({ "type": "object", "additionalProperties": { "type": "string" } });
        let properties = json!({ "name": { "type": "string" }, "arguments": arguments });
        let schema = json!({ "type": "object", "properties": properties, "required": ["name"] });
        all.push(offer(Kind::Prompt, "mcp_prompt", about, schema));
    }
    let wanted = server.connector.declaration.tools.as_ref();
    let mut taken = HashSet::new();
    all.retain(|tool| wanted.is_none_or(|wanted| wanted.contains(&tool.own_name)) && taken.insert(tool.name.clone()));
    all
}

impl Offered {
    pub fn into_tool(self, server: Arc<Server>) -> Tool {
        let Self { name, description, own_name, schema, kind } = self;
        Tool::with_schema(&name, &description, schema, move |arguments, context| {
            let title = format!("{}: {own_name} {}", server.name(), json!(arguments));
            let server = server.clone();
            let own_name = own_name.clone();
            let arguments = arguments.clone();
            let is_local = matches!(server.connector.declaration.transport, Transport::Stdio { .. });
            let command = (is_local && matches!(kind, Kind::Tool)).then(|| context.command_info(&title));
            Ok(Plan::with_output(title, Effect::Unknown, async move {
                // A server on this machine can change files, as a command can.
                let watch = OptionFuture::from(command.map(|command| context.watch_command(command))).await;
                let mut output = kind.run(&server, &own_name, arguments, &context).await?;
                if let Some(watch) = watch {
                    output.text += &context.describe_changes(&watch.finish().await);
                }
                Ok(output)
            }))
        })
    }
}

impl Kind {
    async fn run(
        self,
        server: &Arc<Server>,
        tool: &str,
        arguments: JsonObject,
        context: &ToolContext,
    ) -> Result<ToolOutput, ToolError> {
        let offset = arguments.get("offset").and_then(Value::as_u64).unwrap_or(0) as usize;
        let answer = context.cancel.run_until_cancelled(self.ask(server, tool, arguments, context)).await;
        let cancelled = || ToolError("the run was cancelled. The server was told, but may have acted".into());
        let present =
            |Content { text, media }| ToolOutput { media, ..self.excerpt(&text, offset, context.output_limit).into() };
        Ok(match answer.ok_or_else(cancelled)? {
            Ok(Ok(content)) => present(content),
            Ok(Err(content)) => ToolOutput { is_error: true, ..present(content) },
            Err(problem) => {
                let output = present(Content { text: problem.detail.clone(), media: Vec::new() });
                let halt = (problem.code == ErrorCode::PeerFailed).then_some(Halt::Failed(problem));
                ToolOutput { is_error: true, halt, ..output }
            }
        })
    }

    async fn ask(
        self,
        server: &Arc<Server>,
        tool: &str,
        arguments: JsonObject,
        context: &ToolContext,
    ) -> Result<Result<Content, Content>, Problem> {
        let text = |key| arguments.get(key).and_then(Value::as_str).filter(|text| !text.is_empty());
        match (self, text("uri")) {
            (Self::Tool, _) => server.call(tool, arguments, |progress| context.show(progress)).await,
            (Self::Resource, Some(uri)) => server.resource(uri).await.map(Ok),
            (Self::Resource, None) => {
                let lines =
                    server.resources().await?.into_iter().map(|item| format!("{}  {}\n", item.name, item.description));
                Ok(Ok(Content { text: lines.collect(), media: Vec::new() }))
            }
            (Self::Prompt, _) => {
                let given = arguments.get("arguments").and_then(Value::as_object).cloned().unwrap_or_default();
                server.prompt(text("name").unwrap_or_default(), given).await.map(Ok)
            }
        }
    }

    fn excerpt(self, text: &str, offset: usize, limit: usize) -> String {
        let start = if let Self::Resource = self { text.floor_char_boundary(offset) } else { 0 };
        let end = text.floor_char_boundary(start + limit);
        let remedy = match self {
            _ if end == text.len() => return text[start..].into(),
            Self::Resource => format!("For more, give offset={end}"),
            Self::Tool | Self::Prompt => "Ask for less at a time".into(),
        };
        format!("{}\n[Cut after {end} of {} bytes. {remedy}.]", &text[start..end], text.len())
    }
}
