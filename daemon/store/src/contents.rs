//! Stores the versions of files by their content, compressed.
//!
//! A version is stored either whole or as its differences from a *base*, which is an earlier whole version of the same
//! file. Reading a version therefore takes two rows at most. When the differences from one base have grown to the size
//! of that base, the next version becomes a new base.

use std::io::{self, Read, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use sqlx::SqliteConnection;
use sqlx::types::Json;

use crate::off_thread::off_thread;
use crate::{Error, Result, Store, Writes, column};

/// A shorter version is stored whole, because looking for a base would cost more than it saves.
const MIN_DIFFERENCE_BYTES: usize = 8 << 10;
const COMPRESSION_LEVEL: i32 = 3;
/// A window of 64 MiB holds a base and a version of the largest size that can be edited.
const WINDOW_LOG: u32 = 26;

/// Selects the versions that no step and no file's hunks need, from the list of digests that follows.
macro_rules! unused_among {
    ($digests:literal) => {
        concat!(
            "SELECT lower(hex(digest)) FROM (",
            $digests,
            ") WHERE NOT EXISTS (SELECT 1 FROM steps WHERE before = digest)
                AND NOT EXISTS (SELECT 1 FROM steps WHERE after = digest)
                AND digest NOT IN (SELECT unhex(value) FROM file_states, json_each(images))"
        )
    };
}

/// The SHA-256 of a version, in hexadecimal.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, sqlx::Type)]
#[sqlx(transparent)]
pub struct Digest(String);

/// A row of `images`.
pub(crate) struct Content {
    pub digest: Digest,
    pub bytes: Vec<u8>,
    pub base: Option<Digest>,
    pub path: Option<Vec<u8>>,
}

struct Base {
    digest: Digest,
    bytes: Vec<u8>,
    /// How many more bytes of differences may refer to this base.
    room: i64,
}

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect())
    }
}

impl Store {
    /// Adds versions of the file at `path` to `writes`, unless they are stored already. Returns their digests, in order.
    pub async fn add_contents(&self, writes: &mut Writes, path: &Path, versions: Vec<Vec<u8>>) -> Result<Vec<Digest>> {
        let is_small = versions.iter().all(|version| version.len() < MIN_DIFFERENCE_BYTES);
        let path = column::bytes(path).to_vec();
        let (digests, contents) = if is_small {
            let digests = digests_of(&versions);
            let contents = encode(versions, &digests, Vec::new(), None, &path)?;
            (digests, contents)
        } else {
            let (digests, versions) = off_thread(|| Ok((digests_of(&versions), versions))).await?;
            let query =
                "SELECT value FROM json_each(?) WHERE EXISTS (SELECT 1 FROM images WHERE digest = unhex(value))";
            let stored = sqlx::query_scalar(query).bind(Json(&digests)).fetch_all(&self.readers).await?;
            let base: Option<(Digest, Vec<u8>, i64)> = sqlx::query_as(
                "SELECT lower(hex(digest)), bytes,
                        length(bytes) - (SELECT coalesce(sum(length(bytes)), 0) FROM images WHERE base = whole.digest)
                 FROM images AS whole WHERE path = ? ORDER BY rowid DESC LIMIT 1",
            )
            .bind(&path)
            .fetch_optional(&self.readers)
            .await?;
            off_thread(move || {
                let base = base.map(|(digest, bytes, room)| {
                    Ok::<_, io::Error>(Base { digest, bytes: decompress(&bytes, &[])?, room })
                });
                let contents = encode(versions, &digests, stored, base.transpose()?, &path)?;
                Ok((digests, contents))
            })
            .await?
        };
        writes.contents.extend(contents);
        Ok(digests)
    }

    pub async fn content(&self, digest: &Digest) -> Result<Vec<u8>> {
        read(&mut *self.readers.acquire().await?, digest).await
    }

    /// Deletes the versions that nothing needs any more. The search for them holds up no write.
    pub async fn delete_unused_contents(&self) -> Result<()> {
        let among_all = sqlx::query_scalar(unused_among!("SELECT digest FROM images"));
        let candidates: Vec<Digest> = among_all.fetch_all(&self.readers).await?;
        if candidates.is_empty() {
            return Ok(());
        }
        let _no_writes = self.adding_contents.write().await;
        let mut writer = self.writer.lock().await;
        let mut transaction = sqlx::Connection::begin(&mut *writer).await?;
        let among_candidates = sqlx::query_scalar(unused_among!("SELECT unhex(value) AS digest FROM json_each(?)"));
        let unused: Vec<Digest> = among_candidates.bind(Json(candidates)).fetch_all(&mut *transaction).await?;
        delete(&mut transaction, &unused).await?;
        Ok(transaction.commit().await?)
    }
}

/// A base is deleted like any other version, because it may hold text of a deleted conversation. The versions that refer to
/// it are encoded again first.
async fn delete(connection: &mut SqliteConnection, unused: &[Digest]) -> Result<()> {
    let orphans: Vec<(Digest, Option<Vec<u8>>)> = sqlx::query_as(
        "WITH unused AS (SELECT unhex(value) FROM json_each(?))
         SELECT lower(hex(version.digest)), whole.path FROM images AS version JOIN images AS whole ON whole.digest = version.base
         WHERE version.base IN unused AND version.digest NOT IN unused ORDER BY version.base, version.rowid",
    )
    .bind(Json(unused))
    .fetch_all(&mut *connection)
    .await?;
    for of_one_file in orphans.chunk_by(|one, next| one.1 == next.1) {
        let mut base = None;
        for (digest, path) in of_one_file {
            let version = read(connection, digest).await?;
            let digest = digest.clone();
            let path = path.clone().unwrap_or_default();
            let content;
            (content, base) = off_thread(move || Ok((encode_one(version, digest, &mut base, &path)?, base))).await?;
            let update = sqlx::query("UPDATE images SET bytes = ?, base = unhex(?), path = ? WHERE digest = unhex(?)");
            let update = update.bind(content.bytes).bind(content.base).bind(content.path).bind(content.digest);
            update.execute(&mut *connection).await?;
        }
    }
    let delete = sqlx::query("DELETE FROM images WHERE digest IN (SELECT unhex(value) FROM json_each(?))");
    delete.bind(Json(unused)).execute(connection).await?;
    Ok(())
}

async fn read(connection: &mut SqliteConnection, digest: &Digest) -> Result<Vec<u8>> {
    let row: Option<(Vec<u8>, bool, Option<Vec<u8>>)> = sqlx::query_as(
        "SELECT bytes, is_compressed, (SELECT bytes FROM images WHERE digest = version.base)
         FROM images AS version WHERE digest = unhex(?)",
    )
    .bind(digest)
    .fetch_optional(connection)
    .await?;
    match row.ok_or_else(|| Error::Damaged("a version of a file is missing".into()))? {
        (bytes, false, _) => Ok(bytes),
        (bytes, true, None) => off_thread(move || decompress(&bytes, &[])).await,
        (bytes, true, Some(base)) => off_thread(move || decompress(&bytes, &decompress(&base, &[])?)).await,
    }
}

/// A file's new version is often in the list twice, and is hashed only once.
fn digests_of(versions: &[Vec<u8>]) -> Vec<Digest> {
    let mut digests = Vec::<Digest>::new();
    for (index, version) in versions.iter().enumerate() {
        let earlier = versions[..index].iter().position(|earlier| earlier == version);
        digests.push(earlier.map_or_else(|| Digest::of(version), |earlier| digests[earlier].clone()));
    }
    digests
}

fn encode(
    versions: Vec<Vec<u8>>,
    digests: &[Digest],
    mut stored: Vec<Digest>,
    mut base: Option<Base>,
    path: &[u8],
) -> io::Result<Vec<Content>> {
    let mut contents = Vec::new();
    for (version, digest) in versions.into_iter().zip(digests) {
        if !stored.contains(digest) {
            stored.push(digest.clone());
            contents.push(encode_one(version, digest.clone(), &mut base, path)?);
        }
    }
    Ok(contents)
}

fn encode_one(version: Vec<u8>, digest: Digest, base: &mut Option<Base>, path: &[u8]) -> io::Result<Content> {
    if version.len() < MIN_DIFFERENCE_BYTES {
        return Ok(Content {
            digest,
            bytes: zstd::bulk::compress(&version, COMPRESSION_LEVEL)?,
            base: None,
            path: None,
        });
    }
    if let Some(base) = base {
        let bytes = compress_differences(&version, &base.bytes)?;
        base.room -= bytes.len() as i64;
        if base.room >= 0 {
            return Ok(Content { digest, bytes, base: Some(base.digest.clone()), path: None });
        }
    }
    let bytes = zstd::bulk::compress(&version, COMPRESSION_LEVEL)?;
    *base = Some(Base { digest: digest.clone(), bytes: version, room: bytes.len() as i64 });
    Ok(Content { digest, bytes, base: None, path: Some(path.into()) })
}

fn compress_differences(version: &[u8], base: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = zstd::Encoder::with_ref_prefix(Vec::new(), COMPRESSION_LEVEL, base)?;
    encoder.set_pledged_src_size(Some(version.len() as u64))?;
    encoder.window_log(WINDOW_LOG)?;
    encoder.long_distance_matching(true)?;
    encoder.write_all(version)?;
    encoder.finish()
}

fn decompress(bytes: &[u8], base: &[u8]) -> io::Result<Vec<u8>> {
    let mut version = Vec::new();
    zstd::Decoder::with_ref_prefix(bytes, base)?.read_to_end(&mut version)?;
    Ok(version)
}
