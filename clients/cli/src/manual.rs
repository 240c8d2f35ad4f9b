//! Generates shell completions and man pages from the definition of the command line.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use clap_complete::Shell;
use vantage_protocol::{ErrorCode, Problem};

pub fn completions(shell: Shell, mut command: clap::Command) -> ExitCode {
    // Write to a buffer first, because the library panics if stdout is closed.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "vantage", &mut script);
    io::stdout().write_all(&script).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

pub fn man_pages(folder: &Path, command: clap::Command) -> Result<ExitCode, Problem> {
    let written = std::fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(command, folder));
    written.map_err(|error| ErrorCode::Storage.because(format!("Cannot write to {}: {error}.", folder.display())))?;
    Ok(ExitCode::SUCCESS)
}
