//! `vantage changes`: prints the pending hunks.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use console::style;
use vantage_protocol::{ChangeList, FileChanges, Hunk, LineCounts, Problem, shorten_id};

use crate::client::{Client, current_folder, fetch};
use crate::json;
use crate::location::shown;
use crate::terminal::{counted, one_line, print_stderr};

#[derive(Args)]
pub struct List {
    /// Only these files or folders
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Print one line for each file
    #[arg(long, conflicts_with = "json")]
    stat: bool,
    /// Print each file with its hunks as a line of JSON
    #[arg(long)]
    json: bool,
}

impl List {
    pub async fn run(self, client: &Client) -> Result<ExitCode, Problem> {
        let here = current_folder()?;
        let ChangeList { items, .. } = fetch(client.get("/v1/changes").query(&[("workspace", &here)])).await?;
        let mut ids: Vec<&str> = items.iter().flat_map(|file| &file.hunks).map(|hunk| hunk.id.as_str()).collect();
        ids.sort_unstable();
        let tops: Vec<_> = self.paths.iter().flat_map(|path| spellings(&Path::new(&here).join(path))).collect();
        let is_chosen = |file: &&FileChanges| tops.is_empty() || tops.iter().any(|top| file.path.starts_with(top));
        let files: Vec<_> = items.iter().filter(is_chosen).collect();
        if self.json {
            json::print_each(&files);
            return Ok(ExitCode::SUCCESS);
        }
        // A closed stdout is ignored, as after `| head`.
        let _ = self.print(&files, &ids);
        for file in files.iter().filter(|file| file.offered > 0) {
            print_stderr(&format!(
                "{} had {} that an editor never saved. To restore or discard them, use :VantageRestore in Neovim, or \
                 a code action of `vantage lsp` on line 1.",
                shown(&file.path),
                counted(file.offered, "hunk")
            ));
        }
        if files.iter().all(|file| file.hunks.is_empty()) {
            let has_others = items.iter().any(|file| !file.hunks.is_empty());
            print_stderr(if has_others {
                "No hunks are pending there, but other files have some."
            } else {
                "No hunks are pending."
            });
        }
        Ok(ExitCode::SUCCESS)
    }

    /// `ids` are those of all the workspace's hunks, in sorted order.
    fn print(&self, files: &[&FileChanges], ids: &[&str]) -> io::Result<()> {
        let mut stdout = BufWriter::new(io::stdout().lock());
        for file in files.iter().filter(|file| !file.hunks.is_empty()) {
            let path = shown(&file.path);
            if self.stat {
                let count = |hunk: &Hunk| LineCounts { added: hunk.count, removed: hunk.old.len() };
                let lines = file.hunks.iter().map(count).fold(LineCounts::default(), |sum, next| sum + next);
                writeln!(stdout, "{path}  {}  {lines}", counted(file.hunks.len(), "hunk"))?;
                continue;
            }
            for hunk in &file.hunks {
                let place = ids.partition_point(|id| *id < hunk.id.as_str());
                let adjacent = ids.iter().skip(place.saturating_sub(1)).take(3).copied();
                write_hunk(&mut stdout, &path, shorten_id(hunk.id.as_str(), adjacent), hunk)?;
            }
        }
        stdout.flush()
    }
}

/// Returns the real paths that a path can mean. The file may be a link, or may have been deleted with its folder.
fn spellings(path: &Path) -> Vec<PathBuf> {
    let resolved_from = |start: &Path| Some(start.canonicalize().ok()?.join(path.strip_prefix(start).ok()?));
    let link_itself = path.ancestors().skip(1).find_map(resolved_from);
    [path.canonicalize().ok(), link_itself].into_iter().flatten().collect()
}

fn write_hunk(out: &mut impl Write, path: &str, id: &str, hunk: &Hunk) -> io::Result<()> {
    let notes = [
        (hunk.whole_file, &*hunk.summary),
        (hunk.author_unknown, "the author is unknown"),
        (hunk.mixed, "another program has changed these lines too"),
    ];
    let notes: String = notes.iter().filter(|(applies, _)| *applies).map(|(_, note)| format!(" ({note})")).collect();
    let location = style(format!("{path}:{}", hunk.line)).bold();
    writeln!(out, "{location}  {}{}", style(format!("[{id}]")).dim(), one_line(&notes))?;
    for line in &hunk.old {
        writeln!(out, "{}", style(format!("-{}", one_line(line))).red())?;
    }
    for line in &hunk.new {
        writeln!(out, "{}", style(format!("+{}", one_line(line))).green())?;
    }
    writeln!(out)
}
