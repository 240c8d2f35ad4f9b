//! Decides whether an edit may put the values of its placeholders into a file.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use vantage_secrets::{RestoreError, Restorer, placeholders};
use vantage_workspace::{Place, blocking};

use crate::{Plan, RunContext};

/// The placeholders in an edit of one file. The edit and its plan share this value.
pub struct SecretsInEdit {
    place: Place,
    placeholders: Vec<String>,
    may_add: AtomicBool,
}

impl SecretsInEdit {
    /// `texts` are the parts of the edit that the model wrote.
    pub fn new<'a>(place: Place, texts: impl IntoIterator<Item = &'a str>) -> Arc<Self> {
        let found = texts.into_iter().flat_map(|text| placeholders(text).map(|(range, _)| text[range].to_owned()));
        Arc::new(Self { place, placeholders: found.collect(), may_add: false.into() })
    }

    /// Whether the gate asks the user about a value that the file lacks. The edit runs only if the user agrees.
    pub fn may_add(&self) -> bool {
        self.may_add.load(Ordering::Relaxed)
    }
}

impl Plan {
    /// Declares the placeholders that the work restores in one file.
    pub fn restoring(mut self, secrets: Arc<SecretsInEdit>) -> Self {
        self.restored.extend(Some(secrets).filter(|secrets| !secrets.placeholders.is_empty()));
        self
    }

    /// Notes each secret that the plan would put into a file that lacks it. The gate then asks the user.
    pub(crate) async fn find_new_secret(&mut self, run_context: &RunContext) {
        for edit in std::mem::take(&mut self.restored) {
            let file = run_context.workspace.read_whole(&edit.place).await.unwrap_or_default();
            let filter = run_context.filter().clone();
            let find = move || {
                let restorer = Restorer::new(&filter, &file, false);
                let is_new = |it: &&String| matches!(restorer.restore(it), Err(RestoreError::NotInFile(_)));
                let describe = |placeholder: &String| {
                    let secret = filter.masked_in(placeholder).pop();
                    (secret.map_or_else(|| placeholder.clone(), |secret| secret.source), edit.place.to_string())
                };
                let new: Vec<_> = edit.placeholders.iter().filter(is_new).map(describe).collect();
                edit.may_add.store(!new.is_empty(), Ordering::Relaxed);
                new
            };
            self.new_secrets.extend(blocking(find).await);
        }
    }
}
