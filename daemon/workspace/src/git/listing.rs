//! Lists the files of a working tree that git does not track.

use std::path::Path;

use vantage_protocol::{ErrorCode, Problem};

use super::Git;

/// The files that git neither tracks nor ignores. A nested repository is one entry, which ends in `/`.
pub async fn untracked_files(root: &Path) -> Result<Vec<String>, Problem> {
    list_others(root, &[]).await
}

/// The files that git ignores. A folder that is ignored as a whole is one entry.
pub async fn ignored_files(root: &Path) -> Result<Vec<String>, Problem> {
    list_others(root, &["--ignored", "--directory"]).await
}

/// The paths among these that git ignores. Git never ignores a file that it tracks.
pub async fn ignored_among(root: &Path, paths: &[String]) -> Vec<String> {
    let mut ignored = Vec::new();
    for path in paths {
        // This command refuses literal pathspecs. With `./` in front, no character of the path is special.
        let arguments = ["--no-literal-pathspecs", "check-ignore", "--quiet", "--", &format!("./{path}")];
        if Git::new(root).run(arguments).await.is_ok() {
            ignored.push(path.clone());
        }
    }
    ignored
}

/// Why a name from one of git's listings cannot be used to open the file, if so. The listings are decoded as UTF-8.
pub fn unusable_name(name: &str) -> Option<&'static str> {
    name.contains(char::REPLACEMENT_CHARACTER).then_some("its name is not UTF-8")
}

pub fn listing_error(cause: impl std::fmt::Display) -> Problem {
    ErrorCode::InvalidRequest.because(format!("Cannot list the changes: {cause}."))
}

async fn list_others(root: &Path, options: &[&str]) -> Result<Vec<String>, Problem> {
    let arguments = [&["ls-files", "-z", "--others", "--exclude-standard"], options].concat();
    let listing = Git::new(root).text(arguments).await.map_err(listing_error)?;
    Ok(listing.split_terminator('\0').map(Into::into).collect())
}
