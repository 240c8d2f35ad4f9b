//! A scratch home, a git project and a scripted provider. Programs in it see none of the machine's environment.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::{Api, until, within};
use crate::support::provider::Provider;

pub const BINARY: &str = env!("CARGO_BIN_EXE_vantage");

pub struct Sandbox {
    pub provider: Provider,
    /// `BINARY`, unless a benchmark has named a release build in `VANTAGE_BENCH_BINARY`.
    pub binary: PathBuf,
    pub home: PathBuf,
    /// `VANTAGE_HOME`.
    pub state: PathBuf,
    pub project: PathBuf,
    /// `configure` leaves `shell.sandbox` at its default.
    confines_commands: bool,
    _folder: TempDir,
}

#[derive(Debug)]
pub struct Output {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    /// Its model is `local/test`, on the scripted provider. No daemon runs yet. Its settings turn `shell.sandbox` off, so
    /// that a test has the same result with and without bubblewrap.
    pub async fn new() -> Self {
        Self::create(false).await
    }

    /// Like `new`, with the default for `shell.sandbox`. A test that needs bubblewrap belongs in a module `sandbox`.
    pub async fn confining() -> Self {
        Self::create(true).await
    }

    async fn create(confines_commands: bool) -> Self {
        // Not in TMPDIR, which on macOS is too long for a socket.
        let folder = tempfile::Builder::new().prefix("vantage").tempdir_in("/tmp").unwrap();
        let root = folder.path().canonicalize().unwrap();
        let (home, state, project) = (root.join("home"), root.join("state"), root.join("project"));
        for folder in [&home, &state, &project] {
            fs::create_dir(folder).unwrap();
        }
        let binary = std::env::var_os("VANTAGE_BENCH_BINARY").unwrap_or(BINARY.into()).into();
        let sandbox = Self {
            provider: Provider::start().await,
            binary,
            home,
            state,
            project,
            confines_commands,
            _folder: folder,
        };
        sandbox.git(&["init", "-q"]).await;
        sandbox.configure_more("");
        sandbox
    }

    /// Replaces `config.toml`. A review has no second pass, unless the settings have a table `[review]`.
    pub fn configure(&self, toml: &str) {
        let toml = &if toml.contains("[review]") { toml.into() } else { format!("{toml}\n[review]\nverify = false\n") };
        let toml = match toml.split_once("[shell]") {
            _ if self.confines_commands || toml.contains("sandbox =") => toml.into(),
            Some((before, after)) => format!("{before}[shell]\nsandbox = false{after}"),
            None => format!("{toml}\n[shell]\nsandbox = false\n"),
        };
        fs::write(self.state.join("config.toml"), toml).unwrap();
    }

    /// The usual `config.toml` and then `toml`, which starts inside `[providers.local]`.
    pub fn configure_more(&self, toml: &str) {
        let url = self.provider.url();
        self.configure(&format!(
            "model = 'local/test'\n[providers.local]\napi = 'openai-chat'\nbase_url = '{url}/v1'\n{toml}"
        ));
    }

    /// Writes a file of the project, and gives its path.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.project.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn socket(&self) -> PathBuf {
        self.state.join("daemon.sock")
    }

    /// A program that starts in the project, with the binary under test first on its PATH.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let path = format!("{}:{}", self.binary.parent().unwrap().display(), std::env::var("PATH").unwrap());
        let mut command = Command::new(program);
        command.current_dir(&self.project).env_clear().env("PATH", path).env("HOME", &self.home);
        command.env("VANTAGE_HOME", &self.state).env("LANG", "C.UTF-8").env("GIT_CONFIG_NOSYSTEM", "1");
        // The scripted provider, so that no test finds an Ollama that this machine may run.
        command.env("OLLAMA_HOST", self.provider.url());
        command.envs((self.binary == Path::new(BINARY)).then_some(("VANTAGE_LOG", "debug")));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        command
    }

    pub async fn vantage(&self, arguments: &[&str]) -> Output {
        Output::of(self.command(&self.binary).args(arguments)).await
    }

    /// Runs the binary, which must exit with 0, and returns its stdout.
    pub async fn succeed(&self, arguments: &[&str]) -> String {
        let output = self.vantage(arguments).await;
        assert_eq!(output.code, Some(0), "{arguments:?}: {output:?}");
        output.stdout
    }

    /// Runs the binary, which must exit with 1, and returns its stderr.
    pub async fn fail(&self, arguments: &[&str]) -> String {
        let output = self.vantage(arguments).await;
        assert_eq!(output.code, Some(1), "{arguments:?}: {output:?}");
        output.stderr
    }

    /// Runs the binary, and parses each line of its stdout.
    pub async fn json_lines(&self, arguments: &[&str]) -> Vec<serde_json::Value> {
        self.succeed(arguments).await.lines().map(|line| serde_json::from_str(line).expect(line)).collect()
    }

    pub async fn git(&self, arguments: &[&str]) {
        let identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
        let output = Output::of(self.command("git").args(identity).args(arguments)).await;
        assert_eq!(output.code, Some(0), "{output:?}");
    }

    /// Starts the daemon as any client would, unless it is running.
    pub async fn daemon(&self) -> Api {
        let output = self.vantage(&["start"]).await;
        assert_eq!(output.code, Some(0), "{output:?}");
        Api::new(self.socket(), self.project.clone())
    }

    /// SIGKILL.
    pub async fn kill_daemon(&self) {
        assert!(self.kill(), "no daemon is running");
        until("the daemon to die", async || fs::File::open(self.state.join("daemon.lock")).unwrap().try_lock().is_ok())
            .await;
    }

    /// Waits until the database holds `text`, committed.
    pub async fn until_stored(&self, text: &str) {
        let query = "SELECT coalesce((SELECT group_concat(text, '' ORDER BY offset) FROM drafts), '')
                     || coalesce((SELECT group_concat(body) FROM entries), '')";
        let mut database = self.database().await;
        let stored =
            async || sqlx::query_scalar::<_, String>(query).fetch_one(&mut database).await.unwrap().contains(text);
        until("the text to be stored", stored).await;
    }

    pub async fn database(&self) -> sqlx::SqliteConnection {
        let options = sqlx::sqlite::SqliteConnectOptions::new().filename(self.state.join("vantage.db"));
        sqlx::ConnectOptions::connect(&options).await.unwrap()
    }

    /// All that the daemon has written to disk, logs included.
    pub fn written(&self) -> String {
        let files = fs::read_dir(&self.state).unwrap().map(|entry| entry.unwrap().path());
        let files = files.filter(|path| path.is_file() && !path.ends_with("config.toml"));
        files.map(|path| String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned()).collect()
    }

    /// Kills each process whose `VANTAGE_HOME` is in this sandbox, and returns how many there were. Needs Linux's /proc.
    fn kill_own_processes(&self) -> usize {
        let marker = format!("VANTAGE_HOME={}/", self.state.parent().unwrap().display());
        let own = fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(|entry| {
            let pid = rustix::process::Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
            let environment = fs::read(entry.path().join("environ")).ok()?;
            environment.split(|byte| *byte == 0).any(|variable| variable.starts_with(marker.as_bytes())).then_some(pid)
        });
        own.filter(|pid| rustix::process::kill_process(*pid, rustix::process::Signal::KILL).is_ok()).count()
    }

    /// Kills the process that holds this sandbox's lock, if one does.
    pub fn kill(&self) -> bool {
        let lock = self.state.join("daemon.lock");
        let held = fs::File::open(&lock).is_ok_and(|file| file.try_lock().is_err());
        let pid =
            fs::read_to_string(lock).ok().and_then(|pid| rustix::process::Pid::from_raw(pid.trim().parse().ok()?));
        pid.filter(|_| held)
            .is_some_and(|pid| rustix::process::kill_process(pid, rustix::process::Signal::KILL).is_ok())
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        // A daemon that a client is starting just now would be missed.
        let _starting = fs::File::open(self.state.join("start.lock")).inspect(|lock| drop(lock.lock()));
        self.kill();
        // A client that outlived its test would start a new daemon.
        while self.kill_own_processes() > 0 {}
    }
}

impl Output {
    pub async fn of(command: &mut Command) -> Self {
        Self::wait(command.spawn().unwrap()).await
    }

    pub async fn piping(input: &[u8], command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
        // A program that refuses its input may not read all of it.
        let _ = child.stdin.take().unwrap().write_all(input).await;
        Self::wait(child).await
    }

    pub async fn wait(child: tokio::process::Child) -> Self {
        let output = within("a program to exit", child.wait_with_output()).await.unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}
