//! `ask_user`: asks the user a question, and waits for the answer as an approval does.

use schemars::JsonSchema;
use serde::Deserialize;
use vantage_agent::{Plan, Tool, ToolContext, ToolError};
use vantage_policy::Effect;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    question: String,
    choices: Option<Vec<String>>,
}

pub fn tool() -> Tool {
    Tool::new("ask_user", "Ask the user about a choice that is theirs and that you cannot look up.", plan)
}

fn plan(Arguments { question, choices }: Arguments, context: ToolContext) -> Result<Plan, ToolError> {
    Ok(Plan::new(format!("ask {question}"), Effect::Interactive, async move {
        let answer = context.ask_user("ask_user", question, choices.unwrap_or_default()).await?;
        Ok(answer.map_or_else(|| "The user gave no answer.".into(), |answer| format!("The user answered: {answer}")))
    }))
}
