//! The encodings that a file can be edited in. An encoding is always declared, and is never guessed from the bytes.

use std::borrow::Cow;
use std::fmt;

use encoding_rs::{Encoding, UTF_8, mem};

/// Each of these encodings keeps ASCII as it is, and has no line break inside a character.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Charset {
    #[default]
    Utf8,
    /// Vim's fallback, which keeps every byte. `encoding_rs` reads the label `latin1` as Windows-1252, which differs.
    Latin1,
    /// Shift-JIS or EUC-JP as Vim reads them. `encoding_rs` has Microsoft's variants, which differ in `JIS_SYMBOLS`.
    Jis(&'static Encoding),
    Other(&'static Encoding),
}

/// The symbols that have the same bytes, as JIS reads them and as Microsoft does.
const JIS_SYMBOLS: [(char, char); 6] = [('〜', '～'), ('‖', '∥'), ('−', '－'), ('¢', '￠'), ('£', '￡'), ('¬', '￢')];

impl Charset {
    /// Takes Vim's names and the web's. Returns `None` for an encoding that cannot be edited, such as UTF-16.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase();
        let label = match name.trim_start_matches("8bit-").trim_start_matches("2byte-") {
            "" | "utf-8" | "utf8" | "utf-8-bom" => return Some(Self::Utf8),
            "latin1" | "latin-1" | "iso-8859-1" => return Some(Self::Latin1),
            "sjis" | "shift-jis" | "shift_jis" => return Some(Self::Jis(encoding_rs::SHIFT_JIS)),
            "euc-jp" | "eucjp" => return Some(Self::Jis(encoding_rs::EUC_JP)),
            "cp932" => "shift_jis",
            "cp51932" | "cp20932" => "euc-jp",
            "cp936" | "euc-cn" => "gbk",
            "cp54936" => "gb18030",
            "cp949" => "euc-kr",
            "cp950" => "big5",
            "cp874" => "windows-874",
            "macroman" => "macintosh",
            other => other,
        };
        let encoding = Encoding::for_label(label.as_bytes()).filter(|encoding| encoding.is_ascii_compatible())?;
        Some(if encoding == UTF_8 { Self::Utf8 } else { Self::Other(encoding) })
    }

    /// Bytes that are not valid in the encoding become U+FFFD.
    pub fn decode(self, bytes: &[u8]) -> Cow<'_, str> {
        match self {
            Self::Utf8 => String::from_utf8_lossy(bytes),
            Self::Latin1 => mem::decode_latin1(bytes),
            Self::Jis(encoding) => encoding.decode_without_bom_handling(bytes).0.chars().map(to_jis).collect(),
            Self::Other(encoding) => encoding.decode_without_bom_handling(bytes).0,
        }
    }

    /// Fails with the first character that the encoding lacks. The encoders write a few such characters as a similar
    /// one, for example `¥` as the byte for `\`. Use `encode_exactly` to refuse those too.
    pub fn encode(self, text: &str) -> Result<Cow<'_, [u8]>, char> {
        let lacks = |c: &char| self.try_encode(c.encode_utf8(&mut [0; 4])).is_none();
        self.try_encode(text).ok_or_else(|| text.chars().find(lacks).unwrap_or_default())
    }

    /// Fails with the first character that would not be read back as itself.
    pub fn encode_exactly(self, text: &str) -> Result<Cow<'_, [u8]>, char> {
        let bytes = self.encode(text)?;
        let is_same =
            |written: char, read: char| written == read || (matches!(self, Self::Jis(_)) && to_jis(written) == read);
        let changed = text.chars().zip(self.decode(&bytes).chars()).find(|(written, read)| !is_same(*written, *read));
        changed.map_or(Ok(bytes), |(written, _)| Err(written))
    }

    fn try_encode(self, text: &str) -> Option<Cow<'_, [u8]>> {
        match self {
            Self::Utf8 => Some(text.as_bytes().into()),
            Self::Latin1 => mem::is_str_latin1(text).then(|| mem::encode_latin1_lossy(text)),
            Self::Jis(encoding) => {
                let text: String = text.chars().map(to_microsoft).collect();
                Self::Other(encoding).try_encode(&text).map(|bytes| bytes.into_owned().into())
            }
            Self::Other(encoding) => {
                let (bytes, _, has_errors) = encoding.encode(text);
                (!has_errors).then_some(bytes)
            }
        }
    }
}

impl fmt::Display for Charset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Utf8 => "UTF-8",
            Self::Latin1 => "Latin-1",
            Self::Jis(encoding) | Self::Other(encoding) => encoding.name(),
        })
    }
}

fn to_jis(c: char) -> char {
    JIS_SYMBOLS.iter().find(|(_, microsoft)| *microsoft == c).map_or(c, |(jis, _)| *jis)
}

fn to_microsoft(c: char) -> char {
    JIS_SYMBOLS.iter().find(|(jis, _)| *jis == c).map_or(c, |(_, microsoft)| *microsoft)
}
