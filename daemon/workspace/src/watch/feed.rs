//! A watcher's task: gather notices, find the news in them, and tell the listeners.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::broadcast::{Receiver, Sender};
use tokio::time::{Instant, sleep, timeout_at};
use vantage_protocol::MonitorEvent;

use super::folders::{Folders, Notices};
use super::ledger::{Ledger, News};
use super::status::Repository;
use crate::{Result, blocking};

/// More files than this within `FLOOD_WINDOW` are counted instead of listed.
const FLOOD: usize = 50;
const FLOOD_WINDOW: Duration = Duration::from_secs(1);
const SAVE: Pace = Pace { pause: Duration::from_millis(2), most: Duration::from_millis(20) };
/// For a flood, or git at work.
const UPHEAVAL: Pace = Pace { pause: Duration::from_millis(200), most: Duration::from_secs(10) };
/// How long a save may leave its file missing or empty.
const SAVE_GAP: Duration = Duration::from_millis(50);
const BACKLOG: usize = 256;

/// Notices are gathered until they `pause`, and for `most` at most.
struct Pace {
    pause: Duration,
    most: Duration,
}

pub struct Audience {
    events: Sender<MonitorEvent>,
    interval: Mutex<Duration>,
    /// What a late listener is told, once the workspace is polled.
    polling: Mutex<Option<String>>,
}

impl Default for Audience {
    fn default() -> Self {
        Self { events: Sender::new(BACKLOG), interval: Mutex::new(Duration::MAX), polling: Mutex::default() }
    }
}

impl Audience {
    pub fn join(&self, interval: Duration) -> (Receiver<MonitorEvent>, Option<String>) {
        let (mut shortest, polling) = (self.interval.lock(), self.polling.lock());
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
    audience: Arc<Audience>,
    /// `None` while polling.
    watched: Option<(Folders, Notices)>,
    ledger: Ledger,
    /// Where the last look failed.
    unseen: Vec<PathBuf>,
    reported: HashMap<PathBuf, Instant>,
}

impl Feed {
    pub async fn start(root: &Path, audience: Arc<Audience>) -> Result<Self> {
        let (repository, mut ledger) = (Repository::at(root).await?, Ledger::default());
        let (top, forced) = (root.to_owned(), repository.tracked_but_ignored().await?);
        let watched = blocking(|| Folders::watch(top, forced)).await;
        let watched = watched.inspect_err(|cause| audience.announce_polling(cause)).ok();
        ledger.update(root, &everything(), repository.statuses(&everything()).await?);
        Ok(Self { repository, audience, watched, ledger, unseen: Vec::new(), reported: HashMap::new() })
    }

    pub async fn run(mut self) {
        loop {
            let mut scope = std::mem::take(&mut self.unseen);
            scope.extend(self.next_scope().await);
            let touched = scope.len();
            // Past this, one look at everything is cheaper, and fits a command line.
            let scope = if touched > FLOOD { everything() } else { scope };
            match self.repository.statuses(&scope).await {
                Ok(statuses) => {
                    let news = self.ledger.update(&self.repository.root, &scope, statuses);
                    self.report(news, touched).await;
                }
                Err(error) => {
                    self.unseen = scope;
                    self.audience.tell(MonitorEvent::Warning { detail: error.to_string() });
                }
            }
        }
    }

    /// Waits until there is something to look at.
    async fn next_scope(&mut self) -> Vec<PathBuf> {
        let Some((mut folders, mut notices)) = self.watched.take() else {
            let interval = *self.audience.interval.lock();
            sleep(interval).await;
            return everything();
        };
        let first = first_notice(&mut folders, &mut notices).await;
        // So that a flood that comes slowly is still one event.
        let pace = if self.recently_reported() > FLOOD { UPHEAVAL } else { SAVE };
        let paths = gather(first, pace, &mut folders, &mut notices, &self.repository).await;
        let (followed, paths) = blocking(move || (folders.follow(&paths).map(|()| folders), paths)).await;
        let followed = followed.inspect_err(|cause| self.audience.announce_polling(cause));
        self.watched = followed.ok().map(|folders| (folders, notices));
        paths
    }

    fn recently_reported(&mut self) -> usize {
        self.reported.retain(|_, at| at.elapsed() < FLOOD_WINDOW);
        self.reported.len()
    }

    async fn report(&mut self, mut news: Vec<News>, touched: usize) {
        if news.iter().any(News::may_be_unfinished) {
            sleep(SAVE_GAP).await;
            // The rest of such a save comes with the next notices.
            news.retain(|news| !(news.may_be_unfinished() && news.is_outdated(&self.repository.root)));
        }
        self.reported.extend(news.iter().map(|news| (news.path.clone(), Instant::now())));
        // A checkout leaves its files clean, so they are not news. Yet buffers have to follow.
        if self.recently_reported() > FLOOD && !news.is_empty() || news.is_empty() && touched > FLOOD {
            let count = if news.is_empty() { touched } else { news.len() };
            return self.audience.tell(MonitorEvent::Flood { count });
        }
        for news in news {
            self.audience.tell(MonitorEvent::Changed(self.ledger.describe(&self.repository, news).await));
        }
    }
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
    let (began, mut latest) = (Instant::now(), Instant::now());
    let mut paths = HashMap::from([(first, began)]);
    while began.elapsed() < UPHEAVAL.most {
        let deadline = (latest + pace.pause).min(began + pace.most);
        match timeout_at(deadline, notices.recv()).await {
            Ok(Some(path)) if folders.matters(&path) => {
                latest = Instant::now();
                paths.insert(path, latest);
            }
            _ if Instant::now() < deadline => {}
            _ if repository.is_busy() => (latest, pace) = (Instant::now(), UPHEAVAL),
            _ => break,
        }
        if paths.len() > FLOOD {
            pace = UPHEAVAL;
        }
    }
    let mut paths: Vec<_> = paths.into_iter().collect();
    paths.sort_by_key(|(_, at)| *at);
    paths.into_iter().map(|(path, _)| path).collect()
}

fn everything() -> Vec<PathBuf> {
    vec![PathBuf::new()]
}
