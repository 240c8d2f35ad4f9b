//! Performs operations in a real git repository, through the real daemon.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::net::UnixStream;
use tokio::process::Child;

use super::editor::{Editor, Response};
use super::operations::{Choice, Detour, Operation, Way};
use super::runs::{Action, Run};
use super::view::{File, Files, Hunk, View};
use crate::support::provider::Turn;
use crate::support::{Output, Sandbox, until};

const SETTINGS: &str = "context_window = 1000000
    [permission.allow.rename_file.arguments]
    [permission.allow.remove_file.arguments]
    [permission.allow.bash.arguments]
    command = ['^sh ']";
const GIT_SETTINGS: &str = "[user]\nname = Test\nemail = test@example.com\n[maintenance]\nauto = false\n";

/// One daemon and one editor. Each sequence gets a new repository and two new conversations.
pub struct Project {
    sandbox: Sandbox,
    daemon: Child,
    editor: Editor,
    root: PathBuf,
    sessions: Vec<String>,
    pub sequence_count: usize,
    /// How long the last request of each kind took: a run, and any other. A kill comes at some share of this time.
    durations: [Duration; 2],
}

#[derive(Debug, PartialEq)]
pub enum Outcome {
    Done,
    /// The daemon has answered 409, with this explanation.
    Refused(String),
    /// A kill has interrupted the operation, and the restarted daemon does not show it as done.
    NotBegun,
    /// A kill has interrupted the operation. A run may be done in part. A reject may be done or not begun.
    Interrupted,
    /// Git or the file system has refused the user's command, as it does on a conflict.
    Impossible,
    Failed(String),
}

impl Project {
    pub async fn new() -> Self {
        let sandbox = Sandbox::new().await;
        sandbox.configure_more(SETTINGS);
        fs::write(sandbox.home.join(".gitconfig"), GIT_SETTINGS).unwrap();
        let daemon = start_daemon(&sandbox).await;
        let editor = Editor::connect(&sandbox.socket()).await;
        let root = sandbox.project.clone();
        let durations = [Duration::from_millis(10); 2];
        Self { sandbox, daemon, editor, root, sessions: Vec::new(), sequence_count: 0, durations }
    }

    pub async fn begin_sequence(&mut self, files: &Files) {
        self.sequence_count += 1;
        self.root = self.sandbox.project.with_file_name(format!("project{}", self.sequence_count));
        fs::create_dir(&self.root).unwrap();
        files.iter().for_each(|(name, file)| fs::write(self.root.join(name), &file.content).unwrap());
        assert_eq!(
            self.shell("git init -q -b main --template=; git add -A; git commit -qm First").await,
            Outcome::Done
        );
        self.editor.close_buffers();
        self.sessions.clear();
        for _ in 0..2 {
            let session = json!({ "workspace": self.root, "approval": "edits" });
            let response = self.editor.request("POST", "/v1/sessions", session).await;
            self.sessions.push(response.body["id"].as_str().unwrap_or_else(|| panic!("{}", response.body)).into());
        }
    }

    pub async fn view(&mut self) -> View {
        self.editor.reload();
        let mut view = View::default();
        let list =
            self.editor.request("GET", &format!("/v1/changes?workspace={}", self.root.display()), Value::Null).await;
        for item in list.body["items"].as_array().unwrap_or_else(|| panic!("{}", list.body)) {
            let hunks: Vec<_> = item["hunks"].as_array().unwrap().iter().map(Hunk::from_json).collect();
            if !hunks.is_empty() {
                view.hunks.insert(name_of(Path::new(item["path"].as_str().unwrap())), hunks);
            }
        }
        for path in files_in(&self.root) {
            let is_executable = path.metadata().unwrap().permissions().mode() & 0o100 != 0;
            view.files.insert(name_of(&path), File { content: fs::read_to_string(&path).unwrap(), is_executable });
        }
        for (path, text) in self.editor.unsaved() {
            view.files.entry(name_of(path)).or_default().content.clone_from(text);
            view.unsaved.insert(name_of(path));
        }
        let git = self.root.join(".git");
        let single_files = ["index", "HEAD", "packed-refs", "refs/stash", "logs/refs/stash"].map(|name| git.join(name));
        let git_files = single_files.into_iter().chain(files_in(&git.join("refs/heads")));
        view.git = git_files.map(|path| fs::read(path).unwrap_or_default()).collect();
        view
    }

    /// With `kill_at`, the daemon is killed after that share of the time that the operation is likely to take.
    pub async fn perform(&mut self, operation: &Operation, view: &View, kill_at: Option<f64>) -> Outcome {
        match operation {
            Operation::Run(run) => return self.run(run, kill_at).await,
            Operation::Edit(edit) => {
                let path = self.root.join(&edit.name);
                let typed = edit.splice.apply(view.text(&edit.name));
                let formatted = edit.apply(view.text(&edit.name));
                if edit.way == Way::Outside {
                    fs::write(path, formatted).unwrap();
                    return Outcome::Done;
                }
                self.editor.type_text(&path, typed.clone()).await;
                if edit.way == Way::TypedAndSaved {
                    self.editor.save(&path, &typed, Some(formatted)).await;
                }
            }
            Operation::Save { name, style } => {
                let text = view.text(name);
                self.editor.save(&self.root.join(name), text, style.map(|style| style.format(text))).await;
            }
            Operation::FormatOutside { name, style } => {
                fs::write(self.root.join(name), style.format(view.text(name))).unwrap();
            }
            Operation::Leave(detour) => return self.shell(&self.leave_script(detour)).await,
            Operation::Return(detour) => return self.shell(&return_script(detour)).await,
            Operation::StashAndPop => return self.shell(": > mark; git stash -qu; git stash pop -q; rm mark").await,
            Operation::Restore(name) => return self.shell(&format!("git restore {name}")).await,
            Operation::Commit => return self.shell("git add -A; git commit -q --allow-empty -m User").await,
            Operation::Accept(choice) => return self.resolve("accept", choice, kill_at).await,
            Operation::Reject(choice) => return self.resolve("reject", choice, kill_at).await,
            Operation::Unreject(name) => {
                return self.resolve("unreject", &Choice { name: name.clone(), hunk: None }, kill_at).await;
            }
            Operation::Undo(conversation) => {
                return self.move_head(*conversation, "undo", json!({ "author_unknown": true }), kill_at).await;
            }
            Operation::Redo(conversation) => return self.move_head(*conversation, "redo", json!({}), kill_at).await,
            Operation::Kill => self.restart().await,
        }
        Outcome::Done
    }

    async fn run(&mut self, run: &Run, kill_at: Option<f64>) -> Outcome {
        let mut turn = Turn::text("");
        for (index, call) in run.calls.iter().enumerate() {
            turn = match &call.action {
                Action::Tool(tool, arguments) => turn.and_call(tool, arguments.clone()),
                Action::Script(script) => {
                    let path = self.sandbox.home.join(format!("script{index}"));
                    fs::write(&path, format!("set -e\n{script}")).unwrap();
                    turn.and_call("bash", json!({ "command": format!("sh {}", path.display()) }))
                }
            };
        }
        // A script of turns would keep the turns of a run that a kill has interrupted.
        let mut turn = Some(turn);
        self.sandbox.provider.improvise(move |request| {
            let is_for_title = request.body["tools"].is_null();
            turn.take_if(|_| !is_for_title).or_else(|| Some(Turn::text("Done.")))
        });
        match self.move_head(run.conversation, "runs", json!({ "prompt": "Change it" }), kill_at).await {
            Outcome::Done if kill_at.is_some() => Outcome::Interrupted,
            outcome => outcome,
        }
    }

    /// Sends a request that moves the conversation's head. After a kill, the head shows whether the request was served.
    async fn move_head(&mut self, conversation: usize, route: &str, body: Value, kill_at: Option<f64>) -> Outcome {
        let session = format!("/v1/sessions/{}", self.sessions[conversation]);
        if kill_at.is_none() {
            return self.post(&format!("{session}/{route}"), body, None).await;
        }
        let entries = format!("{session}/entries?limit=1000");
        let before = self.editor.request("GET", &entries, Value::Null).await.body;
        let outcome = self.post(&format!("{session}/{route}"), body, kill_at).await;
        let has_moved = self.editor.request("GET", &entries, Value::Null).await.body["items"] != before["items"];
        match outcome {
            Outcome::Interrupted if has_moved => Outcome::Done,
            Outcome::Interrupted => Outcome::NotBegun,
            outcome if has_moved == (outcome == Outcome::Done) => outcome,
            outcome => Outcome::Failed(format!("the conversation does not agree with the answer {outcome:?}")),
        }
    }

    async fn resolve(&mut self, action: &str, choice: &Choice, kill_at: Option<f64>) -> Outcome {
        let hunks = choice.hunk.as_ref().map(|id| [id]);
        let body = json!({ "path": self.root.join(&choice.name), "action": action, "hunks": hunks });
        self.post("/v1/changes", body, kill_at).await
    }

    async fn post(&mut self, path: &str, body: Value, kill_at: Option<f64>) -> Outcome {
        let duration = &mut self.durations[usize::from(path.ends_with("/runs"))];
        let began = Instant::now();
        let request = self.editor.request("POST", path, body);
        let Some(share) = kill_at else {
            let response = request.await;
            *duration = began.elapsed();
            return outcome_of(&response);
        };
        let response = tokio::time::timeout(duration.mul_f64(share), request).await;
        self.restart().await;
        response.map_or(Outcome::Interrupted, |response| outcome_of(&response))
    }

    async fn restart(&mut self) {
        self.daemon.kill().await.unwrap();
        // A child that the daemon has just forked holds the socket until it starts its program.
        until("the socket to close", async || UnixStream::connect(self.sandbox.socket()).await.is_err()).await;
        let is_in_root =
            |process: fs::DirEntry| fs::read_link(process.path().join("cwd")).is_ok_and(|it| it == self.root);
        until("the commands to end", async || !fs::read_dir("/proc").unwrap().flatten().any(is_in_root)).await;
        self.daemon = start_daemon(&self.sandbox).await;
        self.editor.reconnect(&self.sandbox.socket()).await;
    }

    /// The mark makes sure that there is something to stash.
    fn leave_script(&self, detour: &Detour) -> String {
        match detour {
            Detour::Stash => ": > mark; git stash -qu".into(),
            Detour::Branch(files) => {
                let mut commit = "commit refs/heads/other\ncommitter T <t@example.com> 0 +0000\ndata 0\n".to_owned();
                for (name, File { content, .. }) in files {
                    commit += &format!("M 644 inline {name}\ndata {}\n{content}\n", content.len());
                }
                fs::write(self.sandbox.home.join("commit"), commit).unwrap();
                "git fast-import --quiet --force < ~/commit; : > mark; git stash -qu; git checkout -q other".into()
            }
            Detour::Rename { from, to } => format!("mv {from} {to}"),
        }
    }

    async fn shell(&self, script: &str) -> Outcome {
        let output = Output::of(self.sandbox.command("sh").args(["-ec", script]).current_dir(&self.root)).await;
        if output.code == Some(0) { Outcome::Done } else { Outcome::Impossible }
    }
}

fn return_script(detour: &Detour) -> String {
    match detour {
        Detour::Stash => "git stash pop -q; rm mark".into(),
        Detour::Branch(_) => "git checkout -q main; git stash pop -q; rm mark".into(),
        Detour::Rename { from, to } => format!("test ! -e {from}; mv {to} {from}"),
    }
}

async fn start_daemon(sandbox: &Sandbox) -> Child {
    let mut command = sandbox.command(&sandbox.binary);
    command.arg("serve").current_dir("/").env_remove("VANTAGE_LOG");
    let daemon = command.stdout(std::process::Stdio::null()).stderr(std::process::Stdio::null()).spawn().unwrap();
    until("the daemon to listen", async || UnixStream::connect(sandbox.socket()).await.is_ok()).await;
    daemon
}

fn outcome_of(response: &Response) -> Outcome {
    let has_failed = |event: &&Value| {
        (event["entry"]["kind"] == "tool" && event["entry"]["status"] != "ok")
            || (event["type"] == "run.finished" && event["status"] != "completed")
    };
    match (response.status, response.events.iter().find(has_failed)) {
        (200, None) => Outcome::Done,
        (200, Some(event)) => Outcome::Failed(event.to_string()),
        (409, _) => Outcome::Refused(response.body["detail"].as_str().unwrap().into()),
        _ => Outcome::Failed(response.body.to_string()),
    }
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().flatten().filter(|entry| entry.file_type().unwrap().is_file());
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap().to_str().unwrap().into()
}
