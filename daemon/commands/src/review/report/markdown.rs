//! Formats a review as Markdown. No text of a model or of a file can add markup.

use std::fmt::Write;

use vantage_protocol::Review;
use vantage_protocol::markdown::{escaped, fenced};
use vantage_protocol::text::{one_line, sanitize};

pub fn document(review: &Review) -> String {
    let mut text = format!("# Review\n\n{}\n\n", escaped(&one_line(&review.headline())));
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
            escaped(&one_line(&finding.location())),
            finding.side_note(),
            finding.label_text()
        );
        let _ = writeln!(text, "{}\n\n{}\n", fenced("", &finding.anchor), escaped(&finding.description));
        if let Some(fix) = &finding.fix {
            let _ = writeln!(text, "{}\n", fenced("diff", &fix.patch().join("\n")));
        }
        if let Some(proof) = &finding.proof {
            let _ = writeln!(text, "{}\n", fenced("", proof));
        }
    }
    for (title, lines) in
        [("Fixed", review.fixed_lines().collect::<Vec<_>>()), ("Omissions", review.omissions().collect())]
    {
        if !lines.is_empty() {
            let items: String = lines.iter().map(|line| format!("- {}\n", escaped(&one_line(line)))).collect();
            let _ = writeln!(text, "## {title}\n\n{items}");
        }
    }
    sanitize(&text)
}
