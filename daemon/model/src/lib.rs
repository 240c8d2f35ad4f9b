//! Providers, credentials, the catalogue and prices.
//!
//! A name becomes a [`Model`] in `resolve`: a row of `providers` and the settings give an `endpoint`, `credentials`
//! find its key, and the `catalog` collects the model's `facts`. `model` retries, `wire`
//! makes one attempt, and `failure` explains what went wrong.

mod catalog;
mod clients;
mod credentials;
mod discover;
mod embed;
mod endpoint;
mod facts;
mod failure;
mod listing;
mod model;
mod network;
mod options;
mod price;
mod providers;
mod quirks;
mod resolve;
mod wire;

use std::path::PathBuf;
use std::sync::Arc;

pub use discover::Discovered;
pub use embed::Embedder;
pub use model::{Model, Request, ToolSpec, Update};
pub use network::Network;
pub use providers::key_variables;
pub use resolve::split_name;
use vantage_config::Paths;

/// Connections, logins and what has been learned about servers. A daemon has one.
pub struct Models {
    config_file: PathBuf,
    catalog: Arc<catalog::Catalog>,
    clients: Arc<clients::Clients>,
    keyring: credentials::Keyring,
    quirks: quirks::QuirkStore,
}

impl Models {
    pub fn new(paths: &Paths) -> Self {
        Self {
            config_file: paths.config_file(),
            catalog: catalog::Catalog::open(paths.data.join("models.json")),
            clients: Arc::default(),
            keyring: credentials::Keyring::new(paths.data.join("credentials.json")),
            quirks: quirks::QuirkStore::open(paths.data.join("refused-parameters.json")),
        }
    }
}
