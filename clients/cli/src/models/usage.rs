//! `vantage usage`: colours the chart that the daemon lays out.

use std::io::{self, Write};

use clap::Args;
use console::{Style, Term};
use vantage_protocol::{ChartSpan, ChartStyle, Problem, UsageReport};

use crate::client::{Client, fetch};
use crate::terminal::sanitize;

const MAX_WIDTH: u16 = 110;

#[derive(Args)]
pub struct Usage {
    /// How many days to cover, including today [default: 30]
    #[arg(long, short, value_parser = clap::value_parser!(u16).range(1..))]
    days: Option<u16>,
    /// Print the figures as JSON
    #[arg(long)]
    json: bool,
}

impl Usage {
    pub async fn run(self, client: &Client) -> Result<(), Problem> {
        let width = Term::stdout().size_checked().map_or(MAX_WIDTH, |(_, columns)| columns.min(MAX_WIDTH));
        let request = client.get("/v1/usage").query(&[("days", self.days), ("width", Some(width))]);
        let report: UsageReport = fetch(request.query(&[("zone", std::env::var("TZ").ok())])).await?;
        if self.json {
            crate::json::print(&report.totals);
        } else {
            let lines = report.chart.iter().map(|spans| spans.iter().map(paint).collect::<String>() + "\n");
            let _ = io::stdout().write_all(lines.collect::<String>().as_bytes());
        }
        Ok(())
    }
}

fn paint(span: &ChartSpan) -> String {
    let style = match span.style {
        ChartStyle::Plain => Style::new(),
        ChartStyle::Heading => Style::new().bold(),
        ChartStyle::Bar => Style::new().cyan(),
        ChartStyle::Muted => Style::new().dim(),
    };
    style.apply_to(sanitize(&span.text)).to_string()
}
