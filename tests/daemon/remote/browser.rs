//! A headless Chromium that can reach nothing but loopback, driven over the DevTools protocol.

use base64::prelude::{BASE64_STANDARD, Engine};
use futures::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio::process::Child;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::{WebSocketStream, client_async};

use crate::support::{Sandbox, until, within};

pub struct Browser {
    socket: WebSocketStream<TcpStream>,
    /// The id of the one tab's session.
    tab: Option<String>,
    /// All the events that the browser has reported.
    pub events: Vec<Value>,
    _process: Child,
}

impl Browser {
    pub async fn open(sandbox: &Sandbox, url: &str) -> Self {
        let profile = sandbox.home.join("profile");
        let mut command = sandbox.command(std::env::var("CHROMIUM").unwrap_or("chromium".into()));
        // Chromium's own sandbox does not start in a container, or as root.
        command.args(["--headless", "--no-sandbox", "--no-proxy-server", "--disable-background-networking"]);
        command.args(["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--window-size=1400,1000"]);
        command.arg("--remote-debugging-port=0").arg(format!("--user-data-dir={}", profile.display()));
        let process = command.stderr(std::process::Stdio::null()).spawn().expect("chromium is not on PATH");
        let announced = || std::fs::read_to_string(profile.join("DevToolsActivePort")).unwrap_or_default();
        until("the browser", async || announced().contains('\n')).await;
        let announced = announced();
        let (port, path) = announced.split_once('\n').unwrap();
        let stream = TcpStream::connect(format!("127.0.0.1:{port}")).await.unwrap();
        let socket = client_async(format!("ws://127.0.0.1:{port}{path}"), stream).await.unwrap().0;

        let mut browser = Self { socket, tab: None, events: Vec::new(), _process: process };
        let target = browser.call("Target.createTarget", json!({ "url": "about:blank" })).await["targetId"].take();
        let attached = browser.call("Target.attachToTarget", json!({ "targetId": target, "flatten": true })).await;
        browser.tab = attached["sessionId"].as_str().map(Into::into);
        for domain in ["Log", "Network", "Runtime"] {
            browser.call(&format!("{domain}.enable"), json!({})).await;
        }
        browser.call("Page.navigate", json!({ "url": url })).await;
        browser
    }

    pub async fn eval(&mut self, code: &str) -> Value {
        let mut outcome = self.call("Runtime.evaluate", json!({ "expression": code, "returnByValue": true })).await;
        assert!(outcome["exceptionDetails"].is_null(), "{code}: {outcome:#}");
        outcome["result"]["value"].take()
    }

    /// Waits until the element's visible text contains `text`, and returns that visible text.
    pub async fn until_shown(&mut self, selector: &str, text: &str) -> String {
        let (code, mut shown) = (format!("document.querySelector({selector:?})?.innerText ?? ''"), String::new());
        until(&format!("{text:?} in {selector}"), async || {
            shown = self.eval(&code).await.as_str().unwrap().into();
            shown.contains(text)
        })
        .await;
        shown
    }

    pub async fn click(&mut self, selector: &str) {
        self.until_present(selector).await;
        self.eval(&format!("document.querySelector({selector:?}).click()")).await;
    }

    /// Replaces the field's text, and leaves the field.
    pub async fn enter(&mut self, selector: &str, text: &str) {
        self.until_present(selector).await;
        self.eval(&format!("document.querySelector({selector:?}).focus(); document.execCommand('selectAll')")).await;
        self.call("Input.insertText", json!({ "text": text })).await;
        self.eval("document.activeElement.blur()").await;
    }

    /// Returns a PNG of the page.
    pub async fn screenshot(&mut self) -> Vec<u8> {
        BASE64_STANDARD.decode(self.call("Page.captureScreenshot", json!({})).await["data"].as_str().unwrap()).unwrap()
    }

    async fn until_present(&mut self, selector: &str) {
        let code = format!("document.querySelector({selector:?}) !== null");
        until(selector, async || self.eval(&code).await == true).await;
    }

    async fn call(&mut self, method: &str, params: Value) -> Value {
        let mut request = json!({ "id": 1, "method": method, "params": params });
        if let Some(tab) = &self.tab {
            request["sessionId"] = json!(tab);
        }
        self.socket.send(Message::text(request.to_string())).await.unwrap();
        loop {
            let message = within(method, self.socket.next()).await.unwrap().unwrap();
            let mut message: Value = serde_json::from_str(message.to_text().unwrap()).unwrap();
            if message["id"] == 1 {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }
}
