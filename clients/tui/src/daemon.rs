//! Sends requests to the daemon, and starts the daemon when a request needs it.

use std::cell::RefCell;
use std::rc::Rc;

use futures::StreamExt;
use futures::stream::LocalBoxStream;
use reqwest::{Method, RequestBuilder};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::runtime::Handle;
use tokio::sync::Mutex;
use vantage_config::Paths;
use vantage_connection::client::{self, Client};
use vantage_connection::launch;
use vantage_protocol::{ErrorCode, Problem};

pub struct Request {
    method: Method,
    path: String,
    query: Vec<(&'static str, String)>,
    body: Option<Value>,
    pub is_change: bool,
    /// Later requests wait for the response. This is set for every change.
    is_ordered: bool,
    starts_daemon: bool,
}

impl Request {
    pub fn get(path: impl Into<String>) -> Self {
        let path = path.into();
        Self {
            method: Method::GET,
            path,
            query: Vec::new(),
            body: None,
            is_change: false,
            is_ordered: false,
            starts_daemon: true,
        }
    }

    pub fn post(path: impl Into<String>, body: &impl Serialize) -> Self {
        Self { is_change: true, is_ordered: true, ..Self::lookup(path, body) }
    }

    pub fn patch(path: impl Into<String>, body: &impl Serialize) -> Self {
        Self { method: Method::PATCH, ..Self::post(path, body) }
    }

    pub fn delete(path: impl Into<String>) -> Self {
        Self { method: Method::DELETE, is_change: true, is_ordered: true, ..Self::get(path) }
    }

    /// A POST request that changes nothing, and so delays no other request.
    pub fn lookup(path: impl Into<String>, body: &impl Serialize) -> Self {
        Self { method: Method::POST, body: serde_json::to_value(body).ok(), ..Self::get(path) }
    }

    pub fn query(mut self, name: &'static str, value: impl ToString) -> Self {
        self.query.push((name, value.to_string()));
        self
    }

    pub fn before_later_requests(self) -> Self {
        Self { is_ordered: true, ..self }
    }

    /// For a request that the user did not ask for. It must not undo `vantage stop`.
    pub fn without_starting_daemon(self) -> Self {
        Self { starts_daemon: false, ..self }
    }

    fn build(&self, client: &Client) -> RequestBuilder {
        let builder = client.request(self.method.clone(), &self.path).query(&self.query);
        match &self.body {
            Some(body) => builder.json(body),
            None => builder,
        }
    }
}

#[derive(Clone)]
pub struct Daemon(Rc<Shared>);

struct Shared {
    paths: Paths,
    client: RefCell<Option<Client>>,
    /// Requests take this lock in the order in which they were made.
    order: Mutex<()>,
}

impl Daemon {
    pub fn new(paths: Paths) -> Self {
        Self(Rc::new(Shared { paths, client: RefCell::default(), order: Mutex::default() }))
    }

    pub async fn fetch<T: DeserializeOwned>(&self, request: Request) -> Result<T, Problem> {
        let turn = self.0.order.lock().await;
        let client = self.client(request.starts_daemon).await?;
        let _turn = request.is_ordered.then_some(turn);
        client::fetch(request.build(&client)).await
    }

    pub async fn events<T: DeserializeOwned + 'static>(
        &self,
        request: Request,
    ) -> Result<LocalBoxStream<'static, T>, Problem> {
        let turn = self.0.order.lock().await;
        let client = self.client(request.starts_daemon).await?;
        drop(turn);
        Ok(client::events(request.build(&client)).await?.boxed_local())
    }

    /// Drops the connection. The next daemon may have another socket.
    pub fn disconnect(&self) {
        self.0.client.take();
    }

    async fn client(&self, starts_daemon: bool) -> Result<Client, Problem> {
        let known = self.0.client.borrow().clone();
        match known {
            Some(client) if !starts_daemon || client.health().await?.is_some() => return Ok(client),
            None if !starts_daemon => return Client::new(&self.0.paths),
            _ => {}
        }
        // The launcher blocks its thread while a daemon starts, and the user may be typing.
        let paths = self.0.paths.clone();
        let runtime = Handle::current();
        let connecting = tokio::task::spawn_blocking(move || runtime.block_on(launch::connect(&paths)));
        let client = connecting.await.map_err(|error| ErrorCode::Internal.because(error.to_string()))??;
        self.0.client.replace(Some(client.clone()));
        Ok(client)
    }
}
