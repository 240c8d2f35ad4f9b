//! One server's settings, validated and with variables expanded.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::json;
use url::Url;
use vantage_config::{McpOauth, McpSettings, McpTransport};
use vantage_protocol::Env;
use vantage_workspace::digest;

use super::variables::Variables;

const CALL_SECONDS: f64 = 120.0;
const START_SECONDS: f64 = 30.0;
const MAX_SECONDS: f64 = 86_400.0;

/// The settings of one server. They may contain secrets.
pub struct Declaration {
    pub name: String,
    pub transport: Transport,
    /// The settings name no transport, so the URL may turn out to use the older SSE transport.
    pub(crate) is_transport_guessed: bool,
    pub(crate) is_from_project: bool,
    pub(crate) oauth: McpOauth,
    pub tools: Option<Vec<String>>,
    pub(crate) timeout: Duration,
    pub(crate) start_timeout: Duration,
    /// A digest of the settings before variables are expanded. It stays the same when a token changes.
    pub(crate) digest: String,
    /// The names and values of the variables that were expanded.
    pub(crate) variables: Vec<(String, String)>,
}

pub enum Transport {
    /// A child process. `env` holds only the variables that the settings add.
    Stdio {
        command: String,
        args: Vec<String>,
        env: BTreeMap<String, String>,
    },
    Http {
        url: Url,
        headers: BTreeMap<String, String>,
    },
    Sse {
        url: Url,
        headers: BTreeMap<String, String>,
    },
}

impl Declaration {
    pub(super) fn new(name: &str, written: McpSettings, is_from_project: bool, env: &Env) -> Result<Self, String> {
        let digest = digest(json!(written).to_string().as_bytes());
        let mut variables = Variables::of(env);
        let transport = transport(&written, &mut variables)?;
        let mut oauth = written.oauth;
        for text in oauth.client_id.iter_mut().chain(&mut oauth.client_secret) {
            *text = variables.expand(text)?;
        }
        Ok(Self {
            name: name.into(),
            transport,
            is_transport_guessed: written.transport.is_none(),
            is_from_project,
            oauth,
            tools: written.tools,
            timeout: duration("timeout", written.timeout.unwrap_or(CALL_SECONDS))?,
            start_timeout: duration("start_timeout", written.start_timeout.unwrap_or(START_SECONDS))?,
            digest,
            variables: variables.used,
        })
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        self.digest == other.digest && self.variables == other.variables
    }

    pub(crate) fn address(&self) -> Option<(&Url, &BTreeMap<String, String>)> {
        match &self.transport {
            Transport::Stdio { .. } => None,
            Transport::Http { url, headers } | Transport::Sse { url, headers } => Some((url, headers)),
        }
    }
}

fn transport(written: &McpSettings, variables: &mut Variables<'_>) -> Result<Transport, String> {
    let mut expand_all = |values: &BTreeMap<String, String>| {
        values.iter().map(|(name, value)| Ok((name.clone(), variables.expand(value)?))).collect::<Result<_, String>>()
    };
    match (&written.command, &written.url, written.transport) {
        (Some(command), None, None | Some(McpTransport::Stdio)) => Ok(Transport::Stdio {
            env: expand_all(&written.env)?,
            command: variables.expand(command)?,
            args: written.args.iter().map(|argument| variables.expand(argument)).collect::<Result<_, _>>()?,
        }),
        (None, Some(url), None | Some(McpTransport::Http | McpTransport::Sse)) => {
            let headers = expand_all(&written.headers)?;
            let url = Url::parse(&variables.expand(url)?).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
            let url = url.ok_or("its `url` must start with https:// or http://")?;
            let is_older = written.transport == Some(McpTransport::Sse);
            Ok(if is_older { Transport::Sse { url, headers } } else { Transport::Http { url, headers } })
        }
        _ => Err("it needs either a `command` (type `stdio`) or a `url` (type `http` or `sse`)".into()),
    }
}

fn duration(key: &str, seconds: f64) -> Result<Duration, String> {
    let duration = (seconds > 0.0).then(|| Duration::from_secs_f64(seconds.min(MAX_SECONDS)));
    duration.ok_or_else(|| format!("its `{key}` must be a number of seconds above 0"))
}
