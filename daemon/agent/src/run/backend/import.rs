//! An outside agent between runs: whether it may see a workspace, and a conversation that it held without Vantage.

use std::path::PathBuf;
use std::sync::Arc;

use vantage_config::{ACP, RuleSet, Settings};
use vantage_model::Model;
use vantage_protocol::{ApprovalMode, EntryBody, EntryId, Env, Event, NewSession, Problem, RunId, Session};
use vantage_workspace::Workspace;

use crate::{Agent, Surroundings};

impl Agent {
    /// What a run on the agent `name` would have. Refuses a workspace that `privacy` closes to it.
    pub fn admit(
        self: &Arc<Self>,
        name: &str,
        root: PathBuf,
        mut settings: Settings,
        env: Env,
    ) -> Result<Surroundings, Problem> {
        let tools = self.toolbox.for_run(&settings, Vec::new(), Vec::new())?;
        // A rule may be for a tool that an editor declares only with its prompts.
        for RuleSet { permission, risk, .. } in &mut settings.rules {
            let is_known = |name: &String| tools.iter().any(|tool| tool.name() == name);
            for rules in [&mut permission.deny, &mut permission.ask, &mut permission.allow] {
                rules.retain(|name, _| is_known(name));
            }
            risk.retain(|name, _| is_known(name));
        }
        Surroundings::new(
            self.clone(),
            Workspace::new(root, None),
            settings.into(),
            env,
            Model::outside(ACP, name),
            tools,
        )
    }

    /// Also gives the id of the last prompt.
    pub async fn import_conversation(
        &self,
        root: PathBuf,
        model: String,
        title: String,
        bodies: &[EntryBody],
    ) -> Result<(Session, Option<EntryId>), Problem> {
        let new = NewSession { workspace: root, cwd: None, model: Some(model), approval: ApprovalMode::Ask };
        let conversation = self.conversation(&self.create_session(new).await?.id).await?;
        let (mut title, mut last_prompt) = (Some(title), None);
        for exchange in bodies.chunk_by(|_, next| !matches!(next, EntryBody::User(_))) {
            let run = RunId::generate();
            let mut batch = conversation.batch(&run).await;
            for body in exchange {
                batch.entry(body.clone());
                if matches!(body, EntryBody::User(_)) {
                    last_prompt = batch.head().cloned();
                }
            }
            title.take().into_iter().for_each(|title| batch.event(Event::SessionTitled { title }));
            batch.commit().await?;
        }
        Ok((self.session(&conversation.id).await?, last_prompt))
    }
}
