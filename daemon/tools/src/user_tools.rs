//! The tools that the user defines: programs in their settings, and functions in their editor.

use futures::future::OptionFuture;
use serde_json::{Map, Value, json};
use vantage_agent::{Plan, Tool, ToolContext, ToolError};
use vantage_config::{CommandTool, Settings};
use vantage_policy::Effect;
use vantage_protocol::{ClientTool, ToolQuery};
use vantage_workspace::process::{Launch, Process};

use crate::shell::excerpt::excerpt;
use crate::shell::supervise::supervise;

type Arguments = Map<String, Value>;

pub fn tools(settings: &Settings, mut declared: Vec<ClientTool>) -> Vec<Tool> {
    declared.sort_by(|a, b| a.name.cmp(&b.name));
    let programs = settings.tools.clone().into_iter().map(|(name, tool)| {
        let CommandTool { description, parameters, read_only, .. } = tool.clone();
        define(ClientTool { name, description, parameters, read_only }, move |arguments, context| {
            run(tool.clone(), arguments, context)
        })
    });
    let functions = declared.into_iter().map(|tool| {
        let name = tool.name.clone();
        define(tool, move |arguments, context| call(name.clone(), arguments, context))
    });
    programs.chain(functions).collect()
}

fn define<F>(tool: ClientTool, work: impl Fn(Arguments, ToolContext) -> F + Send + Sync + 'static) -> Tool
where
    F: Future<Output = Result<String, ToolError>> + Send + 'static,
{
    let ClientTool { name, description, parameters, read_only } = tool;
    let schema = parameters.map_or_else(|| json!({ "type": "object", "properties": {} }), Value::Object);
    let effect = if read_only { Effect::Read } else { Effect::Unknown };
    Tool::with_schema(&name.clone(), &description, schema, move |arguments, context| {
        Ok(Plan::new(format!("{name} {}", json!(arguments)), effect, work(arguments.clone(), context)))
    })
}

async fn run(tool: CommandTool, arguments: Arguments, context: ToolContext) -> Result<String, ToolError> {
    let info = context.command_info(&tool.command.join(" "));
    let watch = OptionFuture::from((!tool.read_only).then(|| context.watch_command(info))).await;
    let process = Process::start(Launch {
        arguments: tool.command.iter().map(Into::into).collect(),
        folder: context.workspace().root(),
        env: &context.run_context.child_env(),
        input: &json!(arguments).to_string(),
        side_channel: None,
    })?;
    let ending = supervise(&process, tool.timeout, &context).await;
    let mut output = excerpt(&std::sync::Arc::new(process), 0, None, &context).await;
    if let Some(watch) = watch {
        output += &context.describe_changes(&watch.finish().await);
    }
    match ending {
        Ok(0) => Ok(output),
        Ok(code) => Err(ToolError(format!("it exited with {code}\n{output}"))),
        Err(cause) => Err(ToolError(format!("{cause}\n{output}"))),
    }
}

async fn call(name: String, arguments: Arguments, context: ToolContext) -> Result<String, ToolError> {
    let answer = context
        .cancel
        .run_until_cancelled(context.workspace().query::<String>(ToolQuery::RunTool { name, arguments }))
        .await;
    let text = answer
        .unwrap_or_else(|| Err("the run was cancelled, and the tool may still be running".into()))
        .map_err(ToolError)?;
    let kept = text.floor_char_boundary(context.output_limit);
    Ok(if kept < text.len() { format!("{}\n[Cut after {kept} of {} bytes.]", &text[..kept], text.len()) } else { text })
}
