//! Shortens the ids of conversations for a person at a terminal. A pipe gets whole ids, which scripts can compare.

use std::collections::HashMap;
use std::io::{self, IsTerminal};

use vantage_protocol::{IdList, SessionId};

use crate::client::{Client, fetch};

#[derive(Default)]
pub struct ShortIds(HashMap<String, String>);

impl ShortIds {
    /// If the daemon cannot shorten the ids, they stay whole.
    pub async fn of(client: &Client, ids: impl Iterator<Item = &SessionId>) -> Self {
        let whole = IdList { items: ids.map(ToString::to_string).collect() };
        if whole.items.is_empty() || !io::stdout().is_terminal() {
            return Self::default();
        }
        let Ok(IdList { items }) = fetch(client.post("/v1/sessions/short-ids", &whole)).await else {
            return Self::default();
        };
        // Ids of one length keep the columns straight.
        let length = items.iter().map(String::len).max().unwrap_or(0);
        Self(whole.items.into_iter().map(|id| (id.clone(), id.chars().take(length).collect())).collect())
    }

    pub fn get<'a>(&'a self, id: &'a SessionId) -> &'a str {
        self.0.get(id.as_str()).map_or(id.as_str(), String::as_str)
    }
}
