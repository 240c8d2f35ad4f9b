//! Puts the real values back into the text of an edit.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::HashMap;
use std::fmt;

use crate::filter::{Filter, merge};
use crate::placeholder::{SecretId, placeholders};

/// A file holds a value of this length wherever the value occurs. A shorter value must also be masked in that file.
const DISTINCTIVE_BYTES: usize = 12;

/// Restores the placeholders in text that is written to one file.
pub struct Restorer<'a> {
    filter: &'a Filter,
    /// The file's present text.
    file: &'a str,
    /// The user has agreed that the file gets values that it does not hold yet.
    may_add: bool,
    in_file: OnceCell<HashMap<SecretId, &'a str>>,
}

/// Each variant has the placeholder.
#[derive(Debug, PartialEq)]
pub enum RestoreError {
    NotInFile(String),
    Unknown(String),
    /// The file has both the value and the placeholder's own text.
    Ambiguous(String),
    /// The text has the placeholder's id in another spelling.
    Misspelled(String),
}

impl<'a> Restorer<'a> {
    pub fn new(filter: &'a Filter, file: &'a str, may_add: bool) -> Self {
        Self { filter, file, may_add, in_file: OnceCell::new() }
    }

    pub fn restore<'t>(&self, text: &'t str) -> Result<Cow<'t, str>, RestoreError> {
        let mut restored = String::new();
        let mut position = 0;
        for (range, id) in placeholders(text) {
            restored.extend([&text[position..range.start], &self.value(&text[range.clone()], id)?]);
            position = range.end;
        }
        let restored: Cow<'_, str> = if position == 0 { text.into() } else { (restored + &text[position..]).into() };
        let misspelled = self.filter.mentioned_ids(&restored).find(|id| !self.file.contains(&id.to_string()));
        misspelled.map_or(Ok(restored), |id| Err(RestoreError::Misspelled(id.placeholder())))
    }

    fn value<'t>(&'t self, placeholder: &'t str, id: Option<SecretId>) -> Result<Cow<'t, str>, RestoreError> {
        let held = id.and_then(|id| self.in_file().get(&id));
        match (held, self.file.contains(placeholder)) {
            (Some(_), true) => Err(RestoreError::Ambiguous(placeholder.into())),
            (Some(value), false) => Ok((*value).into()),
            // The file really has this text, as a saved conversation does.
            (None, true) => Ok(placeholder.into()),
            (None, false) => {
                let value = id.and_then(|id| self.filter.value_of(id));
                let value = value.ok_or_else(|| RestoreError::Unknown(placeholder.into()))?;
                match self.may_add || (value.len() >= DISTINCTIVE_BYTES && self.file.contains(&value)) {
                    true => Ok(value.into()),
                    false => Err(RestoreError::NotInFile(placeholder.into())),
                }
            }
        }
    }

    fn in_file(&self) -> &HashMap<SecretId, &'a str> {
        self.in_file.get_or_init(|| {
            let secrets = merge(self.filter.find(self.file)).into_iter().map(|found| &self.file[found.range]);
            secrets.map(|secret| (self.filter.id_of(secret), secret)).collect()
        })
    }
}

impl fmt::Display for RestoreError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotInFile(placeholder) => write!(f, "{placeholder} stands for a secret that the file does not hold"),
            Self::Unknown(placeholder) => write!(
                f,
                "{placeholder} stands for no secret that is known now. Read the file again, and copy each placeholder exactly"
            ),
            Self::Ambiguous(placeholder) => write!(
                f,
                "the file has both the text {placeholder} and the secret that it stands for. Edit only other lines"
            ),
            Self::Misspelled(placeholder) => {
                write!(
                    f,
                    "the text has a changed copy of {placeholder}. Copy the placeholder exactly, with its brackets"
                )
            }
        }
    }
}

impl std::error::Error for RestoreError {}
