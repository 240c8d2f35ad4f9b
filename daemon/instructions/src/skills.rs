//! Skills are listed by their descriptions, and the model loads one when it needs it.

use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;
use vantage_agent::skills::{Found, Skills};
use vantage_agent::{Instruction, Plan, RunContext, Tool, ToolContext, ToolError};
use vantage_policy::Effect;
use vantage_protocol::{Block, EntryBody, Problem};

const DESCRIPTION_BYTES: usize = 1024;
pub const LISTING: &str = "Skills; when one fits the task, load it with the skill tool and follow it";
const ENTRIES_PER_PAGE: u32 = 100;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    name: String,
    /// A file that the skill refers to
    file: Option<String>,
}

/// Returns the skills that this run may read.
pub fn find(run_context: &RunContext) -> Skills {
    let Skills { mut by_name, mut errors } = Skills::find(run_context.workspace.root(), run_context.home().as_deref());
    by_name.retain(|_, found| {
        // The user's own skill may be a link to any folder, such as their dotfiles.
        let anywhere = found.is_in_home.then_some(Path::new("/"));
        run_context.check_auto_load(&found.skill.path, anywhere).map_err(|error| errors.push(error)).is_ok()
    });
    Skills { by_name, errors }
}

pub fn listing(skills: &Skills) -> Option<Instruction> {
    let line = |Found { skill, .. }: &Found| {
        let description = &skill.description[..skill.description.floor_char_boundary(DESCRIPTION_BYTES)];
        format!("- {}: {}", skill.name, description.replace('\n', " "))
    };
    let lines: Vec<_> = skills.by_name.values().filter(|found| !found.is_manual).map(line).collect();
    let heading = LISTING.into();
    (!lines.is_empty()).then(|| Instruction { heading, text: lines.join("\n"), needs: Some("skill") })
}

pub fn tool() -> Tool {
    Tool::new("skill", "Load a skill's instructions.", plan)
}

fn plan(Arguments { name, file }: Arguments, context: ToolContext) -> Result<Plan, ToolError> {
    let title = format!("skill {name} {}", file.as_deref().unwrap_or_default()).trim_end().into();
    Ok(Plan::new(title, Effect::Read, async move {
        let run_context = &context.run_context;
        let skills = find(&context.run_context).by_name;
        let known = || {
            skills
                .values()
                .filter(|found| !found.is_manual)
                .map(|found| &*found.skill.name)
                .collect::<Vec<_>>()
                .join(", ")
        };
        let Found { skill, is_in_home, is_manual } = skills
            .get(name.trim_start_matches('/'))
            .ok_or_else(|| ToolError(format!("There is no skill `{name}`. There are: {}.", known())))?;
        if *is_manual && !user_has_named(&context, &skill.name).await? {
            let name = &skill.name;
            return Err(ToolError(format!(
                "Only the user can start the skill `{name}`, by writing /{name} in a prompt."
            )));
        }
        let main = run_context.workspace.place(&skill.path).real;
        let folder = main.parent().unwrap_or(&main);
        let path = file.map_or_else(|| main.clone(), |file| folder.join(file));
        let document = run_context.auto_load(&path, is_in_home.then_some(folder));
        let document =
            document.map_err(|error| ToolError(format!("{}. Use read, which can ask the user", error.cause)))?;
        let text = document.text();
        let shown = run_context.workspace.show(&path);
        let kept = &text[..text.floor_char_boundary(context.output_limit)];
        let rest = format!("\n[Cut. For more, read it with offset={}.]", kept.lines().count());
        Ok(format!("[{shown}]\n{kept}{}", if kept.len() < text.len() { &rest } else { "" }))
    }))
}

/// Whether one of the user's prompts in this conversation has `/name` in it.
async fn user_has_named(context: &ToolContext, name: &str) -> Result<bool, Problem> {
    let is_mention = |word: &str| {
        let word =
            word.trim_start_matches(['(', '[', '{', '"', '\'', '`']).trim_end_matches(|c| ".,;:!?)]}\"'`".contains(c));
        word.strip_prefix("/skill:").or(word.strip_prefix('/')) == Some(name)
    };
    let has_mention =
        |block: &Block| matches!(block, Block::Text { text, .. } if text.split_whitespace().any(is_mention));
    let mut before = None;
    loop {
        // The author's session is the user's conversation. A sub-agent's own prompt was written by a model.
        let page =
            context.run_context.agent().sessions.entries(&context.author.session, before, ENTRIES_PER_PAGE).await?;
        let mut bodies = page.items.iter().map(|entry| &entry.body);
        if bodies.any(|body| matches!(body, EntryBody::User(message) if message.content.iter().any(has_mention))) {
            return Ok(true);
        }
        before = page.next;
        if before.is_none() {
            return Ok(false);
        }
    }
}
