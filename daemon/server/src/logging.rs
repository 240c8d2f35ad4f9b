//! The log: a file a day, of which a week is kept.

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
    // Only Vantage's own crates: libraries log requests and replies verbatim, keys included.
    let own = Targets::new().with_target("vantage", level);
    tracing_subscriber::registry().with(tracing_subscriber::fmt::layer().with_writer(files)).with(own).init();
    // A detached daemon has no stderr.
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
    Ok(())
}
