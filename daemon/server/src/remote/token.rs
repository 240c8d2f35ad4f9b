//! The bearer token. It is kept in a file, so clients can still use it after the daemon restarts.

use std::fs::{File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

use subtle::ConstantTimeEq;

const RANDOM_BYTES: usize = 32;
/// The minimum length of a token that the user wrote.
const MIN_LENGTH: usize = 16;

#[derive(Clone)]
pub struct Token(String);

/// Returns a new secret. It is hexadecimal, so it needs no quoting in a shell and never looks like an option.
pub fn random_hex() -> io::Result<String> {
    let mut random = [0; RANDOM_BYTES];
    getrandom::fill(&mut random).map_err(io::Error::other)?;
    Ok(random.iter().map(|byte| format!("{byte:02x}")).collect())
}

impl Token {
    /// Reads the token from the file. If the file is missing or empty, generates a token and writes it there.
    pub fn load(path: &Path) -> io::Result<Self> {
        let mut text = String::new();
        match File::open(path).and_then(|mut file| file.read_to_string(&mut text)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => {}
        }
        match text.trim_start_matches('\u{feff}').trim() {
            "" => Self::generate(path),
            token if token.len() >= MIN_LENGTH && token.bytes().all(|byte| byte.is_ascii_graphic()) => {
                Ok(Self(token.into()))
            }
            _ => Err(io::Error::other(format!(
                "a token is {MIN_LENGTH} or more ASCII characters with no spaces. Remove the file to get a new one"
            ))),
        }
    }

    pub fn matches(&self, presented: &str) -> bool {
        self.0.as_bytes().ct_eq(presented.as_bytes()).into()
    }

    fn generate(path: &Path) -> io::Result<Self> {
        let token = random_hex()?;
        let mut file = File::options().write(true).create(true).truncate(true).mode(0o600).open(path)?;
        file.set_permissions(Permissions::from_mode(0o600))?;
        file.write_all(token.as_bytes())?;
        Ok(Self(token))
    }
}
