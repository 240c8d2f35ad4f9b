//! What the model and the user ask of a server. No answer holds its secrets.

use std::sync::Arc;

use rmcp::model::{GetPromptRequestParams, JsonObject, ProgressNotificationParam, ReadResourceRequestParams};
use vantage_protocol::{McpItem, Problem};

use crate::catalog::or_none;
use crate::content::Content;
use crate::server::Server;

impl Server {
    /// The inner error is the tool's own.
    pub async fn call(
        self: &Arc<Self>,
        tool: &str,
        arguments: JsonObject,
        show: impl Fn(String),
    ) -> Result<Result<Content, Content>, Problem> {
        let show = |step| show(self.dialer.secrets.quote(&progress(step)));
        let result = self.ask(|connection| async move { connection.call(tool, arguments, show).await }).await?;
        let outcome = if result.is_error == Some(true) { Err } else { Ok };
        Ok(outcome(self.cleared(Content::of_result(result))))
    }

    pub async fn prompt(self: &Arc<Self>, name: &str, arguments: JsonObject) -> Result<Content, Problem> {
        let request = GetPromptRequestParams::new(name).with_arguments(arguments);
        let prompt = self.ask(|connection| async move { connection.answer(connection.peer.get_prompt(request)).await });
        Ok(self.cleared(Content::of_prompt(prompt.await?.messages)))
    }

    pub async fn resource(self: &Arc<Self>, uri: &str) -> Result<Content, Problem> {
        let request = ReadResourceRequestParams::new(uri);
        let read =
            self.ask(|connection| async move { connection.answer(connection.peer.read_resource(request)).await });
        Ok(self.cleared(Content::of_resource(read.await?.contents)))
    }

    /// By their URIs, the templates last.
    pub async fn resources(self: &Arc<Self>) -> Result<Vec<McpItem>, Problem> {
        let lists = self.ask(|connection| async move {
            let resources = or_none(connection.answer(connection.peer.list_all_resources()).await)?;
            Ok((resources, or_none(connection.answer(connection.peer.list_all_resource_templates()).await)?))
        });
        let ((resources, templates), secrets) = (lists.await?, &self.dialer.secrets);
        let resources = resources.into_iter().map(|item| (item.uri, item.description.unwrap_or(item.name)));
        let templates = templates.into_iter().map(|item| (item.uri_template, item.description.unwrap_or(item.name)));
        let item = |(uri, about): (String, String)| McpItem {
            name: secrets.withhold(&uri),
            description: first_line(&secrets.withhold(&about)),
        };
        Ok(resources.chain(templates).map(item).collect())
    }

    fn cleared(&self, content: Content) -> Content {
        Content { text: self.dialer.secrets.withhold(&content.text), ..content }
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
