//! Finds and queries Pi's bridge sockets. On each connection, Vantage sends one word and receives one JSON object.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use futures::future::join_all;
use serde::Deserialize;
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use vantage_protocol::{Env, ErrorCode, Problem};

use crate::forks::records::decode;
use vantage_workspace::blocking;

const VERSION: u64 = 1;
const DEADLINE: Duration = Duration::from_secs(5);
const SIZE_LIMIT: u64 = 32 << 20;

#[derive(Clone, Copy)]
pub enum Question {
    Describe,
    /// Asks for the description and the conversation's messages.
    Snapshot,
}

#[derive(Deserialize)]
pub struct Report {
    #[serde(skip)]
    pub socket: PathBuf,
    workspace: PathBuf,
    pub session: String,
    pub title: String,
    pub busy: bool,
    model: Option<Model>,
    /// The thinking level, or `None` if the model does not support thinking.
    pub thinking: Option<String>,
    /// The last entry of the snapshot. A new conversation has none.
    pub leaf: Option<String>,
    #[serde(default)]
    pub messages: Vec<Value>,
}

#[derive(Deserialize)]
pub struct Model {
    pub provider: String,
    pub id: String,
}

impl Report {
    pub fn model(&self) -> Result<&Model, Problem> {
        self.model.as_ref().ok_or_else(|| ErrorCode::NoModel.because("Pi has no model. Choose one there with /model."))
    }

    pub fn model_name(&self) -> Result<String, Problem> {
        self.model().map(|Model { provider, id }| format!("{provider}/{id}"))
    }
}

/// Returns the socket of the workspace's bridge, or `None` if there is none. Fails if there are several, or if one
/// gives a bad answer.
pub async fn discover(root: &Path, configured: Option<&Path>, env: &Env) -> Result<Option<PathBuf>, Problem> {
    if let Some(socket) = configured {
        return Ok(ask(Question::Describe, &root.join(socket), root).await?.map(|report| report.socket));
    }
    let found = bridges(root, env).await.into_iter().map(|bridge| bridge.map(|report| report.socket));
    let mut sockets = found.collect::<Result<Vec<_>, _>>()?;
    if sockets.len() > 1 {
        let sockets: Vec<_> = sockets.iter().map(|socket| socket.to_string_lossy()).collect();
        return Err(ErrorCode::Conflict.because(format!(
            "Several Pis run in this workspace. Pick one with :VantageAdjacent, or set `agent.adjacent.socket_path` to one \
             of: {}.",
            sockets.join(", ")
        )));
    }
    Ok(sockets.pop())
}

/// Queries every bridge that listens for this workspace.
pub async fn bridges(root: &Path, env: &Env) -> Vec<Result<Report, Problem>> {
    let usual = || format!("/tmp/vantage-pi-{}", rustix::process::geteuid().as_raw());
    let folder = PathBuf::from(env.get("VANTAGE_PI_SOCKETS").map_or_else(usual, Into::into));
    let prefix = format!("{}-", &vantage_workspace::digest(root.as_os_str().as_encoded_bytes())[..16]);
    let names = match folder.read_dir() {
        Ok(files) => files.flatten().filter_map(|file| file.file_name().into_string().ok()),
        Err(error) if error.kind() == ErrorKind::NotFound => return Vec::new(),
        Err(error) => {
            return vec![Err(ErrorCode::PeerFailed.because(format!(
                "Cannot look for Pi in {}: {error}. Set VANTAGE_PI_SOCKETS to a folder of your own, for Pi too.",
                folder.display()
            )))];
        }
    };
    let mut sockets: Vec<_> = names.filter(|name| name.starts_with(&prefix)).map(|name| folder.join(name)).collect();
    sockets.sort();
    let answers = join_all(sockets.iter().map(|socket| ask(Question::Describe, socket, root))).await;
    answers.into_iter().filter_map(Result::transpose).collect()
}

/// Queries one bridge. Returns `None` if nothing listens on the socket, for example after Pi crashed.
pub async fn ask(question: Question, socket: &Path, root: &Path) -> Result<Option<Report>, Problem> {
    let failed = |cause: String| ErrorCode::PeerFailed.because(format!("The Pi at {} {cause}", socket.display()));
    let bytes = match tokio::time::timeout(DEADLINE, exchange(question, socket)).await {
        Ok(Ok(bytes)) => bytes,
        Ok(Err(error)) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused) => {
            return Ok(None);
        }
        Ok(Err(error)) => return Err(failed(format!("cannot be reached: {error}. Run /reload in it."))),
        Err(_) => return Err(failed("gave no answer in 5 s. If it is suspended, resume it.".into())),
    };
    let report = blocking(move || read(&bytes)).await.map_err(failed)?;
    if report.workspace != root {
        let there = report.workspace.display();
        let here = root.display();
        return Err(failed(format!("runs in {there}. Start it in {here}, the workspace's root.")));
    }
    Ok(Some(Report { socket: socket.into(), ..report }))
}

async fn exchange(question: Question, socket: &Path) -> io::Result<Vec<u8>> {
    let mut stream = UnixStream::connect(socket).await?;
    if stream.peer_cred()?.uid() != rustix::process::geteuid().as_raw() {
        return Err(io::Error::other("it belongs to another user"));
    }
    let word = match question {
        Question::Describe => "describe\n",
        Question::Snapshot => "snapshot\n",
    };
    stream.write_all(word.as_bytes()).await?;
    let mut bytes = Vec::new();
    stream.take(SIZE_LIMIT + 1).read_to_end(&mut bytes).await?;
    Ok(bytes)
}

/// Parses a bridge's reply. An error completes the sentence "The Pi at ...", and never quotes the conversation.
fn read(bytes: &[u8]) -> Result<Report, String> {
    if bytes.len() as u64 > SIZE_LIMIT {
        return Err("sent more than 32 MiB. Run /compact in it.".into());
    }
    let malformed = |_| "hung up early, or sent something other than its conversation. Run /reload in it.".to_owned();
    let reply: Value = decode(bytes).map_err(malformed)?;
    match (reply["version"].as_u64(), reply["error"].as_str()) {
        (Some(VERSION), Some(error)) => Err(format!("says: {error}")),
        (Some(VERSION) | None, _) => serde_json::from_value(reply).map_err(malformed),
        (Some(_), _) => {
            Err("has the bridge of another version of Vantage. Run /reload in it, and `vantage stop`.".into())
        }
    }
}
