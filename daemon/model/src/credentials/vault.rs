//! The logins that Vantage made itself, in a file that only its owner can read.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::PathBuf;

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use serde::{Deserialize, Serialize};
use vantage_protocol::{ErrorCode, Problem};

use super::{chatgpt, copilot};
use vantage_config::private_file;

/// A stored or borrowed login. It has no `Debug`, so that a key cannot reach a log.
#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub(super) enum Login {
    Key {
        key: String,
    },
    Copilot(copilot::Account),
    ChatGpt(chatgpt::Tokens),
    #[serde(skip)]
    Command {
        line: String,
    },
}

type Logins = BTreeMap<String, Login>;

pub(super) struct Vault {
    file: PathBuf,
    /// `None` until the file has been read. Only this daemon writes it.
    logins: Mutex<Option<Logins>>,
}

impl Vault {
    pub fn new(file: PathBuf) -> Self {
        Self { file, logins: Mutex::default() }
    }

    pub fn get(&self, provider: &str) -> Result<Option<Login>, Problem> {
        Ok(self.logins()?.get(provider).cloned())
    }

    /// Stores or removes a login, and returns whether there was one before.
    pub fn set(&self, provider: &str, login: Option<Login>) -> Result<bool, Problem> {
        let mut logins = self.logins()?;
        let earlier = match login {
            Some(login) => logins.insert(provider.into(), login),
            None => logins.remove(provider),
        };
        let text =
            serde_json::to_vec_pretty(&*logins).map_err(|error| ErrorCode::Internal.because(error.to_string()))?;
        private_file::save(&self.file, &text)?;
        Ok(earlier.is_some())
    }

    fn logins(&self) -> Result<MappedMutexGuard<'_, Logins>, Problem> {
        let mut logins = self.logins.lock();
        if logins.is_none() {
            *logins = Some(self.read()?);
        }
        Ok(MutexGuard::map(logins, Option::get_or_insert_default))
    }

    fn read(&self) -> Result<Logins, Problem> {
        let failed =
            |cause: String| ErrorCode::Storage.because(format!("cannot read {}: {cause}", self.file.display()));
        match std::fs::read(&self.file) {
            // The parser's own message could quote a key.
            Ok(text) => serde_json::from_slice(&text)
                .map_err(|error| failed(format!("line {} is damaged. Delete the file and log in again", error.line()))),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Logins::new()),
            Err(error) => Err(failed(error.to_string())),
        }
    }
}
