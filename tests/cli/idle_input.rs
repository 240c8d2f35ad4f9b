//! Standard input that is an open pipe to which nobody writes, as under `ssh`.

use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use crate::support::provider::Turn;
use crate::support::{BINARY, Output, Sandbox, assert_has, within};

#[tokio::test]
async fn ask_says_that_it_waits_and_still_takes_late_input() {
    let sandbox = Sandbox::new().await;
    sandbox.provider.script([Turn::text("Hello.")]);
    let mut child = sandbox.command(BINARY).args(["ask", "hi"]).stdin(Stdio::piped()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    let mut notice = String::new();
    within("the notice", BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut notice)).await.unwrap();
    assert_has(notice, "--no-stdin");
    input.write_all(b"late text").await.unwrap();
    drop(input);
    assert_eq!(Output::wait(child).await.stdout, "Hello.\n");
    assert_has(sandbox.provider.requests()[0].body.to_string(), "late text");
}

#[tokio::test]
async fn no_stdin_skips_the_input() {
    let sandbox = Sandbox::new().await;
    sandbox.provider.script([Turn::text("Hello.")]);
    let mut child = sandbox.command(BINARY).args(["ask", "--no-stdin", "hi"]).stdin(Stdio::piped()).spawn().unwrap();
    let _open_input = child.stdin.take();
    let output = Output::wait(child).await;
    assert_eq!((&*output.stdout, &*output.stderr), ("Hello.\n", ""));
}
