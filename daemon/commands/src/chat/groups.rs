//! Tool groups. A prompt enables a group with `@{group}`, and the group stays enabled for the rest of the conversation.

use vantage_agent::Invocation;
use vantage_protocol::{Block, EntryBody, ErrorCode, Problem};

/// Returns the chat's system prompt and tools, after applying the groups that its prompts have named.
pub fn choose(invocation: &Invocation, system: &str, mut tools: Vec<String>) -> Result<(String, Vec<String>), Problem> {
    let run_context = &invocation.run_context;
    let mut system = system;
    let groups = &run_context.settings.tool_groups;
    let is_grouped = |name: &str| groups.values().any(|group| group.tools.iter().any(|tool| tool == name));
    let user_tools = run_context.user_tools().iter().map(|tool| tool.name());
    tools.extend(user_tools.filter(|name| !is_grouped(name)).map(Into::into));

    let earlier = invocation.history.iter().filter_map(|entry| match &entry.body {
        EntryBody::User(message) => message
            .content
            .iter()
            .find_map(|block| if let Block::Text { text, .. } = block { Some(text) } else { None }),
        _ => None,
    });
    // Any other `@{...}` is text, as it is in `HEAD@{1}`.
    let mentioned = earlier.chain([&invocation.prompt]).flat_map(|prompt| prompt.split("@{").skip(1));
    for (name, group) in mentioned.filter_map(|rest| groups.get_key_value(rest.split_once('}')?.0)) {
        if let Some(unknown) = group.tools.iter().find(|name| run_context.tools.iter().all(|tool| tool.name() != *name))
        {
            return Err(ErrorCode::InvalidSettings
                .because(format!("Bad setting `tool_groups.{name}`: there is no tool `{unknown}`.")));
        }
        if let Some(group_prompt) = &group.system_prompt {
            system = group_prompt;
            tools.clear();
        }
        let new: Vec<_> = group.tools.iter().filter(|tool| !tools.contains(tool)).cloned().collect();
        tools.extend(new);
    }
    Ok((system.into(), tools))
}
