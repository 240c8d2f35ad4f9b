//! What a model is told besides the prompt: rule files, skills, memory, and the files that the prompt mentions.

mod condition;
mod memory;
pub mod mentions;
pub mod references;
mod rules;
mod skills;

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use futures::FutureExt;
use vantage_agent::{Amendment, Arrival, Briefing, Definition, Extension, References, Surroundings, Tool};
use vantage_config::DocumentError;
use vantage_protocol::{NewRun, Problem, Row, Section, SessionId, SlashCommand};

use rules::Rules;

#[derive(Default)]
pub struct Instructions {}

#[async_trait]
impl Extension for Instructions {
    fn built_in_tools(&self) -> Vec<Tool> {
        vec![skills::tool()]
    }

    async fn shape(&self, arrival: Arrival<'_>, request: &mut NewRun) -> Result<Option<Amendment>, Problem> {
        // An Ex command has nothing to do with the project.
        if request.command.as_deref() == Some("cmd") {
            return Ok(None);
        }
        let is_first = arrival.is_first;
        Ok(Some(Box::new(move |definition, around| {
            async move { Ok(add_instructions(definition, &around, is_first)) }.boxed()
        })))
    }

    async fn references(
        &self,
        prompt: &str,
        definition: &Definition,
        attached: &[PathBuf],
        around: &Surroundings,
    ) -> References {
        references::of_run(prompt, definition, attached, around).await
    }

    fn briefings_on(&self, around: &Surroundings, paths: &[&Path]) -> Vec<Briefing> {
        if around.model().agent().is_some() {
            Vec::new()
        } else {
            Rules::for_files(around, paths).briefings().collect()
        }
    }

    async fn slash_commands(&self, around: &Surroundings, _: Option<&SessionId>) -> Vec<SlashCommand> {
        let skills = skills::find(around).by_name.into_values();
        skills.map(|found| SlashCommand { name: found.skill.name, description: found.skill.description }).collect()
    }

    async fn status(&self, around: &Surroundings) -> Vec<Section> {
        let rules = Rules::all(around).await;
        let skills = skills::find(around);
        let (notes, faults) = memory::load(around);
        let described =
            skills.by_name.into_values().map(|found| (format!("/{}", found.skill.name), found.skill.description));
        vec![
            section("Rules", rules.rows(), &rules.faults),
            section("Skills", described, &skills.faults),
            section("Memory", notes.into_iter().map(|(name, text)| (name, format!("{} bytes", text.len()))), &faults),
        ]
    }
}

fn add_instructions(mut definition: Definition, around: &Surroundings, is_first: bool) -> Definition {
    // An outside agent loads its own rules and skills.
    if around.model().agent().is_some() {
        return definition;
    }
    let rules = Rules::for_every_prompt(around);
    let skills = skills::find(around);
    let (notes, memory_faults) = memory::load(around);
    let has = |definition: &Definition, tool: &str| definition.tools.iter().any(|name| name == tool);
    if !skills.by_name.is_empty() && has(&definition, "read") && !has(&definition, "skill") {
        definition.tools.push("skill".into());
    }
    if has(&definition, "write") && has(&definition, "todos") {
        definition.system.push_str(memory::SYSTEM_PROMPT_LINE);
    }
    definition.briefings.extend(rules.briefings().chain(skills::listing(&skills)).chain(memory::briefings(notes)));
    let faults = rules.faults.iter().chain(&skills.faults).chain(&memory_faults).filter(|_| is_first);
    definition.notices.extend(faults.map(|fault| format!("Skipped {fault}")));
    definition
}

fn section(title: &str, loaded: impl Iterator<Item = (String, String)>, faults: &[DocumentError]) -> Section {
    let loaded = loaded.map(|(name, detail)| Row { name, detail: detail.replace('\n', " "), broken: false });
    Section { title: title.into(), rows: loaded.chain(faults.iter().map(Row::from)).collect() }
}
