//! A long-lived child that speaks a protocol on its standard input and output, such as an MCP server.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;

use parking_lot::Mutex;
use process_wrap::tokio::{CommandWrap, ProcessSession};
use rustix::process::Pid;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::{oneshot, watch};

use super::{DetachedSessions, LATE_OUTPUT_WAIT, exit_code, find_program, session};

/// Reads the id of a process group, and ends that group when the daemon's end of the script's standard input closes.
/// The group gets one second to clean up, since only it knows about the containers and browsers that it started.
const WATCHDOG_SCRIPT: &str = r#"read -r group || exit
read -r _
kill -s TERM -- "-$group" || exit
for _ in 1 2 3 4 5 6 7 8 9 10; do command -p sleep 0.1; kill -s 0 -- "-$group" || exit; done
kill -s KILL -- "-$group""#;

const STDERR_BYTES: usize = 8 * 1024;
const STDERR_LINES: usize = 20;

/// A running child. Its whole process group ends when this value is dropped or the daemon dies.
pub struct Peer {
    id: u32,
    stderr: Arc<Mutex<VecDeque<u8>>>,
    /// The exit code, set once the child's standard error has been read.
    exit: watch::Receiver<Option<i32>>,
    alive: Mutex<Option<oneshot::Sender<()>>>,
}

impl Peer {
    /// `env` is the child's whole environment. A `program` with a slash is relative to `folder`. Any other is looked up
    /// on the PATH in `env`.
    pub fn start(
        program: &str,
        arguments: &[String],
        folder: &Path,
        env: &BTreeMap<String, String>,
    ) -> io::Result<(Self, ChildStdin, ChildStdout)> {
        let path = if program.contains('/') { Some(folder.join(program)) } else { find_program(program, env) };
        let path = path.ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "it is not on PATH"))?;
        let mut watchdog = CommandWrap::with_new("/bin/sh", |command| {
            command.args(["-c", WATCHDOG_SCRIPT]).current_dir("/").env_clear();
            command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        })
        .wrap(ProcessSession)
        .spawn()?;
        let mut child = CommandWrap::with_new(path, |command| {
            command.args(arguments).current_dir(folder).env_clear().envs(env);
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        })
        .wrap(ProcessSession)
        .spawn()?;
        let pipes = (watchdog.stdin().take(), child.stdin().take(), child.stdout().take(), child.stderr().take());
        let ((Some(mut control_pipe), Some(stdin), Some(stdout), Some(stderr)), Some(group)) = (pipes, child.id())
        else {
            unreachable!("a child that was just started with pipes has them, and an id")
        };

        let (ended, exit) = watch::channel(None);
        let (alive, dropped) = oneshot::channel::<()>();
        let tail = Arc::<Mutex<VecDeque<u8>>>::default();
        let mut draining = tokio::spawn(drain(stderr, tail.clone()));
        tokio::spawn(async move {
            let _ = control_pipe.write_all(format!("{group}\n").as_bytes()).await;
            // `inner_mut` waits only for the child. The wrapper would wait for the whole process group.
            tokio::select! {
                _ = child.inner_mut().wait() => {}
                _ = dropped => {}
            }
            drop(control_pipe);
            let status = child.inner_mut().wait().await;
            let _ = tokio::time::timeout(LATE_OUTPUT_WAIT, &mut draining).await;
            draining.abort();
            ended.send_replace(Some(exit_code(status.ok())));
            let _ = watchdog.inner_mut().wait().await;
        });
        Ok((Self { id: group, stderr: tail, exit, alive: Mutex::new(Some(alive)) }, stdin, stdout))
    }

    /// The last lines of the child's standard error. They are unfiltered, and can hold escape sequences and secrets.
    pub fn stderr(&self) -> Vec<String> {
        let mut tail = self.stderr.lock();
        let is_cut = tail.len() == STDERR_BYTES;
        let text = String::from_utf8_lossy(tail.make_contiguous());
        // A word that was cut could be the end of a secret, which masking would not recognise.
        let text = if is_cut { text.trim_start_matches(|letter: char| !letter.is_whitespace()) } else { &text };
        let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
        lines[lines.len().saturating_sub(STDERR_LINES)..].iter().map(|line| line.to_string()).collect()
    }

    /// A signal counts as 128 plus its number, as in a shell.
    pub fn exit_code(&self) -> Option<i32> {
        *self.exit.borrow()
    }

    /// Waits until the child has ended. The future does not keep the child alive.
    pub fn wait(&self) -> impl Future<Output = i32> + Send + use<> {
        let mut exit = self.exit.clone();
        async move { exit.wait_for(Option::is_some).await.ok().and_then(|code| *code).unwrap_or(-1) }
    }

    /// Finds the programs that the child is running in sessions of their own, which `stop` does not reach.
    pub async fn detached_sessions(&self) -> DetachedSessions {
        // The id of a child that has ended may belong to another process by now.
        match Pid::from_raw(self.id as i32).filter(|_| self.exit_code().is_none()) {
            Some(id) => crate::blocking(move || session::started_by(id)).await,
            None => DetachedSessions::default(),
        }
    }

    pub async fn stop(&self) {
        self.alive.lock().take();
        self.wait().await;
    }
}

async fn drain(mut stderr: ChildStderr, tail: Arc<Mutex<VecDeque<u8>>>) {
    let mut chunk = vec![0; STDERR_BYTES];
    while let Ok(count @ 1..) = stderr.read(&mut chunk).await {
        let mut tail = tail.lock();
        let excess = (tail.len() + count).saturating_sub(STDERR_BYTES);
        tail.drain(..excess);
        tail.extend(&chunk[..count]);
    }
}
