//! A watcher's task. It collects notifications, finds the files that changed, and tells the listeners.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::broadcast::{Receiver, Sender};
use tokio::time::{Instant, sleep, timeout_at};
use vantage_protocol::MonitorEvent;

use super::folders::{Folders, INDEX, Notifications};
use super::known_files::{FileChange, KnownFiles};
use super::status::Repository;
use crate::{Result, blocking};

/// More files than this within `FLOOD_WINDOW` are counted instead of listed.
const FLOOD: usize = 50;
const FLOOD_WINDOW: Duration = Duration::from_secs(1);
const SAVE: Pace = Pace { pause: Duration::from_millis(2), limit: Duration::from_millis(20) };
/// The pace when many files change, or while git is working.
const BULK: Pace = Pace { pause: Duration::from_millis(200), limit: Duration::from_secs(10) };
/// How long a save may leave its file missing or empty.
const SAVE_GAP: Duration = Duration::from_millis(50);
const BACKLOG: usize = 256;

/// Notifications are collected until none comes for `pause`, or until `limit` has passed.
struct Pace {
    pause: Duration,
    limit: Duration,
}

pub struct Listeners {
    events: Sender<MonitorEvent>,
    interval: Mutex<Duration>,
    /// The message for listeners that join after polling has begun.
    polling: Mutex<Option<String>>,
}

impl Default for Listeners {
    fn default() -> Self {
        Self { events: Sender::new(BACKLOG), interval: Mutex::new(Duration::MAX), polling: Mutex::default() }
    }
}

impl Listeners {
    pub fn join(&self, interval: Duration) -> (Receiver<MonitorEvent>, Option<String>) {
        let mut shortest = self.interval.lock();
        let polling = self.polling.lock();
        *shortest = interval.min(*shortest);
        (self.events.subscribe(), polling.clone())
    }

    fn send(&self, event: MonitorEvent) {
        let _ = self.events.send(event);
    }

    fn announce_polling(&self, cause: &str) {
        let detail = format!("Polling this workspace instead of watching it, because {cause}.");
        let mut polling = self.polling.lock();
        *polling = Some(detail.clone());
        self.send(MonitorEvent::Polling { detail });
    }
}

pub struct Feed {
    repository: Repository,
    listeners: Arc<Listeners>,
    /// `None` while polling.
    watched: Option<(Folders, Notifications)>,
    known_files: KnownFiles,
    /// The commit at the start or the last poll.
    head: Option<String>,
    /// The paths that still have to be checked, including those for which the last check failed.
    unchecked: Vec<PathBuf>,
    reported: HashMap<PathBuf, Instant>,
}

impl Feed {
    pub async fn start(root: &Path, listeners: Arc<Listeners>) -> Result<Self> {
        let repository = Repository::at(root).await?;
        let mut known_files = KnownFiles::default();
        let watched = watch(&repository, &listeners).await?;
        let head = repository.head().await;
        let present = known_files.update(root, &everything(), repository.statuses(&everything()).await?);
        known_files.remember(&repository, present).await;
        Ok(Self { repository, listeners, watched, known_files, head, unchecked: Vec::new(), reported: HashMap::new() })
    }

    pub async fn run(mut self) {
        loop {
            let paths = self.next_scope().await;
            if paths.is_empty() {
                continue;
            }
            self.unchecked.extend(paths);
            if let Err(error) = self.check().await {
                self.listeners.send(MonitorEvent::Warning { detail: error.to_string() });
            }
        }
    }

    async fn check(&mut self) -> Result<()> {
        let touched = self.unchecked.len() + self.count_checked_out().await;
        let must_restart =
            self.watched.is_some() && self.unchecked.contains(&PathBuf::new()) || self.repository.is_outdated();
        // With this many paths, one check of the whole workspace is cheaper, and it fits on a command line.
        if must_restart || touched > FLOOD || self.watched.is_none() {
            self.unchecked = everything();
        }
        if must_restart {
            self.repository = Repository::at(&self.repository.root).await?;
            if self.watched.is_some() {
                self.watched = watch(&self.repository, &self.listeners).await?;
            }
        }
        let statuses = self.repository.statuses(&self.unchecked).await?;
        let changes = self.known_files.update(&self.repository.root, &std::mem::take(&mut self.unchecked), statuses);
        self.report(changes, touched).await;
        Ok(())
    }

    /// While polling, returns how many files differ between the last poll's commit and the current one.
    async fn count_checked_out(&mut self) -> usize {
        if self.watched.is_some() {
            return 0;
        }
        let before = std::mem::replace(&mut self.head, self.repository.head().await);
        match (&before, &self.head) {
            (Some(before), Some(now)) if before != now => self.repository.distance(before, now).await,
            _ => 0,
        }
    }

    /// Waits until there is something to look at.
    async fn next_scope(&mut self) -> Vec<PathBuf> {
        let Some((mut folders, mut notifications)) = self.watched.take() else {
            let interval = *self.listeners.interval.lock();
            sleep(interval).await;
            return everything();
        };
        let first = first_notification(&mut folders, &mut notifications).await;
        // The slower pace makes one event of many changes that arrive slowly.
        let pace = if self.recently_reported() > FLOOD { BULK } else { SAVE };
        let mut paths = gather(first, pace, &mut folders, &mut notifications, &self.repository).await;
        if paths.iter().any(|path| path == Path::new(INDEX) || path.ends_with(".gitignore")) {
            paths.retain(|path| path != Path::new(INDEX));
            if let Ok(tracked_ignored) = self.repository.tracked_but_ignored().await {
                paths.extend(folders.set_tracked_ignored(tracked_ignored));
            }
        }
        let (followed, paths) = blocking(move || (folders.follow(&paths).map(|()| folders), paths)).await;
        let followed = followed.inspect_err(|cause| self.listeners.announce_polling(cause));
        self.watched = followed.ok().map(|folders| (folders, notifications));
        paths
    }

    fn recently_reported(&mut self) -> usize {
        self.reported.retain(|_, at| at.elapsed() < FLOOD_WINDOW);
        self.reported.len()
    }

    async fn report(&mut self, mut changes: Vec<FileChange>, touched: usize) {
        if changes.iter().any(FileChange::may_be_unfinished) {
            sleep(SAVE_GAP).await;
            // A save that is still in progress is reported with the next notifications.
            changes.retain(|change| !(change.may_be_unfinished() && change.is_outdated(&self.repository.root)));
        }
        self.reported.extend(changes.iter().map(|change| (change.path.clone(), Instant::now())));
        if self.recently_reported() > FLOOD && !changes.is_empty() {
            return self.listeners.send(MonitorEvent::Flood { count: changes.len() });
        }
        // Files are clean after a checkout, so none is listed. Editors must still reload their buffers.
        if touched > FLOOD + changes.len() {
            self.listeners.send(MonitorEvent::Flood { count: touched - changes.len() });
        }
        for change in changes {
            self.listeners.send(MonitorEvent::Changed(self.known_files.describe(&self.repository, change).await));
        }
    }
}

/// Returns `None` if the workspace has to be polled.
async fn watch(repository: &Repository, listeners: &Listeners) -> Result<Option<(Folders, Notifications)>> {
    let root = repository.root.clone();
    let git = repository.files.clone();
    let tracked_ignored = repository.tracked_but_ignored().await?;
    let watched = blocking(|| Folders::watch(root, git, tracked_ignored)).await;
    Ok(watched.inspect_err(|cause| listeners.announce_polling(cause)).ok())
}

async fn first_notification(folders: &mut Folders, notifications: &mut Notifications) -> PathBuf {
    while let Some(path) = notifications.recv().await {
        if folders.is_relevant(&path) {
            return path;
        }
    }
    std::future::pending().await
}

/// The paths that change together with `first`, each once, the latest last.
async fn gather(
    first: PathBuf,
    mut pace: Pace,
    folders: &mut Folders,
    notifications: &mut Notifications,
    repository: &Repository,
) -> Vec<PathBuf> {
    let began = Instant::now();
    let mut latest = Instant::now();
    let mut paths = HashMap::from([(first, began)]);
    while began.elapsed() < BULK.limit {
        let deadline = (latest + pace.pause).min(began + pace.limit);
        match timeout_at(deadline, notifications.recv()).await {
            Ok(Some(path)) if folders.is_relevant(&path) => {
                latest = Instant::now();
                paths.insert(path, latest);
            }
            _ if Instant::now() < deadline => {}
            _ if repository.is_busy() => (latest, pace) = (Instant::now(), BULK),
            _ => break,
        }
        if paths.len() > FLOOD {
            pace = BULK;
        }
    }
    let mut paths: Vec<_> = paths.into_iter().collect();
    paths.sort_by_key(|(_, at)| *at);
    paths.into_iter().map(|(path, _)| path).collect()
}

fn everything() -> Vec<PathBuf> {
    vec![PathBuf::new()]
}
