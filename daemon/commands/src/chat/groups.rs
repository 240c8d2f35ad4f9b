//! Tool groups, which a prompt names as `@{group}` and which then stay for the rest of the conversation.

use vantage_agent::Invocation;
use vantage_protocol::{Block, EntryBody, ErrorCode, Problem};

/// The chat's system prompt and tools.
pub fn choose(invocation: &Invocation, system: &str, mut tools: Vec<String>) -> Result<(String, Vec<String>), Problem> {
    let (run_context, mut system) = (&invocation.run_context, system);
    let groups = &run_context.settings.tool_groups;
    let is_grouped = |name: &str| groups.values().any(|group| group.tools.iter().any(|tool| tool == name));
    let own = run_context.own_tools().iter().map(|tool| tool.name());
    tools.extend(own.filter(|name| !is_grouped(name)).map(Into::into));

    let earlier = invocation.history.iter().filter_map(|entry| match &entry.body {
        EntryBody::User(message) => message
            .content
            .iter()
            .find_map(|block| if let Block::Text { text, .. } = block { Some(text) } else { None }),
        _ => None,
    });
    // Any other `@{...}` is text, as it is in `HEAD@{1}`.
    let named = earlier.chain([&invocation.prompt]).flat_map(|prompt| prompt.split("@{").skip(1));
    for (name, group) in named.filter_map(|rest| groups.get_key_value(rest.split_once('}')?.0)) {
        if let Some(unknown) = group.tools.iter().find(|name| run_context.tools.iter().all(|tool| tool.name() != *name))
        {
            return Err(ErrorCode::InvalidSettings
                .because(format!("Bad setting `tool_groups.{name}`: there is no tool `{unknown}`.")));
        }
        if let Some(own) = &group.system_prompt {
            (system, tools) = (own, Vec::new());
        }
        let new: Vec<_> = group.tools.iter().filter(|tool| !tools.contains(tool)).cloned().collect();
        tools.extend(new);
    }
    Ok((system.into(), tools))
}
