//! Sets up the log. Each day has one file, and files are kept for a week.

use std::path::Path;

use tracing::level_filters::LevelFilter;
use tracing_appender::rolling::{InitError, RollingFileAppender, Rotation};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

const DAYS_KEPT: usize = 7;

pub fn start(folder: &Path) -> Result<(), InitError> {
    let files = RollingFileAppender::builder().rotation(Rotation::DAILY).max_log_files(DAYS_KEPT);
    let files = files.filename_prefix("vantage").filename_suffix("log").build(folder)?;
    let level = std::env::var("VANTAGE_LOG").ok().and_then(|level| level.parse().ok()).unwrap_or(LevelFilter::INFO);
    // Log only Vantage's own crates. Libraries log requests and replies verbatim, including API keys.
    let own_crates = Targets::new().with_target("vantage", level);
    tracing_subscriber::registry().with(tracing_subscriber::fmt::layer().with_writer(files)).with(own_crates).init();
    // A detached daemon has no stderr.
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
    Ok(())
}
