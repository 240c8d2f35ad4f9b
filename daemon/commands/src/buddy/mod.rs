//! The session that a workspace's review commands share, and what guides each of them.

mod context;
mod session;

use vantage_agent::{Definition, Ending, Invocation, Tool};
use vantage_protocol::{ErrorCode, Lens, Problem, Runtime, SessionKind};

use context::AgentContext;
pub use session::{output, reset, status};

/// What every command of the buddy session starts from.
pub async fn buddy(invocation: &Invocation) -> Result<Definition, Problem> {
    guided(Definition::new(include_str!("prompts/buddy.md"), SessionKind::Buddy), invocation).await
}

/// Adds the agent context file and the lens. They go in the user's message, so earlier requests stay a prefix.
pub async fn guided(mut definition: Definition, invocation: &Invocation) -> Result<Definition, Problem> {
    let around = &invocation.around;
    let context = AgentContext::read(&around.workspace, &around.settings.agent_context, Some(&around.gate)).await;
    definition.context.extend(context.block());
    Ok(match &invocation.args.lens {
        Some(lens) => definition.instructed(&describe(lens)),
        None => definition,
    })
}

/// A command of the buddy session that looks around, and ends by calling one of `tools`.
pub(crate) async fn submitting(
    invocation: &Invocation,
    instructions: &str,
    tools: Vec<Tool>,
    reminder: &'static str,
) -> Result<Definition, Problem> {
    if invocation.runtime == Runtime::Completion {
        let detail = "This command has to look at the workspace, which the completion runtime cannot. Use the agent.";
        return Err(ErrorCode::InvalidRequest.because(detail));
    }
    let definition = buddy(invocation).await?.instructed(instructions);
    Ok(Definition { own_tools: tools, ending: Ending::Submission { reminder }, ..definition })
}

fn describe(Lens { mode, text }: &Lens) -> String {
    let meaning = match &*mode.trim().to_lowercase() {
        "learning" => "They want to learn: teach the ideas and idioms behind the code. ",
        "review" => "They are reviewing: look for bugs, risks and unclear design, and say what would mend them. ",
        _ => "",
    };
    format!(
        "The user's lens, for this request only, is \"{mode}\". It decides what you dwell on and how deeply, and it \
         outranks any background from another agent. {meaning}\n{text}"
    )
}
