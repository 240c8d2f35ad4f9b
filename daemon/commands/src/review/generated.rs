//! Recognises the files that a program wrote, which a review leaves out.
//!
//! A change must not be able to hide a file from its reviewer by marking it. So an attribute or a comment counts only if
//! the base has it under the same path.

use std::collections::HashSet;

use vantage_protocol::Side;
use vantage_workspace::git::ChangedFile;

use super::versions::Versions;
use crate::location::Lines;

const LOCK_FILES: [&str; 5] = [".lock", "-lock.json", "-lock.yaml", "go.sum", "npm-shrinkwrap.json"];
const GENERATED_NAMES: [&str; 11] = [
    ".min.js",
    ".min.css",
    ".js.map",
    ".css.map",
    ".pb.go",
    ".pb.cc",
    ".pb.h",
    "_pb2.py",
    "_pb2_grpc.py",
    ".g.dart",
    ".snap",
];
const COMMENT_MARKS: [&str; 6] = ["//", "#", "/*", "*", "--", "<!--"];
/// The words that may come before "generated", as in "This file was automatically generated".
const OPENING_WORDS: [&str; 10] =
    ["this", "file", "code", "is", "was", "has", "been", "auto", "automatically", "machine"];
const HEADER_LINES: usize = 5;

/// Why the file is left out, if it is. `declared` has the paths that `.gitattributes` calls generated.
pub async fn reason(versions: &Versions, file: &ChangedFile, declared: &HashSet<String>) -> Option<&'static str> {
    let has_name = |endings: &[&str]| {
        [&file.path, &file.old_path].iter().all(|path| endings.iter().any(|ending| path.ends_with(ending)))
    };
    if has_name(&LOCK_FILES) {
        return Some("it is a lock file");
    }
    let is_marked = async |side| versions.lines(&file.path, side).await.is_ok_and(|lines| has_header(&lines));
    let is_generated = has_name(&GENERATED_NAMES)
        || file.path == file.old_path
            && (declared.contains(&file.path)
                || (file.status == 'D' || is_marked(Side::Right).await) && is_marked(Side::Left).await);
    is_generated.then_some("it is generated")
}

fn has_header(lines: &Lines) -> bool {
    lines.numbered().take(HEADER_LINES).any(|(_, line)| {
        let line = line[..line.floor_char_boundary(300)].trim_start().to_ascii_lowercase();
        let Some((opening, _)) = line.split_once("generated") else { return false };
        let mut words = opening.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
        let is_about_this_file = words.all(|word| OPENING_WORDS.contains(&word));
        let says_so = opening.ends_with('@') || line.contains("do not edit");
        is_about_this_file && says_so && COMMENT_MARKS.iter().any(|mark| line.starts_with(mark))
    })
}
