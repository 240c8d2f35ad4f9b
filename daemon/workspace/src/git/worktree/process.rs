//! Runs git for the work on worktrees, and words its failures.

use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};

use crate::git::command::offline_git;

/// The first version whose `merge-tree` can merge without a working tree.
const OLDEST_GIT: [u32; 2] = [2, 38];

/// Fails if git is missing or too old.
pub fn check_git() -> io::Result<()> {
    static IS_SUITABLE: AtomicBool = AtomicBool::new(false);
    if IS_SUITABLE.load(Ordering::Relaxed) {
        return Ok(());
    }
    let printed = text(&mut git_in(Path::new("/"), ["version"]))?;
    let version = printed.split(' ').nth(2).unwrap_or_default();
    let numbers: Vec<u32> = version.split('.').map_while(|number| number.parse().ok()).collect();
    if numbers[..] < OLDEST_GIT[..] {
        let [major, minor] = OLDEST_GIT;
        return Err(io::Error::other(format!("it needs git {major}.{minor} or later, and this is {version}")));
    }
    IS_SUITABLE.store(true, Ordering::Relaxed);
    Ok(())
}

/// A command for the repository whose top folder is `top`. Git never falls back on a repository further up.
pub fn git_in<'a>(top: &Path, arguments: impl IntoIterator<Item = &'a str>) -> Command {
    let mut command = offline_git(top);
    command.env("GIT_CEILING_DIRECTORIES", top.parent().unwrap_or(top)).stderr(Stdio::piped());
    for name in ["GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES"] {
        command.env_remove(name);
    }
    // A full disk is recognised by its message.
    command.env("LC_ALL", "C").args(arguments);
    command
}

pub fn run(command: &mut Command) -> io::Result<Vec<u8>> {
    succeeded(command.output().map_err(cannot_start)?)
}

/// Returns the output as text, without the line break at its end.
pub fn text(command: &mut Command) -> io::Result<String> {
    run(command).map(|output| trimmed(&output))
}

pub fn trimmed(output: &[u8]) -> String {
    String::from_utf8_lossy(output).trim_end().into()
}

pub fn run_with_input(command: &mut Command, input: &[u8]) -> io::Result<Vec<u8>> {
    run_with_writer(command, |stdin| stdin.write_all(input))
}

pub fn run_with_writer(
    command: &mut Command,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()> + Send,
) -> io::Result<Vec<u8>> {
    succeeded(output_with_writer(command, write)?)
}

/// Like `run_with_writer`, but leaves the exit code to the caller.
pub fn output_with_writer(
    command: &mut Command,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()> + Send,
) -> io::Result<Output> {
    let mut child = command.stdin(Stdio::piped()).spawn().map_err(cannot_start)?;
    let mut stdin = io::BufWriter::with_capacity(1 << 16, child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?);
    std::thread::scope(|scope| {
        let writing = scope.spawn(move || write(&mut stdin).and_then(|()| stdin.flush()));
        let output = child.wait_with_output();
        match joined(writing) {
            // A broken pipe only means that git has failed, and git's own message says why.
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error),
            _ => output,
        }
    })
}

pub fn succeeded(output: Output) -> io::Result<Vec<u8>> {
    if output.status.success() {
        return Ok(output.stdout);
    }
    let message = trimmed(&output.stderr);
    if ["No space left", "Out of diskspace", "quota exceeded"].iter().any(|sign| message.contains(sign)) {
        return Err(io::Error::new(io::ErrorKind::StorageFull, "the disk is full"));
    }
    Err(io::Error::other(format!("git failed: {message}")))
}

pub fn joined<T>(thread: std::thread::ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// The fields of an output that git has written with `-z`.
pub fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|field| !field.is_empty())
}

pub fn as_path(name: &[u8]) -> &Path {
    Path::new(std::ffi::OsStr::from_bytes(name))
}

/// Adds the path to an error's message.
pub fn at<T>(path: &Path, outcome: io::Result<T>) -> io::Result<T> {
    outcome.map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))
}

fn cannot_start(error: io::Error) -> io::Error {
    io::Error::other(format!("git cannot be started ({error}). Check that it is installed"))
}
