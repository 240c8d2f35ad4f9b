//! Hashes of file contents.

use sha2::{Digest, Sha256};

pub fn digest(bytes: &[u8]) -> String {
    hex(&Sha256::digest(bytes))
}

/// A hash that ignores line endings and the byte order mark, so that saving a buffer does not change it.
pub fn revision(bytes: &[u8]) -> String {
    let mut hash = Sha256::new();
    let text = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes).trim_ascii_end();
    for part in text.split(|byte| *byte == b'\r') {
        hash.update(part);
    }
    hex(&hash.finalize())
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
