//! Markdown files with front matter, in which users define actions, agents, skills and rules.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use vantage_protocol::Row;

const SIZE_LIMIT: u64 = 1 << 20;
const DEPTH_LIMIT: usize = 8;

pub struct Document {
    path: PathBuf,
    /// The file's text, with every line ending converted to `\n`.
    text: String,
}

/// An error that makes a file unusable, with its location.
#[derive(Debug, Clone)]
pub struct DocumentError {
    pub path: PathBuf,
    pub line: usize,
    pub cause: String,
}

impl fmt::Display for DocumentError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.path.display(), self.line, self.cause)
    }
}

impl Document {
    /// Lists the files under `folder` that have one of the extensions, sorted by name. Each comes with its name, which
    /// is its path from `folder` without the extension. Links are followed, so the caller must check where a project's
    /// files really are.
    pub fn find(folder: &Path, extensions: &[&str]) -> Vec<(String, PathBuf)> {
        if !folder.is_dir() {
            return Vec::new();
        }
        let mut walk = WalkBuilder::new(folder);
        walk.standard_filters(false).hidden(true).follow_links(true).max_depth(Some(DEPTH_LIMIT));
        let paths = walk.sort_by_file_name(Ord::cmp).build().flatten().map(ignore::DirEntry::into_path);
        let with_name = |path: PathBuf| {
            path.extension().filter(|name| extensions.iter().any(|wanted| name.eq_ignore_ascii_case(wanted)))?;
            Some((path.strip_prefix(folder).ok()?.with_extension("").to_str()?.to_owned(), path))
        };
        paths.filter_map(with_name).collect()
    }

    pub fn read(path: &Path) -> Result<Self, DocumentError> {
        let invalid = |cause: String| DocumentError { path: path.into(), line: 1, cause };
        let mut bytes = Vec::new();
        // Opening a named pipe would block forever.
        if !path.metadata().map_err(|error| invalid(error.to_string()))?.is_file() {
            return Err(invalid("it is not a regular file".into()));
        }
        let read = File::open(path).and_then(|file| file.take(SIZE_LIMIT + 1).read_to_end(&mut bytes));
        if read.map_err(|error| invalid(error.to_string()))? as u64 > SIZE_LIMIT {
            return Err(invalid("the file is over 1 MiB".into()));
        }
        let document = Self::new(path, &encoding_rs::UTF_8.decode(&bytes).0);
        match document.text.find(['\0', char::REPLACEMENT_CHARACTER]) {
            Some(at) if str::from_utf8(&bytes).is_err() || document.text[at..].starts_with('\0') => {
                Err(document.error_at_offset(at, "this is not UTF-8; save the file as UTF-8"))
            }
            _ => Ok(document),
        }
    }

    pub fn new(path: &Path, text: &str) -> Self {
        Self { path: path.into(), text: text.replace("\r\n", "\n").replace('\r', "\n") }
    }

    /// Quotes the values of `keys` that are not valid YAML because of a `*`, a `{` or a colon. Other agents read such
    /// values as plain text.
    pub fn with_quoted_values(self, keys: &[&str]) -> Self {
        let Some((header, _)) = self.split().ok().filter(|(header, _)| !header.is_empty()) else { return self };
        let quoted = |line: &str| {
            let (key, value) = line.split_once(':').map(|(key, value)| (key, value.trim()))?;
            let needs_quotes = value.starts_with(['*', '{', '`', '@']) || value.contains(": ") || value.contains("] [");
            (needs_quotes && !value.starts_with(['"', '\'']) && keys.iter().any(|name| name.eq_ignore_ascii_case(key)))
                .then(|| format!("{key}: {}\n", Value::from(value)))
        };
        let fixed: String =
            header.split_inclusive('\n').map(|line| quoted(line).unwrap_or_else(|| line.into())).collect();
        Self { text: self.text.replacen(header, &fixed, 1), path: self.path.clone() }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Returns the unparsed front matter, which may be empty, and the body.
    pub fn split(&self) -> Result<(&str, &str), DocumentError> {
        let text = self.text.trim_start();
        let is_delimiter = |line: &str| line.trim_end() == "---";
        let mut lines = text.split_inclusive('\n');
        let Some(opening) = lines.next().filter(|line| is_delimiter(line)) else {
            return Ok((&text[..0], text.trim_end()));
        };
        let length: usize = lines.take_while(|line| !is_delimiter(line)).map(str::len).sum();
        let (header, rest) = text[opening.len()..].split_at(length);
        let unclosed = || self.error_at(opening, "the front matter has no closing `---`");
        Ok((header, rest.strip_prefix("---").ok_or_else(unclosed)?.trim()))
    }

    /// Returns the parsed front matter and the body. The front matter is JSON or YAML, with keys in any letter case.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<(T, &str), DocumentError> {
        let (header, body) = self.split()?;
        let header_error = |line: usize, cause: &dyn fmt::Display| {
            let start = self.error_at(header, cause);
            DocumentError { line: start.line + line.saturating_sub(1), ..start }
        };
        let fields: Option<Map<String, Value>> = if header.trim_start().starts_with('{') {
            jsonc_parser::parse_to_serde_value(header, &Default::default())
                .map_err(|error| header_error(error.line_display(), error.kind()))?
        } else {
            serde_saphyr::from_str(header).map_err(|error| {
                let line = error.location().map_or(1, |at| at.line());
                let cause = error.without_snippet().to_string();
                header_error(line as usize, &cause.split(" at line ").next().unwrap_or_default())
            })?
        };
        let fields: Map<_, _> = fields.into_iter().flatten().map(|(key, value)| (key.to_lowercase(), value)).collect();
        let typed = vantage_protocol::parse(&fields).map_err(|cause| {
            let key = cause.strip_prefix('`').and_then(|path| path.split(['`', '.', '[']).next());
            self.error_at_key(key.unwrap_or_default(), &cause)
        })?;
        Ok((typed, body))
    }

    /// Makes an error on the line that sets `key`, or on the first line if none does.
    pub fn error_at_key(&self, key: &str, cause: impl fmt::Display) -> DocumentError {
        let sets_key = |line: &&str| {
            let name = line.split_once(':').map(|(name, _)| name.trim_matches([' ', '\t', '{', '"', '\'']));
            name.is_some_and(|name| name.eq_ignore_ascii_case(key))
        };
        self.error_at(self.text.lines().find(sets_key).unwrap_or(&self.text), cause)
    }

    /// Makes an error on the line where `part` begins. `part` must be a slice of this document's text.
    pub fn error_at(&self, part: &str, cause: impl fmt::Display) -> DocumentError {
        self.error_at_offset(part.as_ptr().addr().saturating_sub(self.text.as_ptr().addr()), cause)
    }

    fn error_at_offset(&self, offset: usize, cause: impl fmt::Display) -> DocumentError {
        let line = self.text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1;
        DocumentError { path: self.path.clone(), line, cause: cause.to_string() }
    }
}

impl From<&DocumentError> for Row {
    fn from(DocumentError { path, line, cause }: &DocumentError) -> Self {
        Self { name: format!("{}:{line}", path.display()), detail: cause.clone(), broken: true }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn line_endings_change_nothing_and_a_fault_names_a_line_of_the_file(text in "(---\n|\n|key: |globs: |[-{}*:\"'\\[\\], a漢]){0,24}") {
            let read = |text: &str| {
                let document = Document::new(Path::new("a.md"), text).with_quoted_values(&["globs"]);
                document.parse::<Value>().map(|(header, body)| (header, body.to_owned())).map_err(|error| error.line)
            };
            prop_assert_eq!(read(&text), read(&text.replace('\n', "\r\n")));
            prop_assert!(read(&text).err().is_none_or(|line| (1..=text.lines().count() + 1).contains(&line)));
        }
    }
}
