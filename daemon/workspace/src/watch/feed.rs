//! A watcher's task. It collects notifications, finds the files that changed, and tells the listeners.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::broadcast::{Receiver, Sender};
use tokio::time::{Instant, sleep, timeout_at};
use vantage_protocol::MonitorEvent;

use super::folders::{Folders, INDEX, Notices};
use super::ledger::{FileChange, Ledger};
use super::status::Repository;
use crate::{Result, blocking};

/// More files than this within `FLOOD_WINDOW` are counted instead of listed.
const FLOOD: usize = 50;
const FLOOD_WINDOW: Duration = Duration::from_secs(1);
const SAVE: Pace = Pace { pause: Duration::from_millis(2), most: Duration::from_millis(20) };
/// The pace when many files change, or while git is working.
const BULK: Pace = Pace { pause: Duration::from_millis(200), most: Duration::from_secs(10) };
/// How long a save may leave its file missing or empty.
const SAVE_GAP: Duration = Duration::from_millis(50);
const BACKLOG: usize = 256;

/// Notifications are collected until none comes for `pause`, or until `most` has passed.
struct Pace {
    pause: Duration,
    most: Duration,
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

    fn tell(&self, event: MonitorEvent) {
        let _ = self.events.send(event);
    }

    fn announce_polling(&self, cause: &str) {
        let detail = format!("Polling this workspace instead of watching it, because {cause}.");
        let mut polling = self.polling.lock();
        *polling = Some(detail.clone());
        self.tell(MonitorEvent::Polling { detail });
    }
}

pub struct Feed {
    repository: Repository,
    listeners: Arc<Listeners>,
    /// `None` while polling.
    watched: Option<(Folders, Notices)>,
    ledger: Ledger,
    /// The commit at the start or the last poll.
    head: Option<String>,
    /// The paths that still have to be checked, including those for which the last check failed.
    unseen: Vec<PathBuf>,
    reported: HashMap<PathBuf, Instant>,
}

impl Feed {
    pub async fn start(root: &Path, listeners: Arc<Listeners>) -> Result<Self> {
        let repository = Repository::at(root).await?;
        let mut ledger = Ledger::default();
        let watched = watch(&repository, &listeners).await?;
        let head = repository.head().await;
        let present = ledger.update(root, &everything(), repository.statuses(&everything()).await?);
        ledger.remember(&repository, present).await;
        Ok(Self { repository, listeners, watched, ledger, head, unseen: Vec::new(), reported: HashMap::new() })
    }

    pub async fn run(mut self) {
        loop {
            let paths = self.next_scope().await;
            if paths.is_empty() {
                continue;
            }
            self.unseen.extend(paths);
            if let Err(error) = self.look().await {
                self.listeners.tell(MonitorEvent::Warning { detail: error.to_string() });
            }
        }
    }

    async fn look(&mut self) -> Result<()> {
        let touched = self.unseen.len() + self.checked_out().await;
        let is_lost = self.watched.is_some() && self.unseen.contains(&PathBuf::new()) || self.repository.is_outdated();
        // With this many paths, one check of the whole workspace is cheaper, and it fits on a command line.
        if is_lost || touched > FLOOD || self.watched.is_none() {
            self.unseen = everything();
        }
        if is_lost {
            self.repository = Repository::at(&self.repository.root).await?;
            if self.watched.is_some() {
                self.watched = watch(&self.repository, &self.listeners).await?;
            }
        }
        let statuses = self.repository.statuses(&self.unseen).await?;
        let changes = self.ledger.update(&self.repository.root, &std::mem::take(&mut self.unseen), statuses);
        self.report(changes, touched).await;
        Ok(())
    }

    /// While polling, returns how many files differ between the last poll's commit and the current one.
    async fn checked_out(&mut self) -> usize {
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
        let Some((mut folders, mut notices)) = self.watched.take() else {
            let interval = *self.listeners.interval.lock();
            sleep(interval).await;
            return everything();
        };
        let first = first_notice(&mut folders, &mut notices).await;
        // The slower pace makes one event of many changes that arrive slowly.
        let pace = if self.recently_reported() > FLOOD { BULK } else { SAVE };
        let mut paths = gather(first, pace, &mut folders, &mut notices, &self.repository).await;
        if paths.iter().any(|path| path == Path::new(INDEX) || path.ends_with(".gitignore")) {
            paths.retain(|path| path != Path::new(INDEX));
            if let Ok(forced) = self.repository.tracked_but_ignored().await {
                paths.extend(folders.force(forced));
            }
        }
        let (followed, paths) = blocking(move || (folders.follow(&paths).map(|()| folders), paths)).await;
        let followed = followed.inspect_err(|cause| self.listeners.announce_polling(cause));
        self.watched = followed.ok().map(|folders| (folders, notices));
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
            return self.listeners.tell(MonitorEvent::Flood { count: changes.len() });
        }
        // Files are clean after a checkout, so none is listed. Editors must still reload their buffers.
        if touched > FLOOD + changes.len() {
            self.listeners.tell(MonitorEvent::Flood { count: touched - changes.len() });
        }
        for change in changes {
            self.listeners.tell(MonitorEvent::Changed(self.ledger.describe(&self.repository, change).await));
        }
    }
}

/// Returns `None` if the workspace has to be polled.
async fn watch(repository: &Repository, listeners: &Listeners) -> Result<Option<(Folders, Notices)>> {
    let root = repository.root.clone();
    let git = repository.files.clone();
    let forced = repository.tracked_but_ignored().await?;
    let watched = blocking(|| Folders::watch(root, git, forced)).await;
    Ok(watched.inspect_err(|cause| listeners.announce_polling(cause)).ok())
}

async fn first_notice(folders: &mut Folders, notices: &mut Notices) -> PathBuf {
    while let Some(path) = notices.recv().await {
        if folders.matters(&path) {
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
    notices: &mut Notices,
    repository: &Repository,
) -> Vec<PathBuf> {
    let began = Instant::now();
    let mut latest = Instant::now();
    let mut paths = HashMap::from([(first, began)]);
    while began.elapsed() < BULK.most {
        let deadline = (latest + pace.pause).min(began + pace.most);
        match timeout_at(deadline, notices.recv()).await {
            Ok(Some(path)) if folders.matters(&path) => {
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
