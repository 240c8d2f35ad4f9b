//! Decides what to leave out of a request, and what to tell the user about it.

use std::sync::Arc;

use vantage_config::Api;
use vantage_protocol::{Block, Entry, EntryBody};

use super::{Complaint, Quirks, RefusedParameter};
use crate::failure::RawError;
use crate::wire::{Attempt, Tool, media_of};
use crate::{Model, Request};

/// A change after which a refused request is worth sending again.
pub(crate) struct Adjustment {
    /// The quirks to try. Any other change is already recorded in the model's `Learned`.
    pub quirks: Option<Quirks>,
    /// Completes a sentence that starts with the model's name.
    pub notice: Option<String>,
}

impl Model {
    /// Returns the tools of `request` that the provider is not known to refuse.
    pub(crate) fn offered_tools(&self, request: Request) -> Vec<Arc<Tool>> {
        let mut learned = self.learned.lock();
        if self.facts.tools == Some(false) || learned.without_tools.contains(request.session) {
            return Vec::new();
        }
        let mut offered = Vec::with_capacity(request.tools.len());
        for spec in request.tools {
            if learned.tools.get(&spec.name).is_none_or(|tool| tool.spec != *spec) {
                learned.tools.insert(spec.name.clone(), Arc::new(Tool::new(spec)));
                learned.refused_tools.remove(&spec.name);
            }
            if !learned.refused_tools.contains(&spec.name) {
                offered.push(learned.tools[&spec.name].clone());
            }
        }
        offered.truncate(self.tool_limit().unwrap_or(usize::MAX));
        offered
    }
}

impl Attempt<'_> {
    /// Says what this attempt leaves out, unless the user has been told before.
    pub fn new_notices(&self) -> Vec<String> {
        let Self { model, request, .. } = self;
        let session = request.session.as_str();
        // Each notice comes with the id of what it is about. An option is about the model as a whole.
        let mut notices: Vec<_> = self.parameters.notices.iter().map(|notice| ("", notice.clone())).collect();
        if model.facts.tools == Some(false) && !request.tools.is_empty() {
            notices.push((session, format!("{} takes no tools, so it answers without them", model.name)));
        } else if let Some(limit) = model.tool_limit().filter(|&limit| request.tools.len() > limit) {
            notices.push((session, format!("{} takes at most {limit} tools, so the others are left out", model.name)));
        }
        for entry in request.entries {
            for problem in media_of(&entry.body).filter_map(|media| model.accepts(media).err()) {
                let cause = problem.detail.trim_end_matches('.');
                notices.push((entry.id.as_str(), format!("An attachment is left out. {cause}")));
            }
        }
        let mut learned = model.learned.lock();
        notices.retain(|(subject, notice)| learned.notices.insert(((*subject).into(), notice.clone())));
        notices.into_iter().map(|(_, notice)| notice).collect()
    }

    /// Returns the change that should avoid `error`. Returns `None` if this attempt lacks the part that was refused.
    pub fn adjust_to(&self, error: &RawError) -> Option<Adjustment> {
        let complaint = Complaint::of(error)?;
        let Self { model, request, quirks, .. } = *self;
        let with_notice = |notice: &str| Some(Adjustment { quirks: None, notice: Some(notice.into()) });

        if model.endpoint.api == Api::OpenaiChat
            && let Some(reasoning_echo) = complaint.reasoning_echo(quirks.reasoning_echo)
        {
            return Some(Adjustment { quirks: Some(Quirks { reasoning_echo, ..quirks.clone() }), notice: None });
        }
        if complaint.refuses_earlier_reasoning() {
            return self
                .withhold_reasoning()
                .then(|| with_notice("refused its earlier reasoning, so that is left out"))?;
        }
        if let Some(field) = complaint.nested_field(self.parameters) {
            return Some(self.without(field));
        }
        if let Some(tool) = complaint.tool(self.tools) {
            if tool.is_free_text(self) {
                return Some(self.without(RefusedParameter { path: vec!["custom".into()], value: None }));
            }
            model.learned.lock().refused_tools.insert(tool.spec.name.clone());
            return with_notice(&format!("refused the tool `{}`, so it is left out", tool.spec.name));
        }
        if let Some(parameter) = complaint.parameter(self.parameters) {
            return Some(self.without(parameter));
        }
        if complaint.refuses_all_tools() && !self.tools.is_empty() {
            model.learned.lock().without_tools.insert(request.session.clone());
            return with_notice("takes no tools, so it answers without them");
        }
        if complaint.refuses_media() && self.withhold_earlier_media() {
            return with_notice("refused an attachment, so the earlier ones are left out");
        }
        None
    }

    fn without(&self, parameter: RefusedParameter) -> Adjustment {
        let notice = format!("refused the parameter `{}`, so requests no longer use it", parameter.path.join("."));
        let mut quirks = self.quirks.clone();
        quirks.refused.push(parameter);
        Adjustment { quirks: Some(quirks), notice: Some(notice) }
    }

    /// Leaves out the provider's own data of all messages so far, and says whether any was still sent.
    fn withhold_reasoning(&self) -> bool {
        let has_native = |block: &Block| match block {
            Block::Text { native, .. } | Block::Reasoning { native, .. } => native.is_some(),
            Block::ToolCall(call) => call.native.is_some(),
            _ => false,
        };
        let is_signed = |entry: &&Arc<Entry>| matches!(&entry.body, EntryBody::Assistant(message) if message.content.iter().any(has_native));
        let withheld = &mut self.model.learned.lock().withheld_reasoning;
        let before = withheld.len();
        withheld.extend(self.request.entries.iter().filter(is_signed).map(|entry| entry.id.clone()));
        withheld.len() > before
    }

    /// Leaves out the attachments of earlier runs and the images of tools, and says whether any were still sent. The
    /// attachments of the latest run stay, since its prompt is about them.
    fn withhold_earlier_media(&self) -> bool {
        let entries = self.request.entries;
        let latest_run = entries.last().map(|entry| &entry.run);
        let is_spare = |entry: &&Arc<Entry>| Some(&entry.run) != latest_run || matches!(entry.body, EntryBody::Tool(_));
        let spare = entries.iter().filter(is_spare).filter(|entry| media_of(&entry.body).next().is_some());
        let withheld = &mut self.model.learned.lock().withheld_media;
        let before = withheld.len();
        withheld.extend(spare.map(|entry| entry.id.clone()));
        withheld.len() > before
    }
}
