//! Formats a review for people to read, as terminal text or as Markdown.

use std::fmt::Write;

use console::{Style, style};
use vantage_protocol::markdown::{escaped, fenced};
use vantage_protocol::{DraftComment, Finding, Fix, LeftOut, Review, ReviewDraft, Severity, Side};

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
        let location = style(location(finding)).bold();
        let severity = colour.bold().apply_to(finding.severity.name());
        let id = style(format!("[{}]{}", finding.id, labels(finding))).dim();
        let _ = writeln!(text, "{location}: {severity}: {}{} {id}", one_line(&finding.title), side(finding));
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
    for line in fixed(review).chain(omissions(review)) {
        let _ = writeln!(text, "{}", one_line(&line));
    }
    text + &one_line(&summary(review))
}

pub fn markdown(review: &Review) -> String {
    let mut text = format!("# Review\n\n{}\n\n", escaped(&one_line(&summary(review))));
    if !review.summary.is_empty() {
        let _ = writeln!(text, "{}\n", escaped(&review.summary));
    }
    if review.reading_order.len() > 1 {
        let _ = writeln!(text, "Reading order: {}\n", escaped(&one_line(&review.reading_order.join(", "))));
    }
    for finding in &review.findings {
        let severity = finding.severity.name();
        let title = escaped(&finding.title);
        let _ = writeln!(
            text,
            "## {severity}: {title}\n\n{}{}{}\n",
            escaped(&location(finding)),
            side(finding),
            labels(finding)
        );
        let _ = writeln!(text, "{}\n\n{}\n", fenced("", &finding.anchor), escaped(&finding.description));
        if let Some(fix) = &finding.fix {
            let _ = writeln!(text, "{}\n", fenced("diff", &fix.patch().join("\n")));
        }
        if let Some(proof) = &finding.proof {
            let _ = writeln!(text, "{}\n", fenced("", proof));
        }
    }
    for (title, lines) in [("Fixed", fixed(review).collect::<Vec<_>>()), ("Omissions", omissions(review).collect())] {
        if !lines.is_empty() {
            let items: String = lines.iter().map(|line| format!("- {}\n", escaped(&one_line(line)))).collect();
            let _ = writeln!(text, "## {title}\n\n{items}");
        }
    }
    text
}

/// One line for each review.
pub fn list(reviews: &[Review]) -> String {
    let line = |review: &Review| {
        let time =
            review.created_at.map(|time| time.to_zoned(jiff::tz::TimeZone::system()).strftime("%F %R").to_string());
        let title = review.pull_request.as_ref().map(|link| format!(" {}", link.title)).unwrap_or_default();
        format!("{}  {:16}  {}\n", review.id, time.unwrap_or_default(), one_line(&(summary(review) + &title)))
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

/// Formats JSON with all control characters escaped. JSON itself escapes only the first 32, but terminals act on the
/// rest too.
pub fn json(value: &serde_json::Value) -> String {
    format!("{value:#}").chars().fold(String::new(), |mut text, c| {
        match c {
            '\x7f'..='\u{9f}' => drop(write!(text, "\\u{:04x}", u32::from(c))),
            _ => text.push(c),
        }
        text
    })
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Returns a line for each file that was left out, each finding that was skipped or dropped, and each warning.
pub fn omissions(review: &Review) -> impl Iterator<Item = String> {
    let files = review.left_out.iter().map(|LeftOut { file, reason }| format!("Left out {file}: {reason}."));
    let skipped = review.skipped.iter().map(|cause| format!("Skipped {cause}."));
    let dropped = review.dropped.iter().map(|cause| format!("The second pass dropped {cause}."));
    files.chain(skipped).chain(dropped).chain(review.warnings.iter().cloned())
}

pub fn labels(finding: &Finding) -> String {
    finding.labels().iter().map(|label| format!(" ({label})")).collect()
}

fn fixed(review: &Review) -> impl Iterator<Item = String> {
    review.fixed.iter().map(|finding| format!("Fixed in {}: {}", finding.file, finding.title))
}

fn summary(review: &Review) -> String {
    let Review { title, reviewed, unchanged, findings, dismissed, .. } = review;
    if reviewed.is_empty() && findings.is_empty() {
        return format!("Nothing to review in {title}.");
    }
    let dismissed = if *dismissed > 0 { format!(" ({dismissed} dismissed)") } else { String::new() };
    let files = if reviewed.is_empty() { String::new() } else { counted(reviewed.len(), "file") + " of " };
    let unchanged = match unchanged.len() {
        0 => String::new(),
        count => format!(" {} had not changed since the last review.", counted(count, "file")),
    };
    format!("{}{dismissed} in {files}{title}.{unchanged}", review.counts())
}

fn location(finding: &Finding) -> String {
    format!("{}:{}", one_line(&finding.file), finding.line)
}

fn side(finding: &Finding) -> &'static str {
    if finding.side == Side::Left { " (in the old version)" } else { "" }
}
