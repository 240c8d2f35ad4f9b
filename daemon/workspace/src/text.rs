//! Reading a file as text.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use vantage_protocol::BufferText;

use crate::disk::{EDIT_LIMIT, regular};
use crate::{Error, Place, Result, Workspace, blocking, revision};

/// A file is binary if it has a NUL within this many bytes. Git uses the same rule.
const SNIFFED_BYTES: u64 = 8000;

/// A file's text, without its byte order mark. The caller must handle bytes that are not UTF-8.
pub struct Text {
    pub reader: Box<dyn BufRead + Send>,
    /// Whether the text comes from an editor's buffer that has unsaved changes.
    pub unsaved: bool,
    /// The text's revision, or `None` for a file that is too large to change.
    pub revision: Option<String>,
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

fn open(place: &Place) -> Result<Text> {
    let failed = |error| place.failed(error);
    let size = regular(place)?.len();
    let mut file = File::open(&place.real).map_err(failed)?;
    let mut whole = Vec::new();
    if size <= EDIT_LIMIT {
        file.read_to_end(&mut whole).map_err(failed)?;
    }
    let revision = (size <= EDIT_LIMIT).then(|| revision(&whole));
    let decoded =
        DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(Cursor::new(whole).chain(file));
    let mut reader = BufReader::with_capacity(64 * 1024, decoded);
    let mut start = Vec::new();
    reader.by_ref().take(SNIFFED_BYTES).read_to_end(&mut start).map_err(failed)?;
    if start.contains(&0) {
        return Err(Error::Binary { path: place.to_string(), bytes: size });
    }
    Ok(Text { reader: Box::new(Cursor::new(start).chain(reader)), unsaved: false, revision })
}
