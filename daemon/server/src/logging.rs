//! Sets up the log. Each day has one file, and files are kept for a week.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use tracing::level_filters::LevelFilter;
use tracing_appender::rolling::{InitError, RollingFileAppender, Rotation};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::MakeWriter;
use tracing_subscriber::prelude::*;
use vantage_secrets::Filter;

const DAYS_KEPT: usize = 7;

pub fn start(folder: &Path, filter: Arc<Filter>) -> Result<(), InitError> {
    let files = RollingFileAppender::builder().rotation(Rotation::DAILY).max_log_files(DAYS_KEPT);
    let files = files.filename_prefix("vantage").filename_suffix("log").build(folder)?;
    let log = Arc::new(MaskedLog { files, filter });
    let level = std::env::var("VANTAGE_LOG").ok().and_then(|level| level.parse().ok()).unwrap_or(LevelFilter::INFO);
    // Log only Vantage's own crates. Libraries log requests and replies verbatim, including API keys.
    let own_crates = Targets::new().with_target("vantage", level);
    tracing_subscriber::registry().with(tracing_subscriber::fmt::layer().with_writer(log)).with(own_crates).init();
    // A detached daemon has no stderr.
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
    Ok(())
}

struct MaskedLog {
    files: RollingFileAppender,
    filter: Arc<Filter>,
}

/// The subscriber writes each event in one call, so no secret is split.
impl Write for &MaskedLog {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        self.files.make_writer().write_all(self.filter.mask(&String::from_utf8_lossy(event)).as_bytes())?;
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.files.make_writer().flush()
    }
}
