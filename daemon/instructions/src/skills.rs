//! Skills are listed by their descriptions, and the model loads one when it needs it.

use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;
use vantage_agent::skills::{Found, Skills};
use vantage_agent::{Briefing, Plan, Scope, Surroundings, Tool, ToolError};
use vantage_policy::Effect;

const DESCRIPTION_BYTES: usize = 1024;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    name: String,
    /// A file that the skill refers to
    file: Option<String>,
}

/// Those that this run may read.
pub fn find(around: &Surroundings) -> Skills {
    let Skills { mut by_name, mut faults } = Skills::find(around.workspace.root(), around.home().as_deref());
    by_name.retain(|_, found| {
        // The user's own link to their dotfiles is as good as the file.
        let anywhere = found.is_users.then_some(Path::new("/"));
        around.check_unasked(&found.skill.path, anywhere).map_err(|fault| faults.push(fault)).is_ok()
    });
    Skills { by_name, faults }
}

pub fn listing(skills: &Skills) -> Option<Briefing> {
    let line = |Found { skill, .. }: &Found| {
        let description = &skill.description[..skill.description.floor_char_boundary(DESCRIPTION_BYTES)];
        format!("- {}: {}", skill.name, description.replace('\n', " "))
    };
    let lines: Vec<_> = skills.by_name.values().filter(|found| !found.is_manual).map(line).collect();
    let heading = "Skills; when one fits the task, load it with the skill tool and follow it".into();
    (!lines.is_empty()).then(|| Briefing { heading, text: lines.join("\n"), needs: Some("skill") })
}

pub fn tool() -> Tool {
    Tool::new("skill", "Load a skill's instructions.", plan)
}

fn plan(Arguments { name, file }: Arguments, scope: Scope) -> Result<Plan, ToolError> {
    let title = format!("skill {name} {}", file.as_deref().unwrap_or_default()).trim_end().into();
    Ok(Plan::new(title, Effect::Read, async move {
        let (around, skills) = (&scope.around, find(&scope.around).by_name);
        let known = || {
            skills
                .values()
                .filter(|found| !found.is_manual)
                .map(|found| &*found.skill.name)
                .collect::<Vec<_>>()
                .join(", ")
        };
        let Found { skill, is_users, .. } = skills
            .get(name.trim_start_matches('/'))
            .ok_or_else(|| ToolError(format!("There is no skill `{name}`. There are: {}.", known())))?;
        let main = around.workspace.place(&skill.path).real;
        let folder = main.parent().unwrap_or(&main);
        let path = file.map_or_else(|| main.clone(), |file| folder.join(file));
        let document = around.read_unasked(&path, is_users.then_some(folder));
        let document =
            document.map_err(|fault| ToolError(format!("{}. Use read, which can ask the user", fault.cause)))?;
        let (text, shown) = (document.text(), around.workspace.show(&path));
        let kept = &text[..text.floor_char_boundary(scope.output_limit)];
        let rest = format!("\n[Cut. For more, read it with offset={}.]", kept.lines().count());
        Ok(format!("[{shown}]\n{kept}{}", if kept.len() < text.len() { &rest } else { "" }))
    }))
}
