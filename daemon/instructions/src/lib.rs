//! What a model is told besides the prompt: rule files, skills, memory, and the files that the prompt mentions.

mod commit_rules;
mod condition;
mod memory;
pub mod mentions;
pub mod references;
mod removed;
mod rule_files;
mod rules;
mod skills;

use std::path::Path;

use async_trait::async_trait;
use vantage_agent::{Contribution, Extension, Instruction, PendingRun, RunContext};
use vantage_config::DocumentError;
use vantage_protocol::{Problem, Row, Section, SessionId, SlashCommand};

pub use commit_rules::CommitRules;
pub use removed::removed;
use rules::Rules;
pub use skills::tool as skill_tool;

#[derive(Default)]
pub struct Instructions {}

#[async_trait]
impl Extension for Instructions {
    async fn contribute(&self, run: PendingRun<'_>) -> Result<Contribution, Problem> {
        if run.command.skips_instructions || run.run_context.skips_instructions() {
            return Ok(Contribution::default());
        }
        Ok(instructions(run))
    }

    async fn slash_commands(&self, run_context: &RunContext, _: Option<&SessionId>) -> Vec<SlashCommand> {
        let skills = skills::find(run_context).by_name.into_values();
        skills.map(|found| SlashCommand { name: found.skill.name, description: found.skill.description }).collect()
    }

    async fn status(&self, run_context: &RunContext) -> Vec<Section> {
        let rules = Rules::all(run_context).await;
        let skills = skills::find(run_context);
        let (notes, errors) = memory::load(run_context);
        let described =
            skills.by_name.into_values().map(|found| (format!("/{}", found.skill.name), found.skill.description));
        vec![
            section("Rules", rules.rows(), &rules.errors),
            section("Skills", described, &skills.errors),
            section("Memory", notes.into_iter().map(|(name, text)| (name, format!("{} bytes", text.len()))), &errors),
        ]
    }
}

/// Returns the rules that the model must know once it works with these files.
pub fn for_files(run_context: &RunContext, paths: &[&Path]) -> Vec<Instruction> {
    if run_context.skips_instructions() {
        Vec::new()
    } else {
        Rules::for_files(run_context, paths).instructions().collect()
    }
}

fn instructions(run: PendingRun<'_>) -> Contribution {
    let PendingRun { run_context, is_first, .. } = run;
    let mut added = Contribution::default();
    let rules = Rules::for_every_prompt(run_context);
    let skills = skills::find(run_context);
    let (notes, memory_errors) = memory::load(run_context);
    if !skills.by_name.is_empty() && run.has_tool("read") && !run.has_tool("skill") {
        added.tools.push("skill".into());
    }
    if run.has_tool("write") && run.has_tool("todos") {
        added.system.push_str(memory::SYSTEM_PROMPT_LINE);
    }
    added.instructions.extend(rules.instructions().chain(skills::listing(&skills)).chain(memory::instructions(notes)));
    let errors = rules.errors.iter().chain(&skills.errors).chain(&memory_errors).filter(|_| is_first);
    added.notices.extend(errors.map(|error| format!("Skipped {error}")));
    added
}

fn section(title: &str, loaded: impl Iterator<Item = (String, String)>, errors: &[DocumentError]) -> Section {
    let loaded = loaded.map(|(name, detail)| Row { name, detail: detail.replace('\n', " "), broken: false });
    Section { title: title.into(), rows: loaded.chain(errors.iter().map(Row::from)).collect() }
}
