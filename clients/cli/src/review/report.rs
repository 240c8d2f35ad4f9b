//! Formats a review for people to read, as terminal text or as Markdown.

use std::fmt::Write;

use console::{Style, style};
use vantage_protocol::{Finding, Fix, LeftOut, Review, Severity, Side};

use crate::terminal::{one_line, sanitize};

pub fn text(review: &Review) -> String {
    let mut text = String::new();
    for finding in &review.findings {
        let colour = match finding.severity {
            Severity::Error => Style::new().red(),
            Severity::Warning => Style::new().yellow(),
            Severity::Note => Style::new().cyan(),
        };
        let location = style(location(finding)).bold();
        let severity = colour.bold().apply_to(finding.severity.name());
        let id = style(format!("[{}]", finding.id)).dim();
        let _ = writeln!(text, "{location}: {severity}: {}{} {id}", one_line(&finding.title), side(finding));
        let _ = writeln!(text, "    {}", style(format!("│ {}", one_line(&finding.anchor))).dim());
        for line in sanitize(&finding.description).lines() {
            let _ = writeln!(text, "    {line}");
        }
        for line in finding.fix.iter().flat_map(patch) {
            let colour = if line.starts_with('-') { Style::new().red() } else { Style::new().green() };
            let _ = writeln!(text, "    {}", colour.apply_to(one_line(&line)));
        }
        text.push('\n');
    }
    for line in omissions(review) {
        let _ = writeln!(text, "{}", one_line(&line));
    }
    text + &one_line(&summary(review))
}

pub fn markdown(review: &Review) -> String {
    let mut text = format!("# Review\n\n{}\n\n", escaped(&summary(review)));
    for finding in &review.findings {
        let severity = finding.severity.name();
        let title = escaped(&finding.title);
        let _ = writeln!(text, "## {severity}: {title}\n\n{}{}\n", escaped(&location(finding)), side(finding));
        let _ = writeln!(text, "{}\n\n{}\n", fenced("", &finding.anchor), escaped(&finding.description));
        if let Some(fix) = &finding.fix {
            let _ = writeln!(text, "{}\n", fenced("diff", &patch(fix).collect::<Vec<_>>().join("\n")));
        }
    }
    for (index, line) in omissions(review).enumerate() {
        let _ = writeln!(text, "{}- {}", if index == 0 { "## Omissions\n\n" } else { "" }, escaped(&one_line(&line)));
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

/// Returns a line for each file that was left out, and for each location that could not be found.
pub fn omissions(review: &Review) -> impl Iterator<Item = String> {
    let files = review.left_out.iter().map(|LeftOut { file, reason }| format!("Left out {file}: {reason}."));
    files.chain(review.skipped.iter().map(|cause| format!("Skipped {cause}.")))
}

fn summary(Review { title, reviewed, findings, dismissed, gravest_skipped, .. }: &Review) -> String {
    if reviewed.is_empty() {
        return format!("Nothing to review in {title}.");
    }
    let count = |severity: Severity| match findings.iter().filter(|finding| finding.severity == severity).count() {
        0 => None,
        count => Some(counted(count, severity.name())),
    };
    let mut counts: Vec<_> =
        [Severity::Error, Severity::Warning, Severity::Note].into_iter().filter_map(count).collect();
    counts.extend(gravest_skipped.map(|severity| format!("at least 1 skipped {}", severity.name())));
    let counts = if counts.is_empty() { "No findings".into() } else { counts.join(", ") };
    let dismissed = if *dismissed > 0 { format!(" ({dismissed} dismissed)") } else { String::new() };
    format!("{counts}{dismissed} in {} of {title}.", counted(reviewed.len(), "file"))
}

fn location(finding: &Finding) -> String {
    format!("{}:{}", one_line(&finding.file), finding.line)
}

fn side(finding: &Finding) -> &'static str {
    if finding.side == Side::Left { " (in the old version)" } else { "" }
}

fn patch(Fix { removed, added, .. }: &Fix) -> impl Iterator<Item = String> {
    removed.iter().map(|line| format!("-{line}")).chain(added.iter().map(|line| format!("+{line}")))
}

fn fenced(language: &str, text: &str) -> String {
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).fold(2, usize::max) + 1);
    format!("{fence}{language}\n{text}\n{fence}")
}

/// Escapes Markdown, except for plain code spans. Reports get posted, and the change under review can influence the
/// model's text. That text must not be able to add an image, HTML or a disguised link.
fn escaped(text: &str) -> String {
    let escape = |c: char| "\\`*_[]<>#|~&".contains(c).then_some('\\').into_iter().chain([c]);
    let pieces: Vec<_> = text.split('`').collect();
    let is_plain = |code: &&str| !code.contains(['\n', '<', '[']);
    if pieces.len() % 2 == 0 || text.contains("``") || !pieces.iter().skip(1).step_by(2).all(is_plain) {
        return text.chars().flat_map(escape).collect();
    }
    let piece = |(index, piece): (usize, &str)| match index % 2 {
        0 => piece.chars().flat_map(escape).collect(),
        _ => format!("`{piece}`"),
    };
    pieces.into_iter().enumerate().map(piece).collect()
}
