//! The sentences about a review that every report has, whatever its format.

use crate::text::counted;
use crate::{Finding, LeftOut, Review, Side};

impl Review {
    /// Says what was reviewed, and how much was found.
    pub fn headline(&self) -> String {
        let Review { title, reviewed, unchanged, findings, dismissed, .. } = self;
        if reviewed.is_empty() && findings.is_empty() {
            return format!("Nothing to review in {title}.");
        }
        let dismissed = if *dismissed > 0 { format!(" ({dismissed} dismissed)") } else { String::new() };
        let files = if reviewed.is_empty() { String::new() } else { counted(reviewed.len(), "file") + " of " };
        let unchanged = match unchanged.len() {
            0 => String::new(),
            count => format!(" {} had not changed since the last review.", counted(count, "file")),
        };
        format!("{}{dismissed} in {files}{title}.{unchanged}", self.counts())
    }

    /// Returns a line for each file that was left out, each finding that was skipped or dropped, and each warning.
    pub fn omissions(&self) -> impl Iterator<Item = String> {
        let files = self.left_out.iter().map(|LeftOut { file, reason }| format!("Left out {file}: {reason}."));
        let skipped = self.skipped.iter().map(|cause| format!("Skipped {cause}."));
        let dropped = self.dropped.iter().map(|cause| format!("The second pass dropped {cause}."));
        files.chain(skipped).chain(dropped).chain(self.warnings.iter().cloned())
    }

    /// Returns a line for each earlier finding that is fixed now.
    pub fn fixed_lines(&self) -> impl Iterator<Item = String> {
        self.fixed.iter().map(|finding| format!("Fixed in {}: {}", finding.file, finding.title))
    }
}

impl Finding {
    pub fn location(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }

    /// Returns the labels, each in brackets after a space.
    pub fn label_text(&self) -> String {
        self.labels().iter().map(|label| format!(" ({label})")).collect()
    }

    pub fn side_note(&self) -> &'static str {
        if self.side == Side::Left { " (in the old version)" } else { "" }
    }
}
