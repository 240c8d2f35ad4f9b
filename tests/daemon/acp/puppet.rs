//! An agent that the test plays itself. Its process only relays between its standard streams and a socket.

use std::collections::HashMap;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use crate::support::{Api, Events, Outcome, Sandbox, within};

pub struct Stage {
    pub sandbox: Sandbox,
    pub api: Api,
    pub session: String,
    pub listener: TcpListener,
}

pub struct Puppet {
    stream: BufReader<TcpStream>,
    requests: u64,
    /// Those that came while another message was awaited.
    answers: HashMap<u64, Value>,
    unread: Vec<Value>,
    prompt: Value,
    /// The parameters with which its session was opened.
    pub opened: Value,
}

impl Stage {
    pub async fn new() -> Self {
        Self::with("").await
    }

    /// `toml` starts inside `[acp.puppet]`, which is the model.
    pub async fn with(toml: &str) -> Self {
        let (sandbox, listener) = (Sandbox::new().await, TcpListener::bind("127.0.0.1:0").await.unwrap());
        let (port, url) = (listener.local_addr().unwrap().port(), sandbox.provider.url());
        let relay = format!(
            r#"echo "key: $GIVEN_KEY, other: $OPENAI_API_KEY" >&2; exec 3<>/dev/tcp/127.0.0.1/{port}; cat <&0 >&3 2>&3 & cat <&3; exit 7"#
        );
        sandbox.configure(&format!(
            "model = 'acp/puppet'\n[providers.local]\napi = 'openai-chat'\nbase_url = '{url}/v1'\napi_key_env = 'GIVEN_KEY'\n\
             [acp.puppet]\ncommand = 'bash'\nargs = ['-c', '{relay}']\n{toml}"
        ));
        let api = sandbox.daemon().await;
        Self { session: api.session().await, sandbox, api, listener }
    }

    pub async fn run(&self, prompt: &str) -> Events {
        self.api.run(&self.session, json!({ "prompt": prompt })).await
    }

    /// The next process that is started, before it has said a word.
    pub async fn process(&self) -> Puppet {
        let stream = within("an agent to be started", self.listener.accept()).await.unwrap().0;
        stream.set_nodelay(true).unwrap();
        let (answers, unread) = Default::default();
        Puppet {
            stream: BufReader::new(stream),
            requests: 0,
            answers,
            unread,
            prompt: Value::Null,
            opened: Value::Null,
        }
    }

    pub async fn initialized(&self, hello: Value) -> Puppet {
        let (mut puppet, mut all) = (self.process().await, json!({ "protocolVersion": 1 }));
        all.as_object_mut().unwrap().extend(hello.as_object().unwrap().clone());
        puppet.serve("initialize", all).await;
        puppet
    }

    /// The next one, with a new session.
    pub async fn agent(&self) -> Puppet {
        let mut puppet = self.initialized(json!({})).await;
        puppet.opened = puppet.serve("session/new", json!({ "sessionId": "s" })).await;
        puppet
    }

    /// A first prompt that the agent has received.
    pub async fn begin(&self, prompt: &str) -> (Events, Puppet) {
        let (run, mut puppet) = (self.run(prompt).await, self.agent().await);
        puppet.prompted().await;
        (run, puppet)
    }

    /// Answers the run's next approval, and gives it.
    pub async fn answer(&self, run: &mut Events, answer: Value) -> Value {
        let approval = run.until("approval.requested").await;
        let reply = self.api.post(&format!("/v1/approvals/{}", approval["id"].as_str().unwrap()), answer).await;
        assert!(reply.status < 300, "{reply:?}");
        approval
    }

    pub async fn post(&self, route: &str) -> Value {
        let reply = self.api.post(&format!("/v1/sessions/{}/{route}", self.session), json!({})).await;
        assert!(reply.status < 300, "{reply:?}");
        reply.json
    }

    pub fn path(&self, name: &str) -> String {
        self.sandbox.project.join(name).to_str().unwrap().into()
    }

    pub fn read(&self, name: &str) -> Option<String> {
        std::fs::read_to_string(self.path(name)).ok()
    }
}

impl Puppet {
    pub async fn write(&mut self, line: &str) {
        self.stream.write_all(format!("{line}\n").as_bytes()).await.unwrap();
    }

    pub async fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.write(&message.to_string()).await;
    }

    /// False once its process has ended.
    async fn receive(&mut self) -> bool {
        let mut line = String::new();
        if within("a message from Vantage", self.stream.read_line(&mut line)).await.unwrap_or(0) == 0 {
            return false;
        }
        let message: Value = serde_json::from_str(&line).unwrap();
        match message["id"].as_u64().filter(|_| message["method"].is_null()) {
            Some(id) => drop(self.answers.insert(id, message)),
            None => self.unread.push(message),
        }
        true
    }

    pub async fn until_ended(mut self) {
        while self.receive().await {}
    }

    pub async fn expect(&mut self, method: &str) -> Value {
        while self.unread.is_empty() {
            assert!(self.receive().await, "the process ended before {method}");
        }
        let message = self.unread.remove(0);
        assert_eq!(message["method"], method, "{message}");
        message
    }

    /// Answers the next request, and gives its parameters.
    pub async fn serve(&mut self, method: &str, result: Value) -> Value {
        let request = self.expect(method).await;
        self.send(json!({ "id": request["id"], "result": result })).await;
        request["params"].clone()
    }

    /// The text of the next prompt.
    pub async fn prompted(&mut self) -> String {
        self.prompt = self.expect("session/prompt").await;
        self.prompt["params"]["prompt"].as_array().unwrap().iter().filter_map(|block| block["text"].as_str()).collect()
    }

    pub async fn stop(&mut self, reason: &str) {
        self.send(json!({ "id": self.prompt["id"], "result": { "stopReason": reason } })).await;
    }

    /// Says `text`, ends its turn, and sees the run complete.
    pub async fn finish(&mut self, text: &str, run: Events) -> Outcome {
        self.say(text).await;
        self.stop("end_turn").await;
        let outcome = run.finish().await;
        assert_eq!(outcome.status, "completed", "{}", outcome.error);
        outcome
    }

    pub async fn update(&mut self, kind: &str, mut update: Value) {
        update["sessionUpdate"] = kind.into();
        self.send(json!({ "method": "session/update", "params": { "sessionId": "s", "update": update } })).await;
    }

    pub async fn say(&mut self, text: &str) {
        self.update("agent_message_chunk", json!({ "content": { "type": "text", "text": text } })).await;
    }

    pub async fn complete(&mut self, call: &str) {
        self.update("tool_call_update", json!({ "toolCallId": call, "status": "completed" })).await;
    }

    /// Gives its id.
    pub async fn request(&mut self, method: &str, mut params: Value) -> u64 {
        self.requests += 1;
        params["sessionId"] = "s".into();
        self.send(json!({ "id": self.requests, "method": method, "params": params })).await;
        self.requests
    }

    pub async fn answer_to(&mut self, id: u64) -> Value {
        while !self.answers.contains_key(&id) {
            assert!(self.receive().await, "the process ended before request {id} was answered");
        }
        self.answers[&id].clone()
    }

    pub async fn call(&mut self, method: &str, params: Value) -> Value {
        let id = self.request(method, params).await;
        self.answer_to(id).await
    }

    pub async fn ask(&mut self, call: Value) -> u64 {
        let options =
            ["allow_always", "allow_once", "reject_once"].map(|it| json!({ "optionId": it, "name": it, "kind": it }));
        self.request("session/request_permission", json!({ "toolCall": call, "options": options })).await
    }

    /// The kind of the option that was selected, or `cancelled`.
    pub async fn verdict(&mut self, id: u64) -> String {
        let outcome = &self.answer_to(id).await["result"]["outcome"];
        outcome["optionId"].as_str().or(outcome["outcome"].as_str()).unwrap().into()
    }
}

pub fn edit(id: &str, path: &str, old: Option<&str>, new: &str) -> Value {
    let diff = json!({ "type": "diff", "path": path, "oldText": old, "newText": new });
    json!({ "toolCallId": id, "title": "Edit", "kind": "edit", "content": [diff] })
}

pub fn execute(id: &str, command: &str) -> Value {
    json!({ "toolCallId": id, "title": "Shell", "kind": "execute", "rawInput": { "command": command } })
}

pub fn allow() -> Value {
    json!({ "decision": "allow" })
}
