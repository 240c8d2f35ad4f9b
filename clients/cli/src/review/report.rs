//! Formats a review for people to read in a terminal.

use std::fmt::Write;
use std::io::IsTerminal;

use console::{Style, style};
use vantage_protocol::{DraftComment, Fix, Review, ReviewDraft, Severity, shorten_id};

use crate::terminal::{one_line, sanitize};

pub fn text(review: &Review) -> String {
    let mut text = String::new();
    if !review.summary.is_empty() {
        let _ = writeln!(text, "{}\n", sanitize(&review.summary));
    }
    if review.reading_order.len() > 1 {
        let _ = writeln!(text, "Reading order: {}\n", one_line(&review.reading_order.join(", ")));
    }
    for finding in &review.findings {
        let colour = match finding.severity {
            Severity::Error => Style::new().red(),
            Severity::Warning => Style::new().yellow(),
            Severity::Note => Style::new().cyan(),
        };
        let location = style(one_line(&finding.location())).bold();
        let severity = colour.bold().apply_to(finding.severity.name());
        let id = style(format!("[{}]{}", finding.id, finding.label_text())).dim();
        let _ = writeln!(text, "{location}: {severity}: {}{} {id}", one_line(&finding.title), finding.side_note());
        let _ = writeln!(text, "    {}", style(format!("│ {}", one_line(&finding.anchor))).dim());
        for line in sanitize(&finding.description).lines() {
            let _ = writeln!(text, "    {line}");
        }
        for line in finding.fix.iter().flat_map(Fix::patch) {
            let colour = if line.starts_with('-') { Style::new().red() } else { Style::new().green() };
            let _ = writeln!(text, "    {}", colour.apply_to(one_line(&line)));
        }
        for line in sanitize(finding.proof.as_deref().unwrap_or_default()).lines() {
            let _ = writeln!(text, "    {}", style(format!("┆ {line}")).dim());
        }
        text.push('\n');
    }
    for line in review.fixed_lines().chain(review.omissions()) {
        let _ = writeln!(text, "{}", one_line(&line));
    }
    text + &one_line(&review.headline())
}

/// One line for each review.
pub fn list(reviews: &[Review]) -> String {
    // The first 12 digits are the time in milliseconds, so no review outside this list starts with them.
    let shown_id = |review: &Review| {
        let length = shorten_id(&review.id, reviews.iter().map(|other| &*other.id)).len().max(12);
        review.id.get(..length).filter(|_| std::io::stdout().is_terminal()).unwrap_or(&review.id).to_owned()
    };
    let line = |review: &Review| {
        let time =
            review.created_at.map(|time| time.to_zoned(jiff::tz::TimeZone::system()).strftime("%F %R").to_string());
        let title = review.pull_request.as_ref().map(|link| format!(" {}", link.title)).unwrap_or_default();
        format!("{}  {:16}  {}\n", shown_id(review), time.unwrap_or_default(), one_line(&(review.headline() + &title)))
    };
    if reviews.is_empty() { "No reviews.".into() } else { reviews.iter().map(line).collect() }
}

/// What would be posted, without the hidden markers.
pub fn draft(ReviewDraft { pull_request, body, comments, .. }: &ReviewDraft) -> String {
    let visible = |body: &str| body.rsplit_once("\n\n").map_or(body, |(text, _)| text).to_owned();
    let mut text = format!("This would be posted to {}:\n\n{}", pull_request.url, visible(body));
    for DraftComment { path, line, body, .. } in comments {
        let _ = write!(text, "\n\n=== {path}:{line}\n{}", visible(body));
    }
    text
}
