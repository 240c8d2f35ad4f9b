//! All that the daemon can do, handed to the agent.

use vantage_agent::Features;

pub fn all() -> Features {
    Features {
        commands: [
            vantage_chat::commands(),
            vantage_review::commands(),
            vantage_editing::commands(),
            vantage_audit::commands(),
        ]
        .into_iter()
        .flatten()
        .collect(),
        toolbox: vantage_tools::toolbox(),
        // Each shapes a request as the one before has left it.
        extensions: vec![
            Box::<vantage_mcp::Servers>::default(),
            Box::<vantage_actions::Actions>::default(),
            Box::<vantage_adjacent::Adjacent>::default(),
            Box::<vantage_guidance::Guidance>::default(),
            Box::<vantage_tasks::Tasks>::default(),
            Box::<vantage_history::History>::default(),
            Box::<vantage_acp::Agents>::default(),
            Box::<vantage_guest::Guests>::default(),
            #[cfg(debug_assertions)]
            Box::new(crate::panics::Panics),
        ],
    }
}
