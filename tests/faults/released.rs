//! Restores a fixture that a released version made, so that today's daemon can open it.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};
use tempfile::TempDir;

use super::assert_intact;
use crate::support::{Output, Sandbox};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures");
/// Every fixture was made in this folder.
const ORIGINAL_ROOT: &str = "/tmp/project";

pub struct Released {
    pub sandbox: Sandbox,
    pub fixture: PathBuf,
    /// The folder that takes the place of `ORIGINAL_ROOT`. Its path has the same length, so that the original path can
    /// be replaced in the database's bytes.
    pub root: TempDir,
}

impl Released {
    /// Nothing is restored yet. The sandbox's project is the empty root folder.
    pub async fn new(fixture: &str) -> Self {
        let root = tempfile::Builder::new().prefix("v").rand_bytes(6).tempdir_in("/tmp").unwrap();
        let mut sandbox = Sandbox::new().await;
        sandbox.project = root.path().into();
        Self { sandbox, fixture: Path::new(FIXTURES).join(fixture), root }
    }

    /// Returns a file of the fixture, with the new root in place of the original one.
    fn bytes(&self, name: &str) -> Vec<u8> {
        let mut bytes = fs::read(self.fixture.join(name)).unwrap();
        for at in 0..bytes.len() {
            if bytes[at..].starts_with(ORIGINAL_ROOT.as_bytes()) {
                bytes[at..at + ORIGINAL_ROOT.len()].copy_from_slice(self.root.path().as_os_str().as_encoded_bytes());
            }
        }
        bytes
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.bytes(name)).unwrap()
    }

    /// Restores the database, the credentials and the settings.
    pub fn restore_state(&self) {
        for name in ["vantage.db", "credentials.json"] {
            fs::write(self.sandbox.state.join(name), self.bytes(&format!("state/{name}"))).unwrap();
        }
        let settings = self.text("state/config.toml").replace("http://127.0.0.1:8080", &self.sandbox.provider.url());
        self.sandbox.configure(&settings);
    }

    /// Copies the contents of one of the fixture's folders into `destination`.
    pub async fn copy(&self, folder: &str, destination: &Path) {
        let source = self.fixture.join(folder).join(".");
        let output = Output::of(self.sandbox.command("cp").arg("-R").arg(source).arg(destination)).await;
        assert_eq!(output.code, Some(0), "{output:?}");
    }

    /// Commits the project's files with the original author and date. The commit then has the id that the stored
    /// tours, reviews and baselines name.
    pub async fn commit(&self) {
        let script =
            "git init -q && git add . && git -c user.name=Test -c user.email=test@example.com commit -qm First";
        let dates = ["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"].map(|name| (name, "2026-01-01T00:00:00Z"));
        let output = Output::of(self.sandbox.command("sh").envs(dates).args(["-c", script])).await;
        assert_eq!(output.code, Some(0), "{output:?}");
    }

    /// Returns the id of the oldest session whose title starts with `title`.
    pub async fn session(&self, title: &str) -> String {
        let sessions = self.sandbox.daemon().await.get("/v1/sessions").await.json["items"].take();
        let titled = sessions.as_array().unwrap().iter().filter(|it| it["title"].as_str().unwrap().starts_with(title));
        titled.map(|session| session["id"].as_str().unwrap()).min().unwrap().into()
    }

    /// Checks that each of the `count` routes in `answers.json` gives its old answer, and that the database is intact.
    pub async fn assert_same_answers(&self, count: usize) {
        let api = self.sandbox.daemon().await;
        let answers: Map<String, Value> = serde_json::from_str(&self.text("answers.json")).unwrap();
        assert_eq!(answers.len(), count);
        let mut all_differences = Vec::new();
        for (route, then) in &answers {
            all_differences.extend(differences(&api.get(route).await.json, then, route));
        }
        assert!(all_differences.is_empty(), "{}", all_differences.join("\n"));
        assert_intact(self.sandbox.database().await).await;
    }
}

/// Describes each value of `then` that `now` has lost or changed. Any object may gain fields.
pub fn differences(now: &Value, then: &Value, place: &str) -> Vec<String> {
    match (now, then) {
        (Value::Object(_), Value::Object(fields)) => {
            fields.iter().flat_map(|(name, then)| differences(&now[name], then, &format!("{place} .{name}"))).collect()
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).flat_map(|(now, then)| differences(now, then, place)).collect()
        }
        // The last digit of a sum depends on the order of its terms.
        _ if now.as_f64().zip(then.as_f64()).is_some_and(|(now, then)| (now - then).abs() < 1e-12) => Vec::new(),
        _ if now == then => Vec::new(),
        _ => vec![format!("{place} was {then}, and is now {now}")],
    }
}
