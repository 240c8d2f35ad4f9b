//! `todos`: the list that the model keeps, and that the user can edit.

use schemars::JsonSchema;
use serde::Deserialize;
use vantage_agent::{Plan, Tool, ToolContext, ToolError};
use vantage_policy::Effect;
use vantage_protocol::{Todo, TodoStatus, checklist};

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    items: Option<Vec<Todo>>,
}

pub fn tool() -> Tool {
    Tool::new("todos", "Read or replace your todo list, for work of several steps.", plan)
}

fn plan(Arguments { items }: Arguments, context: ToolContext) -> Result<Plan, ToolError> {
    let Some(mut items) = items else {
        return Ok(Plan::new("todos".into(), Effect::Read, async move {
            let items = context.run_context.store().todos(context.session()).await?;
            Ok(if items.is_empty() { "There are no todos.".into() } else { checklist(&items) })
        }));
    };
    items.iter_mut().for_each(|todo| todo.text = todo.text.split_whitespace().collect::<Vec<_>>().join(" "));
    let done = items.iter().filter(|todo| matches!(todo.status, TodoStatus::Done | TodoStatus::Skipped)).count();
    let count = format!("{done} of {} done", items.len());
    Ok(Plan::new(format!("todos: {count}"), Effect::Interactive, async move {
        if context.run_context.agent().sessions.has_unseen_todos(context.session()).await? {
            return Err(ToolError("Not changed, since the user has just edited the list. Start from theirs.".into()));
        }
        context.set_todos(items).await?;
        Ok(format!("Saved: {count}."))
    }))
}
