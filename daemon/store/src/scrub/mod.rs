//! Removes what a delete leaves on disk, while other writes go on.
//!
//! `secure_delete` blanks the deleted rows. Three other places still hold their text: the WAL, the unused space in pages,
//! and the search index, which only marks rows as removed. The index holds hashes, and must be rewritten to lose them. A
//! large index is rewritten in the background, in small steps.

mod pages;

use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use sqlx::{Connection, SqliteConnection};
use tokio::sync::Mutex;

use self::pages::PageFile;
use crate::off_thread::off_thread;
use crate::{Error, Result, Store, backup};

/// The key in `remembered` that says that a scrub is unfinished, so that the next daemon finishes it.
const UNFINISHED: &str = "unscrubbed";
/// The pages of the search index that one step writes. Other writes wait for one step at most.
const PAGES_PER_STEP: i32 = 32;
/// A delete waits for this many steps, which is enough for a small index.
const AWAITED_STEPS: usize = 8;
const BLANKED_PER_STEP: usize = 1000;

pub(crate) struct Scrubber {
    /// The database file. It must stay open, because closing any descriptor of a file releases SQLite's locks on it.
    file: Arc<File>,
    /// Held during a pass, so that deletes that happen together share one.
    pass: Mutex<()>,
    /// Something was deleted since the latest pass began.
    is_due: AtomicBool,
    /// Rows were removed from the search index since its latest rewrite began.
    is_index_due: AtomicBool,
    /// The copy from before an upgrade holds deleted text.
    pub must_remove_backup: AtomicBool,
}

impl Scrubber {
    pub fn new(database: &Path) -> Result<Self> {
        Ok(Self {
            file: File::options().read(true).write(true).open(database)?.into(),
            pass: Mutex::default(),
            is_due: false.into(),
            is_index_due: false.into(),
            must_remove_backup: false.into(),
        })
    }

    /// Call this within the transaction that deletes.
    pub async fn require(&self, transaction: &mut SqliteConnection) -> Result<()> {
        sqlx::query("REPLACE INTO remembered (key, value) VALUES (?, '')")
            .bind(UNFINISHED)
            .execute(transaction)
            .await?;
        self.is_due.store(true, Relaxed);
        Ok(())
    }

    pub fn require_for_index(&self) {
        self.is_index_due.store(true, Relaxed);
    }
}

impl Store {
    /// Returns once no deleted text is on disk. A large search index keeps hashes of that text for a little longer.
    pub async fn scrub(self: &Arc<Self>) -> Result<()> {
        let store = self.clone();
        // Run in a task, because a caller that is cancelled half-way would leave checkpoints switched off.
        let scrubbing = tokio::spawn(async move {
            if !store.scrub_once().await? {
                tokio::spawn(async move { store.warn_of_failure(store.finish_scrub().await) });
            }
            Ok(())
        });
        scrubbing.await.map_err(std::io::Error::from)?
    }

    /// Finishes the scrub that the previous daemon left unfinished, if any.
    pub async fn resume_scrub(self: Arc<Self>) {
        let resume = async {
            if self.remembered(UNFINISHED).await?.is_some() {
                self.scrubber.require_for_index();
                self.finish_scrub().await?;
            }
            Ok(())
        };
        self.warn_of_failure(resume.await);
    }

    fn warn_of_failure(&self, outcome: Result<()>) {
        if let Err(error) = outcome
            && !self.readers.is_closed()
        {
            tracing::warn!(%error, "cannot finish removing deleted text; the next start tries again");
        }
    }

    async fn finish_scrub(&self) -> Result<()> {
        self.rewrite_index(usize::MAX).await?;
        self.scrubber.is_due.store(true, Relaxed);
        self.scrub_once().await.map(drop)
    }

    /// Returns false if the search index needs more steps.
    async fn scrub_once(&self) -> Result<bool> {
        let _pass = self.scrubber.pass.lock().await;
        // The lock waits for a delete that has asked for this pass, and has not committed yet.
        let writer = self.writer.lock().await;
        if !self.scrubber.is_due.swap(false, Relaxed) {
            return Ok(true);
        }
        drop(writer);
        let pass = async {
            self.delete_unused_contents().await?;
            if self.scrubber.must_remove_backup.load(Relaxed) {
                backup::remove_upgrade_backup(&self.path).map_err(|error| {
                    Error::Unscrubbed(format!("its copy from before an upgrade cannot be removed ({error})"))
                })?;
            }
            let is_index_clean = self.rewrite_index(AWAITED_STEPS).await?;
            self.blank_unused_space().await?;
            let mut writer = self.writer.lock().await;
            if is_index_clean && !self.scrubber.is_due.load(Relaxed) {
                sqlx::query("DELETE FROM remembered WHERE key = ?").bind(UNFINISHED).execute(&mut *writer).await?;
            }
            Ok(is_index_clean)
        };
        pass.await.inspect_err(|_| self.scrubber.is_due.store(true, Relaxed))
    }

    /// Returns whether the index has lost all removed rows.
    async fn rewrite_index(&self, most_steps: usize) -> Result<bool> {
        for _ in 0..most_steps {
            let mut writer = self.writer.lock().await;
            if self.readers.is_closed() {
                return Err(sqlx::Error::PoolClosed.into());
            }
            // A positive number continues the merge that has begun. A negative one begins a merge of everything.
            if !merge_index(&mut writer, PAGES_PER_STEP).await? {
                if !self.scrubber.is_index_due.load(Relaxed) {
                    return Ok(true);
                }
                merge_index(&mut writer, -PAGES_PER_STEP).await?;
                self.scrubber.is_index_due.store(false, Relaxed);
            }
        }
        Ok(false)
    }

    /// Empties the WAL, and blanks the unused space in every page. Other writes go on between the steps.
    async fn blank_unused_space(&self) -> Result<()> {
        let Some(page_size) = self.blankable_page_size().await? else {
            let _scanner = self.scanner.acquire().await?;
            let mut writer = self.writer.lock().await;
            sqlx::query("VACUUM").execute(&mut *writer).await.map_err(|error| Error::Unscrubbed(error.to_string()))?;
            return empty_wal(&mut writer).await;
        };
        let file = PageFile::new(self.scrubber.file.clone(), &self.path, page_size)?;

        // Without automatic checkpoints, every page that changes meanwhile stays listed in the WAL.
        sqlx::query("PRAGMA wal_autocheckpoint = 0").execute(&mut *self.writer.lock().await).await?;
        let blanking = async {
            let searched = file.clone();
            let mut found = off_thread(move || searched.pages_with_leftovers()).await?;
            loop {
                self.blank_step(&file, found.split_off(found.len().saturating_sub(BLANKED_PER_STEP))).await?;
                if found.is_empty() {
                    return off_thread(move || file.sync()).await;
                }
            }
        };
        let outcome = blanking.await;
        sqlx::query("PRAGMA wal_autocheckpoint = 1000").execute(&mut *self.writer.lock().await).await?;
        outcome
    }

    /// Blanks these pages, and those that have changed since the last step. SQLite may have moved leftovers to one of them.
    async fn blank_step(&self, file: &PageFile, mut numbers: Vec<u64>) -> Result<()> {
        // A search or a backup in progress would keep the WAL from being emptied.
        let _scanner = self.scanner.acquire().await?;
        let mut writer = self.writer.lock().await;
        let logged = file.clone();
        numbers.extend(off_thread(move || logged.pages_in_wal()).await?);
        empty_wal(&mut writer).await?;
        // The transaction keeps other programs from writing meanwhile.
        let transaction = writer.begin_with("BEGIN IMMEDIATE").await?;
        let blanked = file.clone();
        off_thread(move || blanked.blank(numbers)).await?;
        transaction.commit().await?;
        // The connection would otherwise write its cached copy of a page back, with the leftovers in it.
        sqlx::query("PRAGMA shrink_memory").execute(&mut *writer).await?;
        Ok(())
    }

    /// Returns `None` for a database whose pages cannot be blanked in place, such as one on a network file system.
    async fn blankable_page_size(&self) -> Result<Option<usize>> {
        let query = sqlx::query_scalar::<_, u32>(
            "SELECT page_size FROM pragma_page_size, pragma_journal_mode, pragma_auto_vacuum, pragma_page_count
             WHERE journal_mode = 'wal' AND auto_vacuum = 0 AND page_count < ?",
        );
        let size = query.bind(pages::MOST_PAGES).fetch_optional(&mut *self.writer.lock().await).await?;
        Ok(size.map(|size| size as usize))
    }
}

/// Returns whether there was anything to merge. FTS5 reports that only through the count of changed rows.
async fn merge_index(writer: &mut SqliteConnection, pages: i32) -> Result<bool> {
    let changes = || sqlx::query_scalar::<_, i64>("SELECT total_changes()");
    let before = changes().fetch_one(&mut *writer).await?;
    sqlx::query("INSERT INTO grams (grams, rank) VALUES ('merge', ?)").bind(pages).execute(&mut *writer).await?;
    Ok(changes().fetch_one(writer).await? - before >= 2)
}

async fn empty_wal(writer: &mut SqliteConnection) -> Result<()> {
    let is_busy = sqlx::query_scalar("PRAGMA wal_checkpoint(TRUNCATE)").fetch_one(writer).await?;
    if is_busy { Err(Error::Unscrubbed("another program is reading it".into())) } else { Ok(()) }
}
