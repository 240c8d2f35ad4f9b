//! Which encoding an open file is edited in.

use vantage_workspace::{Charset, Format, blocking};

use super::OpenFile;

impl OpenFile<'_> {
    /// The encoding of the editor's buffer, or else the one that `.editorconfig` declares. The default is UTF-8.
    pub async fn charset(&self) -> Charset {
        let of_buffer = self.buffer_format().map(Format::charset);
        let path = self.place.real.clone();
        let bytes = self.bytes().unwrap_or_default().to_vec();
        blocking(move || {
            // An editor that does not report encodings says UTF-8 for every file.
            let of_buffer = of_buffer.filter(|charset| *charset != Charset::Utf8 || str::from_utf8(&bytes).is_ok());
            of_buffer.unwrap_or_else(|| Charset::declared_for(&path, &bytes))
        })
        .await
    }
}
