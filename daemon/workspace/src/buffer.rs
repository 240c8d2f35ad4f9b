//! An editor's buffer as the bytes that saving it would write, so that edits treat buffers and files alike.

use vantage_protocol::BufferFormat;

use crate::Charset;

pub struct Buffer {
    pub bytes: Vec<u8>,
    pub format: Format,
    pub version: u64,
    pub modified: bool,
    /// Whether the user has typed in the buffer since the editor was last asked.
    pub typed: bool,
    /// Whether a save has changed the buffer, as a formatter does, since the editor was last asked.
    pub formatted: bool,
}

#[derive(Clone, Default)]
pub struct Format {
    crlf: bool,
    bom: bool,
    lacks_last_ending: bool,
    charset: Charset,
}

pub(crate) const BOM: &[u8] = b"\xef\xbb\xbf";

impl TryFrom<BufferFormat> for Format {
    type Error = String;

    fn try_from(BufferFormat { fileformat, fileencoding, bomb, endofline }: BufferFormat) -> Result<Self, String> {
        let charset = Charset::named(&fileencoding)
            .ok_or_else(|| format!("Vantage cannot change text in the encoding {fileencoding}"))?;
        if fileformat == "mac" {
            return Err("Vantage cannot change text whose lines end in a lone CR".into());
        }
        Ok(Self { crlf: fileformat == "dos", bom: bomb, lacks_last_ending: !endofline, charset })
    }
}

impl Format {
    /// `text` has `\n` after each line. An empty buffer still has one line, and no bytes. Fails if the text has a
    /// character that the encoding lacks, as saving the buffer would.
    pub fn encode(&self, text: &str) -> Result<Vec<u8>, String> {
        let text = text.strip_suffix('\n').filter(|rest| self.lacks_last_ending || rest.is_empty()).unwrap_or(text);
        let text = if self.crlf { &text.replace('\n', "\r\n") } else { text };
        let charset = self.charset;
        let bytes = charset.encode(text).map_err(|c| {
            format!("the buffer has `{c}`, which its encoding {charset} lacks. Remove it, or change 'fileencoding'")
        })?;
        Ok([if self.bom && charset == Charset::Utf8 { BOM } else { b"" }, &bytes].concat())
    }

    /// The lines that a buffer of this format has for `bytes`.
    pub fn lines(&self, bytes: &[u8]) -> Vec<String> {
        let text = self.decode(bytes.strip_prefix(BOM).filter(|_| self.bom).unwrap_or(bytes));
        let lines = text.strip_suffix('\n').unwrap_or(&text).split('\n');
        lines.map(|line| line.strip_suffix('\r').filter(|_| self.crlf).unwrap_or(line).into()).collect()
    }

    pub fn decode(&self, bytes: &[u8]) -> String {
        self.charset.decode(bytes).into()
    }

    pub fn charset(&self) -> Charset {
        self.charset
    }
}
