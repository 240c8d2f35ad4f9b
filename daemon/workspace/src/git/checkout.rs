//! Reads files as a checkout would write them, after filters such as line ending conversion. One process reads them all.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout};
use vantage_protocol::HunkId;

use super::{ChangedFile, Git, git};
use crate::{Error, Result};

/// The process starts at the first read, and ends when the reader is dropped.
pub struct CheckoutReader {
    top: PathBuf,
    process: Option<Process>,
}

struct Process {
    _child: Child,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
}

impl CheckoutReader {
    pub fn new(top: &Path) -> Self {
        Self { top: top.into(), process: None }
    }

    /// Returns the base's version of the file.
    pub async fn base_of(&mut self, file: &ChangedFile) -> Result<Vec<u8>> {
        let ChangedFile { old_blob, old_path, .. } = file;
        // A request is one line, and git skips the white space after the blob's id.
        if !old_path.contains(['\n', '\r']) && !old_path.starts_with([' ', '\t']) {
            let process = self.process.take().map_or_else(|| Process::start(&self.top), Ok);
            let mut process = process.map_err(|error| Error::Git(error.to_string()))?;
            if let Ok(bytes) = process.read(old_blob, old_path).await {
                self.process = Some(process);
                return Ok(bytes);
            }
        }
        // If the shared process has failed, this one says why.
        git(&self.top, ["cat-file", "--filters", &format!("--path={old_path}"), old_blob]).await
    }
}

impl Process {
    fn start(top: &Path) -> io::Result<Self> {
        let mut child = Git::new(top).spawn(["cat-file", "--batch=%(objecttype)", "--filters"])?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (requests, replies) = pipes.ok_or(ErrorKind::BrokenPipe)?;
        Ok(Self { _child: child, requests, replies: BufReader::new(replies) })
    }

    /// Git reports a file's size before its filters have run. A request for a random name therefore marks the end.
    async fn read(&mut self, blob: &str, path: &str) -> io::Result<Vec<u8>> {
        let marker = format!("end-{}", HunkId::generate());
        self.requests.write_all(format!("{blob} {path}\n{marker}\n").as_bytes()).await?;
        let end = format!("\n{marker} missing\n");
        let mut reply = Vec::new();
        while !reply.ends_with(end.as_bytes()) {
            if self.replies.read_until(b'\n', &mut reply).await? == 0 {
                return Err(ErrorKind::UnexpectedEof.into());
            }
        }
        let content = reply[..reply.len() - end.len()].strip_prefix(b"blob\n");
        Ok(content.ok_or(ErrorKind::NotFound)?.into())
    }
}
