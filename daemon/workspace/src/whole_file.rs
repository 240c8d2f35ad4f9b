//! Reading all of a file that a model, a tour or a diff names.

use std::io::{self, Read};

use crate::{Place, Workspace};

pub(crate) const WHOLE_FILE_LIMIT: u64 = 16 << 20;

impl Workspace {
    /// Like `place`, but fails if the path leads out of the workspace, directly or through a link.
    pub fn place_inside(&self, file: &str) -> Result<Place, String> {
        let place = self.place(file);
        match place.real.strip_prefix(self.root()) {
            Ok(rest) if rest.as_os_str().is_empty() => Err(format!("`{file}` names no file")),
            Ok(_) => Ok(place),
            Err(_) => Err(format!("`{file}` is outside the workspace")),
        }
    }

    /// The text of a file as the user sees it. Fails for a file over 16 MiB.
    pub async fn read_whole(&self, place: &Place) -> crate::Result<String> {
        let text = self.read(place, |text| {
            let mut bytes = Vec::new();
            match text.reader.take(WHOLE_FILE_LIMIT + 1).read_to_end(&mut bytes)? as u64 {
                0..=WHOLE_FILE_LIMIT => Ok(String::from_utf8_lossy(&bytes).into_owned()),
                _ => Err(io::Error::other("it is over 16 MiB")),
            }
        });
        text.await
    }
}
