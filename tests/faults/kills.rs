//! SIGKILL at random moments, while conversations stream, queue prompts, edit files and run commands.

use std::fs;
use std::time::Duration;

use futures::future::join_all;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::assert_intact;
use super::process::working_in;
use crate::daemon::remote::serve;
use crate::support::provider::{Request, Turn};
use crate::support::{Api, BINARY, Sandbox, assert_has, until};

const CONVERSATIONS: usize = 4;
/// Fresh conversations follow, so that a long series takes time in proportion.
const KILLS_PER_CONVERSATION: usize = 5;
const END: &str = "<end>\n";

struct Conversation {
    id: String,
    /// Which its model edits. The first conversation has none: its model runs a command that never ends.
    file: Option<String>,
    sent: usize,
    acknowledged: Vec<String>,
}

/// `VANTAGE_TEST_KILLS` and `VANTAGE_TEST_SEED` set the series.
#[tokio::test]
async fn nothing_acknowledged_is_lost_and_every_conversation_goes_on() {
    let number = |name, usual: usize| std::env::var(name).map_or(usual, |given| given.parse().unwrap());
    let (kills, seed) = (number("VANTAGE_TEST_KILLS", 5), number("VANTAGE_TEST_SEED", 1) as u8);
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
    let mut moment = |latest_ms: u64| sleep(Duration::from_micros(random.next_u64() % (latest_ms * 1000)));
    let sandbox = Sandbox::new().await;
    sandbox.configure_more("context_window = 1000000\n[permission.allow.bash.arguments]\ncommand = ['^sleep 600$']");
    sandbox.provider.improvise(|request| Some(answer(request)));
    let daemon = || {
        let mut command = sandbox.command(BINARY);
        command.arg("serve").current_dir("/");
        command
    };
    let connect = async || (serve(&mut daemon()).await.0, Api::new(sandbox.socket(), sandbox.project.clone()));

    let (mut process, mut api) = connect().await;
    let (mut conversations, mut prompts, mut edits, mut children) = (Vec::new(), 0, 0, 0);
    for kill in 0..kills {
        if kill % KILLS_PER_CONVERSATION == 0 {
            conversations = join_all((0..CONVERSATIONS).map(|number| Conversation::new(&sandbox, &api, number))).await;
        }
        let before: usize = conversations.iter().map(|it| it.acknowledged.len()).sum();
        let load = join_all(conversations.iter_mut().map(|conversation| conversation.talk(&api)));
        let killing = async {
            // At least once, there is a child to be left behind.
            until("a command", async || kill > 0 || working_in(&sandbox.project) > 0).await;
            moment(400).await;
            children += working_in(&sandbox.project);
            process.kill().await.unwrap();
        };
        tokio::join!(load, killing);
        until("every child to end", async || working_in(&sandbox.project) == 0).await;

        // Its successor may die too, while it tidies up.
        if kill % 2 == 1 {
            let mut successor = daemon().spawn().unwrap();
            moment(60).await;
            successor.kill().await.unwrap();
        }
        (process, api) = connect().await;
        assert_intact(sandbox.database().await).await;
        let edited: usize = join_all(conversations.iter().map(|it| it.check(&sandbox, &api))).await.iter().sum();
        prompts += conversations.iter().map(|it| it.acknowledged.len()).sum::<usize>() - before;
        edits += if kill + 1 == kills || (kill + 1) % KILLS_PER_CONVERSATION == 0 { edited } else { 0 };
    }
    let names = fs::read_dir(&sandbox.project).unwrap().map(|entry| entry.unwrap().file_name());
    let strays = names.filter(|name| name.to_string_lossy().starts_with(".vantage-")).count();
    println!("{kills} kills under load and {} at start-up, seed {seed}", kills / 2);
    println!("{prompts} prompts acknowledged, {edits} edits, {children} children ended, {strays} temporary files left");
}

impl Conversation {
    async fn new(sandbox: &Sandbox, api: &Api, number: usize) -> Self {
        let id = api.session_with(json!({ "workspace": sandbox.project, "approval": "edits" })).await;
        let file = (number > 0).then(|| format!("{id}.txt"));
        file.iter().for_each(|file| drop(sandbox.write(file, padding() + END)));
        Self { id, file, sent: 0, acknowledged: Vec::new() }
    }

    /// Until the daemon is gone. Of each two prompts, the second is queued behind the first.
    async fn talk(&mut self, api: &Api) -> Option<()> {
        loop {
            self.sent += 1;
            let prompt = match &self.file {
                Some(file) => format!("Edit {file} {}.", self.sent),
                None => format!("Wait {}.", self.sent),
            };
            let accept = if self.sent.is_multiple_of(2) { "text/event-stream" } else { "application/json" };
            let request = api.request(Method::POST, &format!("/v1/sessions/{}/runs", self.id)).header("accept", accept);
            let response = request.json(&json!({ "prompt": prompt })).send().await.ok()?;
            assert!(response.status().is_success(), "{response:?}");
            self.acknowledged.push(prompt);
            response.bytes().await.ok()?;
        }
    }

    /// Gives the number of edits in its file.
    async fn check(&self, sandbox: &Sandbox, api: &Api) -> usize {
        // The provider refuses a history in which a call lacks its result.
        let outcome = api.ask(&self.id, "Go on").await;
        assert_eq!((&*outcome.status, &*outcome.text), ("completed", "Going on."), "{:?}", outcome.error);

        let entries = api.entries(&self.id).await;
        let of_kind = |kind: &'static str| entries.iter().filter(move |entry| entry["kind"] == kind);
        let stored: Vec<_> = of_kind("user").map(|entry| last_text(&entry["content"])).collect();
        let kept: Vec<_> =
            stored.into_iter().filter(|prompt| self.acknowledged.iter().any(|it| it == prompt)).collect();
        assert_eq!(kept, self.acknowledged);

        let Some(file) = &self.file else { return 0 };
        let text = fs::read_to_string(sandbox.project.join(file)).unwrap();
        let added = text.strip_prefix(&padding()).and_then(|rest| rest.strip_suffix(END)).expect("a whole file");
        assert!(added.lines().all(|line| line.starts_with("Edit ") && line.ends_with('.')), "{added}");
        for result in of_kind("tool").filter(|result| result["status"] != "cancelled") {
            assert_eq!(result["status"], "ok", "{result}");
            let asked = of_kind("user").find(|entry| entry["run"] == result["run"]).unwrap();
            assert_has(added, last_text(&asked["content"]));
        }
        added.lines().count()
    }
}

fn answer(request: &Request) -> Turn {
    let last = request.body["messages"].as_array().unwrap().last().unwrap();
    let prompt = last_text(&last["content"]).lines().last().unwrap_or_default();
    match prompt.split(' ').collect::<Vec<_>>()[..] {
        _ if last["role"] == "tool" => Turn::deltas((0..50).map(|number| format!("{number} "))),
        ["Edit", file, _] => Turn::text("Editing.")
            .and_call("edit", json!({ "path": file, "old_text": END, "new_text": format!("{prompt}\n{END}") })),
        ["Wait", _] => Turn::call("bash", json!({ "command": "sleep 600" })),
        _ => Turn::text("Going on."),
    }
}

fn last_text(content: &Value) -> &str {
    content.as_array().map_or(content, |blocks| &blocks.last().unwrap()["text"]).as_str().unwrap()
}

/// So that the file takes many pages.
fn padding() -> String {
    (0..300).map(|number| format!("{number:>99}\n")).collect()
}
