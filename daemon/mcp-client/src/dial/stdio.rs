//! A server that is a child process: a message on each line.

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

use super::Wire;
use crate::fault::Fault;

const LINE_BYTES: usize = 16 << 20;
/// Launchers such as `npm start` print a few lines before the server has a say.
const BANNER_LINES: usize = 50;
/// From the end of a process's stdout to the news of its exit.
const EXIT_DELAY: Duration = Duration::from_secs(1);

pub struct Child {
    process: Peer,
    /// The latest line of its stdout, if that was no message.
    stray: Mutex<Option<String>>,
    is_unintelligible: AtomicBool,
}

impl Child {
    pub(super) fn start(
        command: &str,
        arguments: &[String],
        folder: &Path,
        env: &BTreeMap<String, String>,
    ) -> Result<(Arc<Self>, Wire), Fault> {
        let (process, stdin, stdout) = Peer::start(command, arguments, folder, env).map_err(|error| {
            Fault::Broken(format!("`{command}` cannot be started: {error}. Install it, or correct its `command`"))
        })?;
        let exit = process.wait();
        let child = Arc::new(Self { process, stray: Mutex::default(), is_unintelligible: AtomicBool::default() });
        let stdin = Arc::new(tokio::sync::Mutex::new(stdin));
        let send = move |message| {
            let (stdin, line) = (stdin.clone(), format!("{}\n", serde_json::json!(message)));
            async move { stdin.lock().await.write_all(line.as_bytes()).await.map_err(|_| Fault::Closed) }.boxed()
        };
        // A process that it left behind may hold its stdout open.
        let received = child.clone().messages(stdout).take_until(exit).boxed();
        Ok((child, Wire { send: Box::new(send), received }))
    }

    /// They end at the first junk, which may have been an answer that someone waits for.
    fn messages(self: Arc<Self>, stdout: ChildStdout) -> impl Stream<Item = ServerJsonRpcMessage> {
        async_stream::stream! {
            let mut tolerated = BANNER_LINES;
            for await line in FramedRead::new(stdout, LinesCodec::new_with_max_length(LINE_BYTES)) {
                let stray = match line {
                    Ok(line) if line.trim().is_empty() => continue,
                    Ok(line) => match serde_json::from_str(line.trim_start_matches('\u{feff}')) {
                        Ok(message) => {
                            tolerated = 0;
                            self.stray.lock().take();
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
                *self.stray.lock() = Some(stray);
                if tolerated == 0 {
                    self.is_unintelligible.store(true, Ordering::Relaxed);
                    break;
                }
                tolerated -= 1;
            }
        }
    }

    /// Why its messages have ended.
    pub async fn ending(&self) -> Fault {
        if self.is_unintelligible.load(Ordering::Relaxed) {
            return Fault::Broken("it wrote something to stdout that is not MCP. Its logs belong on stderr".into());
        }
        let exit = tokio::time::timeout(EXIT_DELAY, self.process.wait()).await;
        exit.map_or(Fault::Closed, |code| Fault::Broken(format!("it exited with {code}")))
    }

    /// Verbatim.
    pub fn output(&self) -> Vec<String> {
        let stray = self.stray.lock().as_ref().map(|line| format!("stdout: {line}"));
        self.process.stderr().into_iter().chain(stray).collect()
    }

    pub async fn stop(&self) {
        self.process.stop().await;
    }
}
