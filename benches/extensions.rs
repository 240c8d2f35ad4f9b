//! Actions, sub-agents, and other programs over MCP and ACP.

use serde_json::json;
use tokio::sync::Mutex;

use super::clients::stream;
use super::harness::{Via, compare};
use super::parrot::parrot;
use super::samples::{code, deltas, markdown, text};
use crate::cli::front_ends::rpc::Rpc;
use crate::daemon::acp::puppet::Stage;
use crate::support::provider::Turn;

fn calls(count: usize, name: &str, arguments: serde_json::Value) -> Turn {
    (0..count).fold(Turn::text(""), |turn, _| turn.and_call(name, arguments.clone()))
}

#[tokio::test]
#[ignore = "a benchmark"]
async fn actions() {
    compare(20, "action files", async |bench| {
        for number in 0..bench.size {
            let action = format!("---\ndescription: Does task {number}\n---\n{}", text(0..20, markdown));
            bench.sandbox.write(bench.sandbox.state.join(format!("actions/task{number}.md")), action);
        }
        bench
            .time("list", Via::Http, async || {
                bench.post("/v1/actions", json!({ "workspace": bench.sandbox.project })).await
            })
            .await;
        bench.time("list", Via::Cli, async || bench.cli(&["actions"]).await).await;
        bench.time_everywhere("run one", "/task7", Vec::new).await;
        bench.time_everywhere("a prompt that uses none", "Hi", Vec::new).await;
    })
    .await;
}

#[tokio::test]
#[ignore = "a benchmark"]
async fn sub_agents() {
    compare(2, "sub-agents", async |bench| {
        let turns = || {
            let found = std::iter::repeat_with(|| Turn::text("Found.")).take(bench.size);
            [calls(bench.size, "task", json!({ "prompt": "Find it" }))].into_iter().chain(found).collect()
        };
        bench.time_everywhere("a run that starts them", "Delegate", turns).await;
    })
    .await;
}

#[tokio::test]
#[ignore = "a benchmark"]
async fn mcp_client() {
    compare(5, "calls of an MCP server", async |bench| {
        crate::daemon::mcp::declare(&bench.sandbox, "[permission.allow.mcp__notes]\narguments = {}");
        let turns = || vec![calls(bench.size, "mcp__notes__echo", json!({ "text": "Hello" }))];
        bench.time_everywhere("a run that makes them", "Echo", turns).await;
    })
    .await;
}

#[tokio::test]
#[ignore = "a benchmark"]
async fn acp_client() {
    compare(200, "deltas from an ACP agent", async |bench| {
        let stage = Stage::new().await;
        bench.state.replace(stage.sandbox.state.clone());
        let (run, mut agent) = stage.begin("Hi").await;
        agent.finish("Hello.", run).await;
        let agent = Mutex::new(agent);
        let turn = async || {
            let mut agent = agent.lock().await;
            agent.prompted().await;
            for _ in 0..bench.size {
                agent.say("a word ").await;
            }
            agent.stop("end_turn").await;
        };
        let route = format!("/v1/sessions/{}/runs", stage.session);
        let by_http = async || {
            tokio::join!(turn(), stream(&stage.api, &route, json!({ "prompt": "Go" })));
        };
        bench.time("a turn", Via::Http, by_http).await;
    })
    .await;
}

#[tokio::test]
#[ignore = "a benchmark"]
async fn mcp_and_acp_servers() {
    compare(100, "lines for another program", async |bench| {
        let sandbox = &bench.sandbox;
        sandbox.write("code.lua", text(0..bench.size, code));
        let call = async |rpc: &Mutex<Rpc>, method, params| {
            let mut rpc = rpc.lock().await;
            rpc.seen.clear();
            rpc.result(method, params).await
        };
        let guest = Mutex::new(Rpc::start(sandbox.command(&sandbox.binary).arg("mcp")));
        let client = json!({ "name": "bench", "version": "1" });
        call(
            &guest,
            "initialize",
            json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client }),
        )
        .await;
        guest.lock().await.notify("notifications/initialized", json!({})).await;
        let read = json!({ "name": "read", "arguments": { "path": "code.lua" } });
        let read = async || assert_ne!(call(&guest, "tools/call", read.clone()).await["isError"], true);
        bench.time("`vantage mcp`, a `read`", Via::Cli, read).await;

        parrot(sandbox, &deltas(&text(0..bench.size, markdown))).await;
        let editor = Mutex::new(Rpc::start(sandbox.command(&sandbox.binary).arg("acp")));
        call(&editor, "initialize", json!({ "protocolVersion": 1, "clientCapabilities": {} })).await;
        let turn = async || {
            let opened = call(&editor, "session/new", json!({ "cwd": sandbox.project, "mcpServers": [] })).await;
            let prompt = json!({ "sessionId": opened["sessionId"], "prompt": [{ "type": "text", "text": "Go" }] });
            assert_eq!(call(&editor, "session/prompt", prompt).await["stopReason"], "end_turn");
        };
        bench.time("`vantage acp`, a turn", Via::Cli, turn).await;
    })
    .await;
}
