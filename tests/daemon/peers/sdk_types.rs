//! Has the TypeScript compiler check each request against the type that the provider's own SDK has for it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::providers::{Providers, tools_of};
use super::{place_script, schema_rules};
use crate::cli::models::PNG;
use crate::support::peers::installed;
use crate::support::provider::Request;
use crate::support::{Sandbox, until};

/// Each request, with the name of the case that made it.
type Captured = Vec<(String, Request)>;

#[tokio::test]
#[ignore = "needs the packages of make test-peers"]
async fn every_command_sends_valid_requests_to_every_provider() {
    let providers = Providers::start().await;
    let commands = command_names(&providers).await;
    let code = json!({"type": "code", "path": "a.py", "language": "python", "range": {"start": 1, "end": 2}});
    let mut captured = Captured::new();
    for model in &providers.defaults {
        // `shell` and `check` run the user's own command, with no model. `answer` and `round` need a thread, and send the
        // requests of `question` and `chat`.
        for command in commands.iter().filter(|name| !["shell", "check", "answer", "round"].contains(&name.as_str())) {
            let session = providers.api.session().await;
            providers.play_model("read", json!({"path": "a.py"}));
            if command == "compact" {
                providers.requests_of(&session, model, json!({"prompt": "Read a.py. ".repeat(500)})).await;
            }
            let run = json!({"command": command, "prompt": "Check this", "context": [code]});
            let requests = providers.requests_of(&session, model, run).await;
            assert!(!requests.is_empty(), "{command} did not ask {model}");
            add(&mut captured, &format!("{model} {command}"), requests);
        }
        add(&mut captured, &format!("{model} title"), title_request(&providers, model).await);

        providers.play_model("read", json!({"path": "a.py"}));
        let run = json!({"prompt": "Go", "args": {"runtime": "completion"}});
        let requests = providers.requests_of(&providers.api.session().await, model, run).await;
        add(&mut captured, &format!("{model} completion"), requests);
    }
    assert_valid(&providers.sandbox, &captured).await;
}

#[tokio::test]
#[ignore = "needs the packages of make test-peers"]
async fn every_model_family_gets_valid_options_and_attachments() {
    let providers = Providers::start().await;
    let mut captured = Captured::new();
    for model in &providers.models {
        for options in [
            json!({}),
            json!({"reasoning": "off", "temperature": 0.2}),
            json!({"reasoning": "minimal", "maxTokens": 4000}),
            json!({"reasoning": "max"}),
            json!({"reasoning": 3000}),
        ] {
            add(&mut captured, &format!("{model} {options}"), providers.chat(model, options).await);
        }
        for (name, bytes) in [("shot.png", PNG), ("paper.pdf", b"%PDF-1.4\npaper")] {
            let run = json!({"prompt": "Look", "attachments": [{"name": name, "data": BASE64_STANDARD.encode(bytes)}]});
            let session = providers.api.session().await;
            if is_accepted(&providers, &session, model, run.clone()).await {
                providers.play_model("read", json!({"path": "a.py"}));
                add(&mut captured, &format!("{model} {name}"), providers.requests_of(&session, model, run).await);
            }
        }
    }
    let with_image = captured.iter().filter(|(case, _)| case.ends_with("shot.png")).count();
    assert!(with_image > providers.models.len(), "most models refused the image");
    assert_valid(&providers.sandbox, &captured).await;
}

#[tokio::test]
#[ignore = "needs the packages of make test-peers"]
async fn awkward_mcp_tools_and_their_images_leave_requests_valid() {
    let providers = Providers::start().await;
    let server = place_script(&providers.sandbox, "awkward_server.mjs");
    let mut captured = Captured::new();
    for model in &providers.models {
        for (extra_tools, tool) in [(0, "mcp__odd__picture"), (0, "mcp__odd__failure"), (200, "read")] {
            let settings = json!({
                "mcp": {"odd": {"command": "node", "args": [server, extra_tools.to_string()]}},
                "permission": {"allow": {"mcp__odd": {"arguments": {}}}},
            });
            providers.play_model(tool, if tool == "read" { json!({"path": "a.py"}) } else { json!({}) });
            let run = json!({"prompt": "Go", "setup": settings});
            let requests = providers.requests_of(&providers.api.session().await, model, run).await;
            if extra_tools == 0 {
                let offers_tuple = tools_of(&requests[0].body).iter().any(|tool| tool["name"] == "mcp__odd__tuple");
                assert!(
                    offers_tuple && requests[1].body.to_string().contains("Here it is."),
                    "{model}: {tool} was not run"
                );
            }
            add(&mut captured, &format!("{model} {tool}"), requests);
        }
    }
    assert_valid(&providers.sandbox, &captured).await;
}

#[tokio::test]
#[ignore = "needs the packages of make test-peers"]
async fn the_check_finds_a_wrong_request_to_any_provider() {
    let providers = Providers::start().await;
    let mut captured = Captured::new();
    for model in &providers.models {
        let valid = providers.chat(model, json!({})).await.pop().unwrap();
        let history = ["messages", "input", "contents"].into_iter().find(|key| valid.body.get(key).is_some()).unwrap();
        let mut broken = [valid.clone(), valid.clone(), valid.clone()];
        captured.push((model.clone(), valid));
        broken[0].body["no_such_parameter"] = true.into();
        broken[1].body[history].as_array_mut().unwrap().last_mut().unwrap()["no_such_field"] = true.into();
        broken[2].body["tools"] = json!([{"name": "bad name", "parameters": {}}]);
        for (number, request) in broken.into_iter().enumerate() {
            captured.push((format!("{model} with mistake {number}"), request));
        }
    }
    let found: BTreeSet<_> = faults(&providers.sandbox, &captured).await.into_values().flatten().collect();
    let cases = captured.iter().map(|(case, _)| case);
    let misjudged: Vec<_> = cases.filter(|case| found.contains(*case) != case.contains("mistake")).collect();
    assert!(misjudged.is_empty(), "{misjudged:#?}");
}

/// The daemon names its commands when it refuses an unknown one, so a new command is checked with no change here.
async fn command_names(providers: &Providers) -> Vec<String> {
    let route = format!("/v1/sessions/{}/runs", providers.api.session().await);
    let refusal = providers.api.post(&route, json!({"command": "none", "prompt": "Go"})).await;
    let (_, list) = refusal.problem("unknown_command").rsplit_once(": ").unwrap();
    let names: Vec<String> = list.trim_end_matches('.').split(", ").map(Into::into).collect();
    assert!(names.len() >= 14, "{names:?}");
    // `guest` serves other agents' tool calls, and asks no model.
    names.into_iter().filter(|name| name != "guest").collect()
}

async fn title_request(providers: &Providers, model: &str) -> Vec<Request> {
    let session = providers.api.session().await;
    providers.play_model("read", json!({"path": "a.py"}));
    providers.requests_of(&session, model, json!({"prompt": "Go", "settings": {"fast_model": model}})).await;
    let route = format!("/v1/sessions/{session}");
    until("the title", async || providers.api.get(&route).await.json["title"] == "Done").await;
    providers.sandbox.provider.requests().pop().into_iter().collect()
}

/// A model that cannot read an attachment refuses the run.
async fn is_accepted(providers: &Providers, session: &str, model: &str, mut run: Value) -> bool {
    run["settings"]["model"] = model.into();
    run["env"] = providers.env();
    providers
        .api
        .post(&format!("/v1/preview?workspace={}&session={session}", providers.sandbox.project.display()), run)
        .await
        .json["code"]
        != "unsupported_input"
}

fn add(captured: &mut Captured, case: &str, requests: Vec<Request>) {
    captured.extend(requests.into_iter().map(|request| (case.to_owned(), request)));
}

async fn assert_valid(sandbox: &Sandbox, captured: &Captured) {
    let describe = |(fault, cases): (String, BTreeSet<String>)| {
        format!("{fault}\n    in {} cases, such as {}\n", cases.len(), cases.first().unwrap())
    };
    let report: String = faults(sandbox, captured).await.into_iter().map(describe).collect();
    assert!(report.is_empty(), "of {} requests, some are invalid:\n{report}", captured.len());
    println!("{} requests are valid", captured.len());
}

/// Returns each fault, with the cases that have it.
async fn faults(sandbox: &Sandbox, captured: &Captured) -> BTreeMap<String, BTreeSet<String>> {
    let mut found = type_errors(sandbox, captured).await;
    for (index, (_, request)) in captured.iter().enumerate() {
        found.extend(schema_rules::faults(request).into_iter().map(|fault| (index, fault)));
    }
    let mut faults = BTreeMap::<_, BTreeSet<_>>::new();
    for (index, fault) in found {
        let (case, request) = &captured[index];
        faults.entry(format!("{}: {fault}", type_key(request))).or_default().insert(case.clone());
    }
    faults
}

/// Writes one request on each line of a TypeScript file. Returns the compiler's errors, with the index of each request.
async fn type_errors(sandbox: &Sandbox, captured: &Captured) -> Vec<(usize, String)> {
    place_script(sandbox, "request_types.mts");
    let line =
        |(_, request): &(String, Request)| format!("({}) satisfies Requests[{:?}];\n", request.body, type_key(request));
    let lines: String = captured.iter().map(line).collect();
    let source = format!("{lines}import type {{ Requests }} from './request_types.mts';\n");
    fs::write(sandbox.home.join("requests.mts"), source).unwrap();

    let mut compiler = sandbox.command(installed(".bin/tsc"));
    compiler.current_dir(&sandbox.home).args(["--noEmit", "--strict", "--skipLibCheck", "--pretty", "false"]);
    compiler.args(["--module", "nodenext", "--allowImportingTsExtensions", "requests.mts"]);
    let output = compiler.output().await.unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    let mut errors: Vec<(usize, String)> = Vec::new();
    for line in printed.lines() {
        if line.starts_with(' ') {
            // An indented line gives the cause of the line above, so the last one is the most exact.
            errors.last_mut().unwrap().1 = shortened(line.trim());
            continue;
        }
        let place = line.strip_prefix("requests.mts(").and_then(|rest| rest.split_once(','));
        let (number, rest) = place.unwrap_or_else(|| panic!("the types do not compile: {line}"));
        errors.push((number.parse::<usize>().unwrap() - 1, shortened(rest.split_once("): ").unwrap().1)));
    }
    assert_eq!(output.status.success(), errors.is_empty(), "{output:?}");
    errors
}

fn shortened(message: &str) -> String {
    message.chars().take(400).collect()
}

/// The key of `Requests` in `request_types.mts`: the provider's name, and the end of the route.
fn type_key(request: &Request) -> String {
    let path = request.path.split('?').next().unwrap();
    format!("{} {}", path.split('/').nth(1).unwrap(), path.rsplit(['/', ':']).next().unwrap())
}
