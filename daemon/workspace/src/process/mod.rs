//! Child processes with no terminal. Each ends together with its own children, even if the daemon is killed.

mod output;
mod peer;
mod session;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use process_wrap::tokio::{CommandWrap, ProcessSession};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe;
use tokio::sync::{oneshot, watch};

pub use output::Output;
pub use peer::Peer;
pub use session::DetachedSessions;

/// The daemon holds the other end of this script's standard input. When that closes, however the daemon ended, a
/// watcher kills the other process groups of the session, and then its own group. The first line of that input is
/// passed to the program. The program's standard error is merged into its standard output.
const WRAPPER_SCRIPT: &str = r#"exec 3<&0 </dev/null 4>&2 2>&1
IFS= read -r input <&3
(while read -r _; do :; done <&3
for stat in /proc/[0-9]*/stat; do
    read -r fields <"$stat" && set -- ${fields##*") "} && [ "$4" = $$ ] && [ "$3" != $$ ] && kill -s KILL -- "-$3"
done
kill -KILL 0) >/dev/null 2>&1 4>&- &
exec 3<&-
if [ -z "$input" ]; then exec "$@"; fi
printf '%s\n' "$input" | "$@""#;

/// How long output may still arrive from a process that left the session.
const LATE_OUTPUT_WAIT: Duration = Duration::from_millis(200);

pub struct Launch<'a> {
    pub arguments: Vec<OsString>,
    pub folder: &'a Path,
    /// The process's whole environment.
    pub env: &'a BTreeMap<String, String>,
    /// One line for the process's standard input, which is otherwise empty.
    pub input: &'a str,
    /// The file that becomes the process's descriptor 4.
    pub side_channel: Option<File>,
}

/// A running process. Dropping this value kills the process.
pub struct Process {
    pub output: Arc<Output>,
    /// The exit code, set once all output has been read. A signal counts as 128 plus its number, as in a shell.
    exit: watch::Receiver<Option<i32>>,
    alive: parking_lot::Mutex<Option<oneshot::Sender<()>>>,
}

impl Process {
    pub fn start(Launch { arguments, folder, env, input, side_channel }: Launch<'_>) -> io::Result<Self> {
        let (writer, mut reader) = pipe::pipe()?;
        let writer = writer.into_blocking_fd()?;
        let mut child = CommandWrap::with_new("/bin/sh", |command| {
            command.args(["-c", WRAPPER_SCRIPT, "sh"]).args(arguments).current_dir(folder).env_clear().envs(env);
            command.stdin(Stdio::piped()).stdout(writer).stderr(side_channel.map_or_else(Stdio::null, Stdio::from));
        })
        .wrap(ProcessSession)
        .spawn()?;
        let mut control_pipe = child.stdin().take();
        let group = child.id().and_then(|id| Pid::from_raw(id as i32));
        let output = Arc::new(Output::new()?);
        let input = format!("{input}\n");
        let (ended, exit) = watch::channel(None);
        let (alive, dropped) = oneshot::channel::<()>();

        let sink = output.clone();
        let mut copying = tokio::spawn(async move {
            let mut chunk = vec![0; 64 * 1024];
            while let Ok(count @ 1..) = reader.read(&mut chunk).await {
                sink.push(&chunk[..count]);
            }
        });
        tokio::spawn(async move {
            if let Some(control_pipe) = &mut control_pipe {
                let _ = control_pipe.write_all(input.as_bytes()).await;
            }
            // `inner_mut` waits only for the shell. The wrapper would wait for the whole process group.
            let status = tokio::select! {
                status = child.inner_mut().wait() => status.ok(),
                _ = dropped => None,
            };
            let _ = group.map(|group| kill_process_group(group, Signal::KILL));
            let killing = tokio::task::spawn_blocking(move || group.map(session::kill));
            // The search for other groups does not delay the result of a command that ended by itself.
            if status.is_none() {
                let _ = killing.await;
            }
            let _ = child.inner_mut().wait().await;
            let _ = tokio::time::timeout(LATE_OUTPUT_WAIT, &mut copying).await;
            copying.abort();
            ended.send_replace(Some(exit_code(status)));
        });
        Ok(Self { output, exit, alive: parking_lot::Mutex::new(Some(alive)) })
    }

    pub fn exit_code(&self) -> Option<i32> {
        *self.exit.borrow()
    }

    pub async fn wait(&self) -> i32 {
        self.exit.clone().wait_for(Option::is_some).await.ok().and_then(|code| *code).unwrap_or(-1)
    }

    /// Waits for the process to end, without keeping it alive.
    pub fn ended(&self) -> impl Future<Output = ()> + use<> {
        let mut exit = self.exit.clone();
        async move { drop(exit.wait_for(Option::is_some).await) }
    }

    pub async fn kill(&self) {
        self.alive.lock().take();
        self.wait().await;
    }
}

pub fn find_program(name: &str, env: &BTreeMap<String, String>) -> Option<PathBuf> {
    programs_on_path(name, env).next()
}

pub(crate) fn programs_on_path(name: &str, env: &BTreeMap<String, String>) -> impl Iterator<Item = PathBuf> {
    let is_program = |path: &PathBuf| {
        path.is_absolute()
            && path.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
    };
    env.get("PATH").into_iter().flat_map(std::env::split_paths).map(move |folder| folder.join(name)).filter(is_program)
}

/// A process with no status counts as killed.
fn exit_code(status: Option<ExitStatus>) -> i32 {
    let code = status.and_then(|status| status.code().or(status.signal().map(|signal| 128 + signal)));
    code.unwrap_or(128 + Signal::KILL.as_raw())
}
