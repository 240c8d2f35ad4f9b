//! A database that cannot be used is named, with the remedy, and left as it is.

use std::fs;

use sqlx::Connection;

use crate::support::{Sandbox, assert_has};

/// With a database that no process has open.
async fn used() -> Sandbox {
    let sandbox = Sandbox::new().await;
    sandbox.daemon().await.session().await;
    sandbox.vantage(&["stop"]).await;
    change(&sandbox, "PRAGMA wal_checkpoint(TRUNCATE)").await;
    sandbox
}

async fn change(sandbox: &Sandbox, statement: &'static str) {
    let mut database = sandbox.database().await;
    sqlx::query(statement).execute(&mut database).await.unwrap();
    database.close().await.unwrap();
}

async fn assert_refused(sandbox: &Sandbox, cause: &str) {
    let database = sandbox.state.join("vantage.db");
    let before = fs::read(&database).unwrap();
    let output = sandbox.vantage(&["ask", "Hi"]).await;
    assert_eq!((output.code, output.stderr.lines().count()), (Some(1), 1), "{output:?}");
    assert_has(&output.stderr, database.to_str().unwrap());
    assert_has(&output.stderr, cause);
    assert!(fs::read(database).unwrap() == before, "it was changed");
}

#[tokio::test]
async fn one_from_a_newer_version() {
    let sandbox = used().await;
    change(&sandbox, "INSERT INTO _sqlx_migrations VALUES (9999, 'future', '2030-01-01', true, x'00', 0)").await;
    assert_refused(&sandbox, "upgrade Vantage").await;
}

#[tokio::test]
async fn one_of_another_program() {
    let sandbox = Sandbox::new().await;
    fs::write(sandbox.state.join("vantage.db"), "").unwrap();
    change(&sandbox, "CREATE TABLE recipes (name)").await;
    assert_refused(&sandbox, "another program's").await;
}

#[tokio::test]
async fn one_that_is_cut_short_or_overwritten() {
    let sandbox = used().await;
    let database = sandbox.state.join("vantage.db");
    let whole = fs::read(&database).unwrap();
    let blotted = [&whole[..4096], &vec![0xa5; whole.len() - 4096]].concat();
    for bytes in [&whole[..whole.len() / 2], &blotted, "not SQLite ".repeat(1000).as_bytes()] {
        fs::write(&database, bytes).unwrap();
        assert_refused(&sandbox, "it is damaged").await;
    }
}

#[tokio::test]
async fn damage_that_shows_later_is_named_by_what_meets_it() {
    let sandbox = used().await;
    let mut connection = sandbox.database().await;
    let page = sqlx::query_scalar::<_, u32>("SELECT rootpage FROM sqlite_schema WHERE name = 'sessions'");
    let page = page.fetch_one(&mut connection).await.unwrap() as usize;
    connection.close().await.unwrap();
    let database = sandbox.state.join("vantage.db");
    let mut bytes = fs::read(&database).unwrap();
    bytes[(page - 1) * 4096..page * 4096].fill(0xa5);
    fs::write(database, bytes).unwrap();

    assert_has(sandbox.daemon().await.get("/v1/sessions").await.problem("storage"), "it is damaged");
    assert_has(sandbox.vantage(&["backup", "copy.db"]).await.stderr, "it is damaged");
    assert_eq!(fs::read_dir(&sandbox.project).unwrap().count(), 1, "only .git");
}
