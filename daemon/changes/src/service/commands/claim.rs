//! Gives a change its author afterwards. An outside agent may report an edit only after the edit has been recorded.

use vantage_store::{Digest, Row};
use vantage_workspace::{Place, Workspace, blocking};

use crate::Result;
use crate::service::state::FileState;
use crate::service::{Author, Changes, WriteTarget};
use crate::text::Owner;

impl Changes {
    /// Attributes the run's only change of unknown author in this file to `author`, if `is_own` recognizes the change by
    /// the contents before and after it. Returns whether the change was attributed.
    pub async fn claim_change(
        &self,
        workspace: &Workspace,
        place: &Place,
        author: &Author,
        is_own: impl FnOnce(Option<&[u8]>, Option<&[u8]>) -> bool + Send + 'static,
    ) -> Result<bool> {
        let disk = Workspace::new(workspace.root().into(), None);
        let mut file = self.open_any(&disk, place, WriteTarget::Auto).await?;
        let unknown = Owner { id: author.owner.clone(), is_unknown: true };
        let origins = file.state.disk.hunks.iter().map(|hunk| &hunk.origin);
        if !origins.chain(file.state.shape.iter().map(|it| &it.origin)).any(|it| it.owners.contains(&unknown)) {
            return Ok(false);
        }
        let mut steps = self.store.steps(&author.session, std::slice::from_ref(&author.owner)).await?;
        steps.retain(|step| step.path == place.real && step.details.author_unknown);
        let [step] = &steps[..] else { return Ok(false) };
        let before = self.content_if_any(step.before.as_ref()).await?;
        let after = self.content_if_any(step.after.as_ref()).await?;
        if !blocking(move || is_own(before.as_deref(), after.as_deref())).await {
            return Ok(false);
        }
        let claim = Row::ClaimSteps(author.session.clone(), author.owner.clone(), place.real.clone());
        self.store.commit_rows(vec![claim]).await?;
        let (state, ()) = file.changed_state(move |state| make_known(state, &unknown)).await;
        file.set_state(state).await?;
        Ok(true)
    }

    async fn content_if_any(&self, digest: Option<&Digest>) -> Result<Option<Vec<u8>>> {
        let Some(digest) = digest else { return Ok(None) };
        Ok(Some(self.store.content(digest).await?))
    }
}

fn make_known(state: &mut FileState, unknown: &Owner) {
    let texts = state.unsaved.values_mut().chain([&mut state.disk]);
    let origins = texts.flat_map(|text| &mut text.hunks).map(|hunk| &mut hunk.origin);
    for origin in origins.chain(state.shape.iter_mut().map(|change| &mut change.origin)) {
        origin.owners.iter_mut().filter(|owner| **owner == *unknown).for_each(|owner| owner.is_unknown = false);
    }
}
