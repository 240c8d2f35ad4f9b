//! Reading a file as text.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use rustix::fs::{Mode, OFlags};
use vantage_protocol::BufferText;

use crate::disk::{EDIT_LIMIT, regular};
use crate::{Charset, Error, Place, Result, Workspace, blocking, revision};

/// A file is binary if it has a NUL within this many bytes. Git uses the same rule.
const SNIFFED_BYTES: u64 = 8000;

/// A file's text, without its byte order mark. Text in an encoding that `.editorconfig` declares is converted to UTF-8.
/// The caller must handle any other bytes that are not UTF-8.
pub struct Text {
    pub reader: Box<dyn BufRead + Send>,
    /// Whether the text comes from an editor's buffer that has unsaved changes.
    pub unsaved: bool,
    /// The text's revision, or `None` for a file that is too large to change.
    pub revision: Option<String>,
    /// Whether the encoding of an editor's buffer could give the file another text or another revision.
    pub depends_on_encoding: bool,
}

impl Workspace {
    /// Passes the text at `place` to `consume`. That function may block, and need not read the whole text.
    pub async fn read<T: Send + 'static>(
        &self,
        place: &Place,
        consume: impl FnOnce(Text) -> io::Result<T> + Send + 'static,
    ) -> Result<T> {
        let buffer = self.unsaved(&place.real).await?;
        let place = place.clone();
        blocking(move || {
            let text = match buffer {
                Some(BufferText { text, .. }) => Text {
                    revision: Some(revision(text.as_bytes())),
                    depends_on_encoding: !text.is_ascii(),
                    reader: Box::new(Cursor::new(text)),
                    unsaved: true,
                },
                None => open(&place)?,
            };
            consume(text).map_err(|error| place.failed(error))
        })
        .await
    }
}

/// Reads a file from disk as `Workspace::read` decodes it. The text of a file over `limit` bytes is left out, so the
/// result is empty. Returns `None` for a binary file, a link, or a file that cannot be read. This function blocks.
pub fn read_text_file(real: &Path, limit: u64) -> Option<String> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(real, flags, Mode::empty()).ok()?);
    let size = file.metadata().ok().filter(|found| found.is_file())?.len();
    let mut bytes = Vec::with_capacity(size.min(limit) as usize);
    let mut file = file.take(SNIFFED_BYTES);
    file.read_to_end(&mut bytes).ok()?;
    let marked = Encoding::for_bom(&bytes);
    if marked.is_none() && bytes.contains(&0) {
        return None;
    } else if size > limit {
        return Some(String::new());
    }
    file.set_limit(size.saturating_sub(bytes.len() as u64));
    file.read_to_end(&mut bytes).ok()?;
    Some(match marked {
        Some((encoding, _)) => encoding.decode_with_bom_removal(&bytes).0.into_owned(),
        None => String::from_utf8(bytes).unwrap_or_else(|error| {
            Charset::declared_for(real, error.as_bytes()).decode(error.as_bytes()).into_owned()
        }),
    })
}

fn open(place: &Place) -> Result<Text> {
    let failed = |error| place.failed(error);
    let size = regular(place)?.len();
    let mut file = File::open(&place.real).map_err(failed)?;
    let mut whole = Vec::new();
    if size <= EDIT_LIMIT {
        file.read_to_end(&mut whole).map_err(failed)?;
    }
    let revision = (size <= EDIT_LIMIT).then(|| revision(&whole));
    let depends_on_encoding = str::from_utf8(&whole).is_err();
    let charset = if whole.is_ascii() { Charset::Utf8 } else { Charset::declared_for(&place.real, &whole) };
    if charset != Charset::Utf8 {
        whole = charset.decode(&whole).into_owned().into();
    }
    let decoded =
        DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(Cursor::new(whole).chain(file));
    let mut reader = BufReader::with_capacity(64 * 1024, decoded);
    let mut start = Vec::new();
    reader.by_ref().take(SNIFFED_BYTES).read_to_end(&mut start).map_err(failed)?;
    if start.contains(&0) {
        return Err(Error::Binary { path: place.to_string(), bytes: size });
    }
    Ok(Text { reader: Box::new(Cursor::new(start).chain(reader)), unsaved: false, revision, depends_on_encoding })
}
