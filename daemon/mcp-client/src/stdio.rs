//! A server that runs as a child process and exchanges one message per line.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures::{FutureExt, Stream, StreamExt};
use parking_lot::Mutex;
use rmcp::model::ServerJsonRpcMessage;
use tokio::io::AsyncWriteExt;
use tokio::process::ChildStdout;
use tokio_util::codec::{FramedRead, LinesCodec, LinesCodecError};
use vantage_workspace::process::Peer;

use crate::error::ServerError;
use crate::stream_transport::StreamTransport;

const LINE_BYTES: usize = 16 << 20;
/// How many other lines may come before the first message. Launchers such as `npm start` print a few.
const BANNER_LINES: usize = 50;
/// How long to wait for the exit code after the process closes its stdout.
const EXIT_DELAY: Duration = Duration::from_secs(1);

pub struct Child {
    process: Peer,
    /// The latest line on stdout, if that line was not an MCP message.
    invalid_line: Mutex<Option<String>>,
    has_invalid_output: AtomicBool,
}

impl Child {
    pub fn start(
        command: &str,
        arguments: &[String],
        folder: &Path,
        env: &BTreeMap<String, String>,
    ) -> Result<(Arc<Self>, StreamTransport), ServerError> {
        let (process, stdin, stdout) = Peer::start(command, arguments, folder, env).map_err(|error| {
            ServerError::Broken(format!("`{command}` cannot be started: {error}. Install it, or correct its `command`"))
        })?;
        let exit = process.wait();
        let child =
            Arc::new(Self { process, invalid_line: Mutex::default(), has_invalid_output: AtomicBool::default() });
        let stdin = Arc::new(tokio::sync::Mutex::new(stdin));
        let send = move |message| {
            let stdin = stdin.clone();
            let line = format!("{}\n", serde_json::json!(message));
            async move { stdin.lock().await.write_all(line.as_bytes()).await.map_err(|_| ServerError::Closed) }.boxed()
        };
        // Stop reading when the process exits, because one of its own children may keep stdout open.
        let received = child.clone().messages(stdout).take_until(exit).boxed();
        Ok((child, StreamTransport { send: Box::new(send), received }))
    }

    /// Returns the server's messages. The stream ends at an invalid line, because that line may have been a response
    /// that a caller is waiting for.
    fn messages(self: Arc<Self>, stdout: ChildStdout) -> impl Stream<Item = ServerJsonRpcMessage> {
        async_stream::stream! {
            let mut tolerated = BANNER_LINES;
            for await line in FramedRead::new(stdout, LinesCodec::new_with_max_length(LINE_BYTES)) {
                let invalid_line = match line {
                    Ok(line) if line.trim().is_empty() => continue,
                    Ok(line) => match serde_json::from_str(line.trim_start_matches('\u{feff}')) {
                        Ok(message) => {
                            tolerated = 0;
                            self.invalid_line.lock().take();
                            yield message;
                            continue;
                        }
                        Err(_) => line,
                    },
                    Err(error) => {
                        tolerated = 0;
                        let is_long = matches!(error, LinesCodecError::MaxLineLengthExceeded);
                        if is_long { "(a line of over 16 MiB)" } else { "(bytes that are not UTF-8)" }.into()
                    }
                };
                *self.invalid_line.lock() = Some(invalid_line);
                if tolerated == 0 {
                    self.has_invalid_output.store(true, Ordering::Relaxed);
                    break;
                }
                tolerated -= 1;
            }
        }
    }

    /// Returns the reason why the message stream ended.
    pub async fn exit_error(&self) -> ServerError {
        if self.has_invalid_output.load(Ordering::Relaxed) {
            return ServerError::Broken(
                "it wrote something to stdout that is not MCP. Its logs belong on stderr".into(),
            );
        }
        let exit = tokio::time::timeout(EXIT_DELAY, self.process.wait()).await;
        exit.map_or(ServerError::Closed, |code| ServerError::Broken(format!("it exited with {code}")))
    }

    /// Returns the recent stderr lines and any invalid stdout line. Secrets are not redacted.
    pub fn output(&self) -> Vec<String> {
        let invalid_line = self.invalid_line.lock().as_ref().map(|line| format!("stdout: {line}"));
        self.process.stderr().into_iter().chain(invalid_line).collect()
    }

    pub async fn stop(&self) {
        self.process.stop().await;
    }
}
