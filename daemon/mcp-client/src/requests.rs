//! Requests to a server for tools, prompts and resources. Secrets are redacted from every response.

use std::sync::Arc;

use rmcp::model::{GetPromptRequestParams, JsonObject, ProgressNotificationParam, ReadResourceRequestParams};
use vantage_protocol::{McpItem, Problem};

use crate::catalog::empty_if_refused;
use crate::content::Content;
use crate::server::Server;

impl Server {
    /// Calls a tool. The inner `Err` holds the content of an error that the tool itself reported.
    pub async fn call(
        self: &Arc<Self>,
        tool: &str,
        arguments: JsonObject,
        show: impl Fn(String),
    ) -> Result<Result<Content, Content>, Problem> {
        let show = |step| show(self.connector.secrets.quote(&progress(step)));
        let result = self.ask(|connection| async move { connection.call(tool, arguments, show).await }).await?;
        let is_error = result.is_error == Some(true);
        let content = self.redacted(Content::of_result(result));
        Ok(if is_error { Err(content) } else { Ok(content) })
    }

    pub async fn prompt(self: &Arc<Self>, name: &str, arguments: JsonObject) -> Result<Content, Problem> {
        let request = GetPromptRequestParams::new(name).with_arguments(arguments);
        let prompt = self.ask(|connection| async move { connection.answer(connection.peer.get_prompt(request)).await });
        Ok(self.redacted(Content::of_prompt(prompt.await?.messages)))
    }

    pub async fn resource(self: &Arc<Self>, uri: &str) -> Result<Content, Problem> {
        let request = ReadResourceRequestParams::new(uri);
        let read =
            self.ask(|connection| async move { connection.answer(connection.peer.read_resource(request)).await });
        Ok(self.redacted(Content::of_resource(read.await?.contents)))
    }

    /// Lists the resources by URI, followed by the resource templates.
    pub async fn resources(self: &Arc<Self>) -> Result<Vec<McpItem>, Problem> {
        let lists = self.ask(|connection| async move {
            let resources = empty_if_refused(connection.answer(connection.peer.list_all_resources()).await)?;
            Ok((resources, empty_if_refused(connection.answer(connection.peer.list_all_resource_templates()).await)?))
        });
        let (resources, templates) = lists.await?;
        let secrets = &self.connector.secrets;
        let resources = resources.into_iter().map(|item| (item.uri, item.description.unwrap_or(item.name)));
        let templates = templates.into_iter().map(|item| (item.uri_template, item.description.unwrap_or(item.name)));
        let item = |(uri, about): (String, String)| McpItem {
            name: secrets.redact(&uri),
            description: first_line(&secrets.redact(&about)),
        };
        Ok(resources.chain(templates).map(item).collect())
    }

    fn redacted(&self, content: Content) -> Content {
        Content { text: self.connector.secrets.redact(&content.text), ..content }
    }
}

pub fn first_line(text: &str) -> String {
    text.trim().lines().next().unwrap_or_default().into()
}

fn progress(ProgressNotificationParam { progress, total, message, .. }: ProgressNotificationParam) -> String {
    let share = total.filter(|total| *total > 0.0).map(|total| format!("{:.0}%", 100.0 * progress / total));
    match (share, message) {
        (Some(share), Some(message)) => format!("{share} {message}"),
        (share, message) => share.or(message).unwrap_or_else(|| progress.to_string()),
    }
}
