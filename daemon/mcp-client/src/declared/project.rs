//! A project's `.mcp.json`. Other programs read this file too, so unknown keys are ignored.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value, json};
use vantage_config::{McpOauth, McpSettings, McpTransport};
use vantage_protocol::parse;

pub const FILE: &str = ".mcp.json";
const SIZE_LIMIT: u64 = 1 << 20;

#[derive(Default, Deserialize)]
pub struct ProjectFile {
    #[serde(default, rename = "mcpServers")]
    servers: BTreeMap<String, Map<String, Value>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    r#type: Option<McpTransport>,
    command: Option<String>,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    url: Option<String>,
    headers: BTreeMap<String, String>,
    oauth: Oauth,
    disabled: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Oauth {
    client_id: Option<String>,
    callback_port: Option<u16>,
}

impl ProjectFile {
    pub fn read(root: &Path) -> Result<Self, String> {
        let path = root.join(FILE);
        let Some(found) = path.metadata().ok().filter(|found| found.is_file()) else { return Ok(Self::default()) };
        if found.len() > SIZE_LIMIT {
            return Err("it is over 1 MiB".into());
        }
        let text = std::fs::read_to_string(path).map_err(|error| error.to_string())?;
        let json: Option<Value> =
            jsonc_parser::parse_to_serde_value(text.trim_start_matches('\u{feff}'), &Default::default())
                .map_err(|error| error.to_string())?;
        json.map_or_else(|| Ok(Self::default()), parse)
    }

    pub fn grants(&self) -> Vec<String> {
        self.servers
            .iter()
            .map(|(name, entry)| format!("{FILE} has the server {} = {}", json!(name), json!(entry)))
            .collect()
    }

    pub fn servers(self) -> impl Iterator<Item = (String, Result<McpSettings, String>)> {
        self.servers.into_iter().map(|(name, entry)| (name, parse::<Entry>(entry).map(Into::into)))
    }
}

impl From<Entry> for McpSettings {
    fn from(Entry { r#type, command, args, env, url, headers, oauth, disabled }: Entry) -> Self {
        let oauth = McpOauth { client_id: oauth.client_id, callback_port: oauth.callback_port, ..McpOauth::default() };
        Self { transport: r#type, command, args, env, url, headers, oauth, enabled: Some(!disabled), ..Self::default() }
    }
}
