//! The bearer token. It lasts as long as its file, so that clients outlive a restart.

use std::fs::{File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

use subtle::ConstantTimeEq;

const RANDOM_BYTES: usize = 32;
/// Of one that the user wrote.
const SHORTEST: usize = 16;

pub struct Token(String);

impl Token {
    /// The one in the file, or else a new one, which is written there.
    pub fn load(path: &Path) -> io::Result<Self> {
        let mut text = String::new();
        match File::open(path).and_then(|mut file| file.read_to_string(&mut text)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => {}
        }
        match text.trim_start_matches('\u{feff}').trim() {
            "" => Self::generate(path),
            own if own.len() >= SHORTEST && own.bytes().all(|byte| byte.is_ascii_graphic()) => Ok(Self(own.into())),
            _ => Err(io::Error::other(format!(
                "a token is {SHORTEST} or more ASCII characters with no spaces. Remove the file to get a new one"
            ))),
        }
    }

    pub fn is(&self, presented: &str) -> bool {
        self.0.as_bytes().ct_eq(presented.as_bytes()).into()
    }

    fn generate(path: &Path) -> io::Result<Self> {
        let mut random = [0; RANDOM_BYTES];
        getrandom::fill(&mut random).map_err(io::Error::other)?;
        // Hexadecimal, so that it needs no quoting and cannot pass for an option.
        let token: String = random.iter().map(|byte| format!("{byte:02x}")).collect();
        let mut file = File::options().write(true).create(true).truncate(true).mode(0o600).open(path)?;
        file.set_permissions(Permissions::from_mode(0o600))?;
        file.write_all(token.as_bytes())?;
        Ok(Self(token))
    }
}
