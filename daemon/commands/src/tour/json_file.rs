//! Reading and writing the JSON files under `.vantage/`.

use std::fmt::Display;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use vantage_protocol::{ErrorCode, Problem};
use vantage_workspace::{Error, Image, Mode, Place, Workspace};

use crate::location::{self, Pointer};

pub const VERSION: u32 = 1;

pub struct JsonFile {
    pub path: &'static str,
    /// Tells the user how to create the file.
    pub remedy: &'static str,
}

impl JsonFile {
    pub async fn read<T: DeserializeOwned>(&self, workspace: &Workspace) -> Result<T, Problem> {
        let place = workspace.place_inside(self.path).map_err(|cause| self.unusable(cause))?;
        match location::read(workspace, &place).await {
            Ok(lines) => parse(&lines.into_vec().join("\n")).map_err(|cause| self.unusable(cause)),
            Err(Error::Missing(_)) => {
                let path = self.path;
                let root = workspace.root().display();
                let remedy = self.remedy;
                Err(ErrorCode::NotFound.because(format!("There is no {path} in {root}. {remedy}")))
            }
            Err(error) => Err(self.unusable(error)),
        }
    }

    /// The place to write the file. A link is refused, since a repository could point it at any of the user's files.
    pub fn place(&self, workspace: &Workspace) -> Result<Place, Problem> {
        let place = workspace.place(self.path);
        if place.real != place.named {
            let detail = format!("{} is a link to {place}, so Vantage will not write it. Remove the link.", self.path);
            return Err(ErrorCode::Forbidden.because(detail));
        }
        Ok(place)
    }

    pub async fn write(&self, workspace: &Workspace, content: &(impl Serialize + Sync)) -> Result<(), Problem> {
        let place = self.place(workspace)?;
        let failed = |cause: &dyn Display| ErrorCode::Conflict.because(format!("Cannot write {}: {cause}.", self.path));
        let json = serde_json::to_string_pretty(content).map_err(|error| failed(&error))? + "\n";
        let earlier = workspace.image(&place).await.map_err(|error| failed(&error))?;
        let mode = earlier.as_ref().map_or_else(Mode::for_new_file, |earlier| earlier.mode);
        workspace
            .replace(&place, earlier, Some(Image { bytes: json.into(), mode }))
            .await
            .map_err(|error| failed(&error))
    }

    pub fn unusable(&self, cause: impl Display) -> Problem {
        ErrorCode::InvalidRequest.because(format!("Cannot load {}: {cause}. {}", self.path, self.remedy))
    }

    /// Fails if the list is empty or has a line number of 0.
    pub fn check<'a>(&self, pointers: impl Iterator<Item = &'a Pointer>) -> Result<(), Problem> {
        let mut pointers = pointers.peekable();
        pointers.peek().ok_or_else(|| self.unusable("it points at nothing"))?;
        let at_line_zero = pointers.find(|pointer| pointer.line == 0);
        at_line_zero.map_or(Ok(()), |pointer| Err(self.unusable(pointer.error("lines count from 1"))))
    }
}

fn parse<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    let json: Value = serde_json::from_str(text).map_err(|error| match error.is_eof() {
        true => format!("it ends half-way, at line {}; its author may still be writing", error.line()),
        false => format!("it is not JSON: {error}"),
    })?;
    match &json["version"] {
        version if *version == VERSION => vantage_protocol::parse(&json),
        version => Err(format!("its `version` must be {VERSION}, not {version}")),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::location::tests::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn only_a_whole_file_is_read(description in "\\PC{0,30}", cut: prop::sample::Index) {
            let content = json!({ "version": 1, "file": "a", "line": 1, "description": description });
            let text = format!("{content:#}");
            prop_assert_eq!(parse::<Pointer>(&text).map(|pointer| pointer.description), Ok(description));
            let start = &text[..text.floor_char_boundary(cut.index(text.len()))];
            prop_assert!(parse::<Pointer>(start).is_err_and(|cause| cause.contains("half-way")));
        }
    }
}
