//! `vantage backup`: copies the database, even while the daemon runs.

use std::path::{PathBuf, absolute};
use std::process::ExitCode;

use vantage_config::Paths;
use vantage_protocol::{ErrorCode, NewBackup, Problem};

use crate::client::fetch;
use crate::launch;
use crate::terminal::print_line;

#[derive(clap::Args)]
pub struct Backup {
    /// A new file, or a folder to create one in. By default, the database's folder
    path: Option<PathBuf>,
}

impl Backup {
    pub async fn run(self, paths: &Paths) -> Result<ExitCode, Problem> {
        let unusable = |error| ErrorCode::InvalidRequest.because(format!("Cannot use that path: {error}."));
        let request = NewBackup { path: self.path.map(absolute).transpose().map_err(unusable)? };
        let backup: vantage_protocol::Backup =
            fetch(launch::connect(paths).await?.post("/v1/backup", &request)).await?;
        print_line(&backup.path.to_string_lossy());
        Ok(ExitCode::SUCCESS)
    }
}
