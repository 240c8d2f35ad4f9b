//! Reads files as git stores them, through one `git cat-file --batch` process. No filter runs, and nothing is fetched.

use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::Arc;

use parking_lot::Mutex;

use super::command::offline_git;
use crate::disk::EDIT_LIMIT;
use crate::{blocking, digest};

const LFS_HEADER: &[u8] = b"version https://git-lfs.github.com/spec/v1\n";

/// The process starts at the first read, and ends when the reader is dropped.
pub struct BlobReader {
    top: PathBuf,
    blobs: Arc<Mutex<Blobs>>,
}

/// The blocking form of [`BlobReader`].
pub(crate) struct Blobs {
    folder: PathBuf,
    /// Git's options that say where the repository is.
    location: &'static [&'static str],
    process: Option<BatchProcess>,
}

struct BatchProcess {
    /// `None` only during the drop.
    child: Option<Child>,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
}

/// Whether a checkout of `blob` can give `content`: as it is, with converted line endings, or through Git LFS.
pub fn is_checkout_of(blob: &[u8], content: &[u8]) -> bool {
    blob == content || without_crlf(blob).eq(without_crlf(content)) || is_lfs_pointer_to(blob, content)
}

impl BlobReader {
    pub(super) fn new(top: &Path) -> Self {
        Self { top: top.into(), blobs: Arc::new(Mutex::new(Blobs::new(top))) }
    }

    /// The file at the absolute `path` in a revision such as `HEAD` or `ID^3`. Returns `None` if the revision has no
    /// such file, or if the file is over 16 MiB.
    pub async fn file(&self, revision: &str, path: &Path) -> Option<Vec<u8>> {
        let relative = path.strip_prefix(&self.top).ok()?;
        let name = [revision.as_bytes(), b":", relative.as_os_str().as_bytes()].concat();
        let blobs = self.blobs.clone();
        blocking(move || blobs.lock().read(&name)).await
    }
}

impl Blobs {
    pub fn new(top: &Path) -> Self {
        Self { folder: top.into(), location: &[], process: None }
    }

    /// This reader works even after the working tree of a submodule has been removed.
    pub fn in_git_folder(git_folder: &Path) -> Self {
        Self { folder: git_folder.into(), location: &["--git-dir=.", "--work-tree=."], process: None }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// `name` is a blob's id, or `REVISION:PATH`.
    pub fn read(&mut self, name: &[u8]) -> Option<Vec<u8>> {
        // A request is one line. Git before 2.38 has no other form of request.
        if name.contains(&b'\n') || name.contains(&b'\r') {
            let mut command = self.git();
            command.args(["rev-parse", "--verify", "--quiet", "--end-of-options"]).arg(OsStr::from_bytes(name));
            let output = command.output().ok().filter(|output| output.status.success())?;
            return self.request(output.stdout.trim_ascii());
        }
        self.request(name)
    }

    fn git(&self) -> Command {
        let mut command = offline_git(&self.folder);
        command.args(self.location);
        command
    }

    fn request(&mut self, name: &[u8]) -> Option<Vec<u8>> {
        // A process that has run for a while may have been killed, or its repository may have been replaced.
        if let Some(process) = &mut self.process {
            match process.request(name) {
                Ok(blob) => return blob,
                Err(_) => self.process = None,
            }
        }
        let mut process = BatchProcess::start(self.git())?;
        let blob = process.request(name).ok()?;
        self.process = Some(process);
        blob
    }
}

impl BatchProcess {
    fn start(mut command: Command) -> Option<Self> {
        let mut child = command.args(["cat-file", "--batch"]).stdin(Stdio::piped()).spawn().ok()?;
        let requests = child.stdin.take()?;
        let replies = BufReader::new(child.stdout.take()?);
        Some(Self { child: Some(child), requests, replies })
    }

    /// After an error, the process cannot take another request.
    fn request(&mut self, name: &[u8]) -> io::Result<Option<Vec<u8>>> {
        self.requests.write_all(&[name, b"\n"].concat())?;
        let mut header = Vec::new();
        if self.replies.read_until(b'\n', &mut header)? == 0 {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        // The header is `ID TYPE SIZE`, or the name and a word such as `missing`.
        let header = String::from_utf8_lossy(&header);
        let mut fields = header.trim_end().rsplit(' ');
        let Some(size) = fields.next().and_then(|size| size.parse::<u64>().ok()) else { return Ok(None) };
        if size > EDIT_LIMIT {
            return Err(ErrorKind::FileTooLarge.into());
        }
        let mut object = vec![0; size as usize + 1];
        self.replies.read_exact(&mut object)?;
        object.pop();
        Ok((fields.next() == Some("blob")).then_some(object))
    }
}

impl Drop for BatchProcess {
    fn drop(&mut self) {
        if let Some(mut child) = self.child.take() {
            let _ = child.kill();
            // The drop may happen on the async thread, which must not wait.
            let _ = std::thread::Builder::new().spawn(move || child.wait());
        }
    }
}

fn without_crlf(bytes: &[u8]) -> impl Iterator<Item = u8> {
    (0..bytes.len()).filter(|&at| !bytes[at..].starts_with(b"\r\n")).map(|at| bytes[at])
}

fn is_lfs_pointer_to(blob: &[u8], content: &[u8]) -> bool {
    let Some(fields) = blob.strip_prefix(LFS_HEADER) else { return false };
    let has_line = |line: String| fields.split(|byte| *byte == b'\n').any(|field| field == line.as_bytes());
    has_line(format!("size {}", content.len())) && has_line(format!("oid sha256:{}", digest(content)))
}
