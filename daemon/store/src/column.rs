//! Converts values to and from columns. A unit enum is stored under its JSON name, and a path is stored as its bytes.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Result;

pub fn name(variant: impl Serialize) -> Result<String> {
    Ok(serde_json::from_value(serde_json::to_value(variant)?)?)
}

pub fn variant<T: DeserializeOwned>(name: String) -> Result<T> {
    Ok(serde_json::from_value(Value::String(name))?)
}

pub fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

pub fn path(bytes: Vec<u8>) -> PathBuf {
    OsString::from_vec(bytes).into()
}

/// Returns two values between which the paths under `folder` sort, and no other paths do.
pub fn bounds_under(folder: &Path) -> [Vec<u8>; 2] {
    let prefix = bytes(folder).strip_suffix(b"/").unwrap_or(bytes(folder));
    [b'/', b'/' + 1].map(|last| [prefix, &[last]].concat())
}
