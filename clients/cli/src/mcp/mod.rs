//! `vantage mcp`: an MCP server on stdio that offers the daemon's tools to other agents.

mod source;

use std::path::PathBuf;
use std::process::ExitCode;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use vantage_config::Paths;
use vantage_protocol::{ApprovalMode, ErrorCode, Problem, ServedTool, ToolAnswer};

use crate::client::{Client, current_folder};
use crate::launch::Connector;
use source::Source;

const INSTRUCTIONS: &str = "These tools reach the user's Neovim. When the user says \"this\" or \"here\", call \
    `selection`. To point at code, show it there instead of listing line numbers. To make a change that the user should \
    review hunk by hunk, use this server's `edit` and `write`. When the user mentions their review, comments or \
    requests, call `threads`.";

#[derive(clap::Args)]
pub struct Mcp {
    /// The project's folder. By default, the current folder
    #[arg(long, value_name = "FOLDER")]
    workspace: Option<PathBuf>,
    /// Ask before each edit, instead of making it a pending hunk at once
    #[arg(long)]
    ask: bool,
    /// Serve a run's tools to the external agent that answers that run
    #[arg(long, value_name = "ID", hide = true, conflicts_with_all = ["workspace", "ask"])]
    run: Option<String>,
}

impl Mcp {
    pub async fn run(self, paths: &Paths) -> Result<ExitCode, Problem> {
        let source = match self.run {
            Some(id) => Source::Run { client: Client::new(paths)?, id },
            None => Source::Workspace {
                connector: Connector::new(paths),
                folder: PathBuf::from(current_folder()?).join(self.workspace.unwrap_or_default()),
                approval: self.ask.then_some(ApprovalMode::Ask),
            },
        };
        match source.serve(rmcp::transport::stdio()).await {
            Ok(server) => Ok(server.waiting().await.map_or(ExitCode::FAILURE, |_| ExitCode::SUCCESS)),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(ExitCode::SUCCESS),
            Err(error) => Err(ErrorCode::InvalidRequest.because(format!("The client does not speak MCP: {error}."))),
        }
    }
}

impl ServerHandler for Source {
    fn get_info(&self) -> ServerConfig {
        let mut info = ServerConfig::new(ServerCapabilities::builder().enable_tools().build());
        info.server_info = Implementation::new("vantage", env!("CARGO_PKG_VERSION"));
        info.instructions = matches!(self, Self::Workspace { .. }).then(|| INSTRUCTIONS.into());
        info
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self.list().await.map_err(|problem| ErrorData::internal_error(problem.detail, None))?;
        let tool = |ServedTool { name, description, parameters, read_only }| {
            Tool::new(name, description, parameters).annotate(ToolAnnotations::new().read_only(read_only))
        };
        Ok(ListToolsResult::with_all_items(tools.items.into_iter().map(tool).collect()))
    }

    /// Cancelling closes the request to the daemon, which then withdraws any approval that it has asked for.
    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let guest = context.client_info().map(|client| client.name);
        let call = self.call(request.name.into(), request.arguments.unwrap_or_default(), guest);
        let ToolAnswer { text, is_error } = match context.ct.run_until_cancelled(call).await {
            Some(Ok(answer)) => answer,
            Some(Err(problem)) if problem.code == ErrorCode::NotFound => {
                return Err(ErrorData::invalid_params(problem.detail, None));
            }
            // Return the error as a tool result, so that the model can tell the user the remedy.
            Some(Err(problem)) => ToolAnswer { text: problem.detail, is_error: true },
            None => ToolAnswer { text: "Cancelled.".into(), is_error: true },
        };
        let content = vec![ContentBlock::text(text)];
        Ok(if is_error { CallToolResult::error(content) } else { CallToolResult::success(content) }.into())
    }
}
