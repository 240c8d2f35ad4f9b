//! Shows the dismissed findings to the reviewer, which says whether a finding of its own repeats one of them.

use vantage_agent::fenced;
use vantage_protocol::Finding;

use super::earlier::cut;
use super::matching::Known;
use super::versions::Versions;

pub struct Dismissed {
    /// The latest comes first. Each has its place in the version under review.
    findings: Vec<Finding>,
}

impl Dismissed {
    /// Takes the dismissed findings that still have their line, if they are in a changed file or about this subject.
    pub async fn of(versions: &Versions, known: &[Known], subject: &str) -> Self {
        let mut findings = Vec::new();
        for Known { located, .. } in known.iter().rev().filter(|known| known.is_dismissed()) {
            let is_changed = versions.path(&located.finding.file).is_ok_and(|file| versions.changed(&file).is_some());
            if (is_changed || located.data.subject == subject)
                && let Some((file, line)) = located.find_in(versions).await
            {
                findings.push(Finding { file, line, ..located.finding.clone() });
            }
        }
        Self { findings }
    }

    /// Tells the model about the findings in the files that `belongs` accepts, in about `budget` bytes.
    pub fn describe(&self, belongs: impl Fn(&str) -> bool, budget: usize) -> Option<String> {
        let mut text = String::new();
        for Finding { id, title, description, file, line, .. } in self.findings.iter().filter(|it| belongs(&it.file)) {
            let entry = format!("[{id}] at {file}:{line}: {title}\n{}\n\n", cut(description));
            if text.len() + entry.len() <= budget {
                text += &entry;
            }
        }
        (!text.is_empty()).then(|| {
            format!(
                "The user has dismissed these findings. If you report one of these problems again, put its id in \
                 `repeats`. Another problem on the same line is no repeat.\n{}",
                fenced("", &text)
            )
        })
    }
}
