//! An editor's buffer as the bytes that saving it would write, so that edits treat buffers and files alike.

use encoding_rs::{Encoding, UTF_8, mem};
use vantage_protocol::BufferFormat;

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

#[derive(Clone, Copy, Default)]
enum Charset {
    #[default]
    Utf8,
    /// Vim's fallback, which keeps every byte. `encoding_rs` reads the label `latin1` as Windows-1252, which differs.
    Latin1,
    Other(&'static Encoding),
}

const BOM: &[u8] = b"\xef\xbb\xbf";

impl TryFrom<BufferFormat> for Format {
    type Error = String;

    fn try_from(BufferFormat { fileformat, fileencoding, bomb, endofline }: BufferFormat) -> Result<Self, String> {
        let charset = match &*fileencoding {
            "" | "utf-8" => Charset::Utf8,
            "latin1" => Charset::Latin1,
            other => Encoding::for_label(other.as_bytes())
                .filter(|encoding| encoding.is_ascii_compatible() && *encoding != UTF_8)
                .map(Charset::Other)
                .ok_or_else(|| format!("Vantage cannot change text in the encoding {other}"))?,
        };
        if fileformat == "mac" {
            return Err("Vantage cannot change text whose lines end in a lone CR".into());
        }
        Ok(Self { crlf: fileformat == "dos", bom: bomb, lacks_last_ending: !endofline, charset })
    }
}

impl Format {
    /// `text` has `\n` after each line. An empty buffer still has one line, and no bytes.
    pub fn encode(&self, text: &str) -> Vec<u8> {
        let text = text.strip_suffix('\n').filter(|rest| self.lacks_last_ending || rest.is_empty()).unwrap_or(text);
        let text = if self.crlf { &text.replace('\n', "\r\n") } else { text };
        match self.charset {
            Charset::Utf8 => [if self.bom { BOM } else { b"" }, text.as_bytes()].concat(),
            Charset::Latin1 => text.chars().map(|c| u8::try_from(c).unwrap_or(b'?')).collect(),
            Charset::Other(encoding) => encoding.encode(text).0.into(),
        }
    }

    /// The lines that a buffer of this format has for `bytes`.
    pub fn lines(&self, bytes: &[u8]) -> Vec<String> {
        let text = self.decode(bytes.strip_prefix(BOM).filter(|_| self.bom).unwrap_or(bytes));
        let lines = text.strip_suffix('\n').unwrap_or(&text).split('\n');
        lines.map(|line| line.strip_suffix('\r').filter(|_| self.crlf).unwrap_or(line).into()).collect()
    }

    pub fn decode(&self, bytes: &[u8]) -> String {
        match self.charset {
            Charset::Utf8 => String::from_utf8_lossy(bytes).into(),
            Charset::Latin1 => mem::decode_latin1(bytes).into(),
            Charset::Other(encoding) => encoding.decode_without_bom_handling(bytes).0.into(),
        }
    }
}
