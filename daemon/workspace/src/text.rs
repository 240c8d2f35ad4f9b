//! Reading a file as text.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::{Error, Place, Result, Workspace, blocking};

/// A NUL this early makes a file binary, as it does for git.
const SNIFFED_BYTES: u64 = 8000;

/// A file's text, without its byte order mark. Bytes that are not UTF-8 are the reader's to replace.
pub struct Text {
    pub reader: Box<dyn BufRead + Send>,
    /// It is an editor's, and differs from the disk's.
    pub unsaved: bool,
}

impl Workspace {
    /// Hands the text at `place` to `consume`, which may block, and need not read all of it.
    pub async fn read<T: Send + 'static>(
        &self,
        place: &Place,
        consume: impl FnOnce(Text) -> io::Result<T> + Send + 'static,
    ) -> Result<T> {
        let (buffer, place) = (self.unsaved(&place.real).await?, place.clone());
        blocking(move || {
            let text = match buffer {
                Some(buffer) => Text { reader: Box::new(Cursor::new(buffer.text)), unsaved: true },
                None => Text { reader: Box::new(open(&place)?), unsaved: false },
            };
            consume(text).map_err(|error| place.failed(error))
        })
        .await
    }
}

fn open(place: &Place) -> Result<impl BufRead + Send + use<>> {
    let failed = |error| place.failed(error);
    let metadata = place.real.metadata().map_err(failed)?;
    if metadata.is_dir() {
        return Err(Error::Folder(place.to_string()));
    }
    // Opening a FIFO would wait for a writer.
    if !metadata.is_file() {
        return Err(Error::Special(place.to_string()));
    }
    let file = File::open(&place.real).map_err(failed)?;
    let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
    let mut reader = BufReader::with_capacity(64 * 1024, decoded);
    let mut start = Vec::new();
    reader.by_ref().take(SNIFFED_BYTES).read_to_end(&mut start).map_err(failed)?;
    if start.contains(&0) {
        return Err(Error::Binary { path: place.to_string(), bytes: metadata.len() });
    }
    Ok(Cursor::new(start).chain(reader))
}
