//! Converts an editor's prompt and MCP servers into a run request.

use std::path::{Path, PathBuf};

use agent_client_protocol::v1::schema::{
    ContentBlock, EmbeddedResourceResource as Resource, HttpHeader, McpServer, TextResourceContents,
};
use serde_json::{Map, Value, json};
use url::Url;
use vantage_protocol::{Attachment, Context, ErrorCode, LineRange, NewRun, Problem};

use super::buffers::Buffers;

/// Builds the run request. Files are passed as files and not as plain text, so that the daemon can refuse a secret one.
pub async fn run(content: Vec<ContentBlock>, root: &Path, buffers: &Buffers) -> Result<NewRun, Problem> {
    let mut run = NewRun::default();
    // An editor sends what the user has typed as one block of text, and files as other blocks.
    run.args.typed = matches!(content[..], [ContentBlock::Text(_)]);
    let mut parts = Vec::new();
    let attached = |name, data| Attachment { name: Some(name), data: Some(data), path: None };
    let unsupported = || ErrorCode::UnsupportedInput.because("Vantage accepts only text, images, PDFs and files.");
    for block in content {
        match block {
            ContentBlock::Text(block) => parts.push(block.text),
            ContentBlock::ResourceLink(link) => parts.push(mention(&link.uri, root)),
            ContentBlock::Image(image) => run.attachments.push(attached("image".into(), image.data)),
            ContentBlock::Resource(embedded) => match embedded.resource {
                Resource::TextResourceContents(resource) => {
                    parts.push(mention(&resource.uri, root));
                    run.context.push(context(resource, buffers).await);
                }
                Resource::BlobResourceContents(blob) => run.attachments.push(attached(blob.uri, blob.blob)),
                _ => return Err(unsupported()),
            },
            _ => return Err(unsupported()),
        }
    }
    for part in parts {
        let ends_with_space = run.prompt.is_empty() || run.prompt.ends_with(char::is_whitespace);
        run.prompt.extend((!ends_with_space && !part.starts_with(char::is_whitespace)).then_some(" "));
        run.prompt.push_str(&part);
    }
    if run.prompt.trim().is_empty() && !run.attachments.is_empty() {
        run.prompt = "Look at this.".into();
    }
    Ok(run)
}

/// Converts the editor's MCP servers to settings. Each `null` clears the value that a server of the same name has in an
/// earlier layer.
pub fn settings(servers: Vec<McpServer>) -> Map<String, Value> {
    let remote = |kind: &str, url: String, headers: Vec<HttpHeader>| {
        let headers: Map<_, _> = headers.into_iter().map(|header| (header.name, literal(&header.value))).collect();
        json!({ "type": kind, "command": null, "url": literal(&url), "headers": headers })
    };
    let declare = |server| match server {
        McpServer::Http(server) => Some((server.name, remote("http", server.url, server.headers))),
        McpServer::Sse(server) => Some((server.name, remote("sse", server.url, server.headers))),
        McpServer::Stdio(server) => {
            let env: Map<_, _> =
                server.env.into_iter().map(|variable| (variable.name, literal(&variable.value))).collect();
            let command = literal(&server.command.to_string_lossy());
            let args: Vec<_> = server.args.iter().map(|argument| literal(argument)).collect();
            Some((server.name, json!({ "type": "stdio", "url": null, "command": command, "args": args, "env": env })))
        }
        _ => None,
    };
    let servers: Map<_, _> = servers.into_iter().filter_map(declare).collect();
    (!servers.is_empty()).then(|| ("mcp".into(), servers.into())).into_iter().collect()
}

/// Escapes `${`, because settings expand `${NAME}` but the editor's values are already final. `${:-$}` expands to a
/// dollar sign, as the default of a variable with no name.
fn literal(text: &str) -> Value {
    text.replace("${", "${:-$}{").into()
}

fn mention(uri: &str, root: &Path) -> String {
    file(uri).map_or_else(|| uri.into(), |(path, _)| format!("@{}", path.strip_prefix(root).unwrap_or(&path).display()))
}

async fn context(TextResourceContents { uri, text, .. }: TextResourceContents, buffers: &Buffers) -> Context {
    let Some((path, range)) = file(&uri) else { return Context::Text { label: Some(uri), text } };
    // The editor sends only the selected text. Passing the whole file gives the model line numbers and nearby lines.
    let whole = if range.is_some() { buffers.text(&path).await } else { None };
    let contains_selection = |(whole, LineRange { start, end }): &(String, LineRange)| {
        let lines: Vec<_> = whole.lines().collect();
        lines.get(start - 1..*end).is_some_and(|lines| lines.join("\n").contains(text.replace("\r\n", "\n").trim()))
    };
    let (whole, range) = whole.zip(range).filter(contains_selection).unzip();
    Context::Code {
        path: Some(path),
        language: None,
        text: Some(whole.unwrap_or(text)),
        range,
        cursor: None,
        version: None,
    }
}

/// Returns the path of a `file:` URI, and the line range in its fragment: `#L3`, `#L3:7` or `#L3-L7`.
fn file(uri: &str) -> Option<(PathBuf, Option<LineRange>)> {
    let url = Url::parse(uri).ok().filter(|url| url.scheme() == "file")?;
    let range = || {
        let mut lines = url.fragment()?.split([':', '-']).map(|line| line.trim_start_matches('L').parse().ok());
        let start = lines.next()?.filter(|start| *start > 0)?;
        Some(LineRange { start, end: lines.next().unwrap_or(Some(start)).filter(|end| *end >= start)? })
    };
    Some((url.to_file_path().ok()?, range()))
}
