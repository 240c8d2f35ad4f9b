//! What goes wrong around the daemon: kills, bad clients, bugs, limits, and trouble with the database.

mod backup;
mod database;
#[cfg(debug_assertions)]
mod panics;
mod secrets;

// These look at processes through /proc, mount a file system, or need a `/tmp` that is no link.
#[cfg(target_os = "linux")]
mod clients;
#[cfg(target_os = "linux")]
mod files;
#[cfg(target_os = "linux")]
mod kills;
#[cfg(target_os = "linux")]
mod leftovers;
#[cfg(target_os = "linux")]
mod limits;
#[cfg(target_os = "linux")]
mod network;
#[cfg(target_os = "linux")]
mod process;
#[cfg(target_os = "linux")]
mod released;
#[cfg(target_os = "linux")]
mod replay;
#[cfg(target_os = "linux")]
mod sandbox;
#[cfg(target_os = "linux")]
mod sequences;
#[cfg(target_os = "linux")]
mod upgrade;
#[cfg(target_os = "linux")]
mod upgrade_v2;

use sqlx::SqliteConnection;

pub async fn assert_intact(mut database: SqliteConnection) {
    let verdict: Vec<String> = sqlx::query_scalar("PRAGMA integrity_check").fetch_all(&mut database).await.unwrap();
    assert_eq!(verdict, ["ok"]);
    assert!(sqlx::query("PRAGMA foreign_key_check").fetch_all(&mut database).await.unwrap().is_empty());
    sqlx::Connection::close(database).await.unwrap();
}
