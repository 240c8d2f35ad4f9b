//! The buddy session: the one conversation of a workspace that `explain`, `question`, `search` and the tours share.

mod agent_context;
mod session;

use vantage_agent::{Definition, Ending, Invocation, Tool};
use vantage_protocol::{ErrorCode, Lens, Problem, Runtime, SessionKind};

use agent_context::AgentContext;
pub use session::{output, reset, status};

/// The base definition for a command of the buddy session.
pub(crate) async fn definition(invocation: &Invocation) -> Result<Definition, Problem> {
    with_lens_and_context(Definition::new(include_str!("prompts/buddy.md"), SessionKind::Buddy), invocation).await
}

/// Adds the agent context file and the lens. Both go in the user's message, so that the prompt cache stays valid.
pub(crate) async fn with_lens_and_context(
    mut definition: Definition,
    invocation: &Invocation,
) -> Result<Definition, Problem> {
    let run_context = &invocation.run_context;
    let context =
        AgentContext::read(&run_context.workspace, &run_context.settings.agent_context, Some(&run_context.gate)).await;
    definition.context.extend(context.block());
    Ok(match &invocation.args.lens {
        Some(lens) => definition.with_hidden_text(&describe_lens(lens)),
        None => definition,
    })
}

/// The definition for a command of the buddy session that reads the workspace and then submits its result with a tool.
pub(crate) async fn submission_definition(
    invocation: &Invocation,
    instructions: &str,
    tools: Vec<Tool>,
    reminder: &'static str,
) -> Result<Definition, Problem> {
    if invocation.runtime == Runtime::Completion {
        let detail = "This command reads the workspace, which the completion runtime cannot do. Use runtime=agent.";
        return Err(ErrorCode::InvalidRequest.because(detail));
    }
    let definition = definition(invocation).await?.with_hidden_text(instructions);
    Ok(Definition { command_tools: tools, ending: Ending::Submission { reminder }, ..definition })
}

fn describe_lens(Lens { mode, text }: &Lens) -> String {
    let meaning = match &*mode.trim().to_lowercase() {
        "learning" => "They want to learn: teach the ideas and idioms behind the code. ",
        "review" => "They are reviewing: look for bugs, risks and unclear design, and say what would fix them. ",
        _ => "",
    };
    format!(
        "The user's lens, for this request only, is \"{mode}\". It decides what you focus on and in how much depth, and it \
         takes priority over any background from another agent. {meaning}\n{text}"
    )
}
