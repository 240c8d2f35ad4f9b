//! All that the daemon can do, handed to the agent.

use vantage_agent::Features;

pub fn all() -> Features {
    Features {
        commands: vantage_commands::all(),
        toolbox: vantage_tools::toolbox(),
        // Each shapes a request as the one before has left it.
        extensions: vec![
            Box::<vantage_mcp_client::Servers>::default(),
            Box::<vantage_commands::actions::Actions>::default(),
            Box::<vantage_external::forks::Adjacent>::default(),
            Box::<vantage_instructions::Instructions>::default(),
            Box::<vantage_tools::long_work::Tasks>::default(),
            Box::<vantage_history::History>::default(),
            Box::<vantage_external::acp::Agents>::default(),
            Box::<vantage_mcp_server::Guests>::default(),
            #[cfg(debug_assertions)]
            Box::new(crate::panics::Panics),
        ],
    }
}
