//! Edits a file that is not UTF-8. A model reads and writes UTF-8, so the file is converted on the way in and out.
//!
//! If no encoding is declared for such a file, nothing can be converted. An edit may then change only ASCII text, or
//! delete whole lines.

use vantage_workspace::Charset;

use super::diff::{Chunk, chunks, lines, origins};

/// Why a change cannot be written in the file's encoding. The message is for the model and for the user.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum EncodingError {
    #[error(
        "the file's encoding is {charset}, which has no `{character}` (U+{:04X}). Write the text without that \
         character, or have the file converted to UTF-8",
        u32::from(*character)
    )]
    Lacks { charset: Charset, character: char },
    #[error(
        "line {line} has bytes that are not valid {charset}, and the change would replace them. Leave that line as it is"
    )]
    Malformed { charset: Charset, line: usize },
    #[error(
        "the file is not UTF-8, and the change at line {line} would add or alter text outside ASCII. Change only ASCII \
         text, or declare the file's encoding: set `charset` in .editorconfig (such as latin1, cp932 or gbk), or open \
         the file in Neovim with the right 'fileencoding'"
    )]
    Undeclared { line: usize },
}

/// Returns the bytes to write for a file that held `old`. `edited` is the new text in the form that [`to_utf8`] gives.
/// Lines that did not change keep their exact bytes.
pub fn from_utf8(charset: Charset, old: &[u8], edited: Vec<u8>) -> Result<Vec<u8>, EncodingError> {
    if charset == Charset::Utf8 {
        return check_undeclared(old, &edited).map(|()| edited);
    }
    let old_lines = lines(old);
    let old_text: Vec<_> = old_lines.iter().map(|line| charset.decode(line)).collect();
    let new_text: Vec<_> = lines(&edited).into_iter().map(String::from_utf8_lossy).collect();
    let mut bytes = Vec::with_capacity(edited.len());
    let is_malformed = |line: &str| line.contains(char::REPLACEMENT_CHARACTER);
    for Chunk { mut old, new } in chunks(&old_text, &new_text) {
        if let Some(index) = old.find(|index| !new.is_empty() && is_malformed(&old_text[*index])) {
            return Err(EncodingError::Malformed { charset, line: index + 1 });
        }
    }
    for (line, origin) in new_text.iter().zip(origins(&old_text, &new_text)) {
        let lacks = |character| EncodingError::Lacks { charset, character };
        match origin {
            Some(origin) => bytes.extend_from_slice(old_lines[origin]),
            None => bytes.extend_from_slice(&charset.encode_exactly(line).map_err(lacks)?),
        }
    }
    Ok(bytes)
}

/// Returns the file as the editing functions take it. If `charset` is UTF-8, bytes that are not valid stay as they are.
pub fn to_utf8(charset: Charset, bytes: &[u8]) -> Vec<u8> {
    if charset == Charset::Utf8 { bytes.into() } else { charset.decode(bytes).into_owned().into() }
}

fn check_undeclared(old: &[u8], new: &[u8]) -> Result<(), EncodingError> {
    if str::from_utf8(old).is_ok() {
        return Ok(());
    }
    let old = lines(old);
    let new = lines(new);
    let is_harmless = |chunk: &Chunk| {
        chunk.new.is_empty() || encoded_bytes(&old[chunk.old.clone()]) == encoded_bytes(&new[chunk.new.clone()])
    };
    match chunks(&old, &new).into_iter().find(|chunk| !is_harmless(chunk)) {
        Some(chunk) => Err(EncodingError::Undeclared { line: chunk.old.start + 1 }),
        None => Ok(()),
    }
}

/// The runs of bytes that may belong to characters outside ASCII. In Shift-JIS and GBK, the last byte of such a
/// character can look like an ASCII letter, digit or backslash.
fn encoded_bytes<'a>(lines: &[&'a [u8]]) -> Vec<&'a [u8]> {
    let continues = |byte: &u8, next: &u8| !byte.is_ascii() && (*next >= 0x40 || next.is_ascii_digit());
    lines.iter().flat_map(|line| line.chunk_by(continues)).filter(|run| !run.is_ascii()).collect()
}
