//! Examples of files are put where they belong, and used.

use serde_json::{Value, json};

use super::page::{Example, examples};
use crate::daemon::explain::CART;
use crate::support::{Api, Output, Sandbox, assert_has, assert_lacks};

/// Checks that a run could start. The scripted model stands in for whichever the settings name.
pub async fn assert_accepted(sandbox: &Sandbox, api: &Api, mut setup: Value, example: &Example) {
    setup["model"] = "scripted/test".into();
    setup["providers"]["scripted"] = json!({ "api": "openai-chat", "base_url": sandbox.provider.url() });
    let checked = api.post("/v1/check", json!({ "workspace": sandbox.project, "setup": setup })).await.json;
    assert_eq!(checked["model"], "scripted/test", "{}: {checked}", example.place);
}

#[tokio::test]
async fn settings_in_toml_are_accepted() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    for example in examples("toml") {
        sandbox.configure(&example.text);
        assert_accepted(&sandbox, &api, json!({}), &example).await;
    }
}

#[tokio::test]
async fn actions_agents_and_skills_are_loaded() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    for example in examples("markdown") {
        let file = example.file.unwrap_or_else(|| panic!("{} names no file", example.place));
        sandbox.write(&file, &example.text);
        let loaded = api.post(&format!("/v1/loaded?workspace={}", sandbox.project.display()), json!({})).await.json;
        assert_lacks(loaded.to_string(), r#""broken":true"#);
        let name = file.splitn(3, '/').last().unwrap().trim_end_matches("/SKILL.md").trim_end_matches(".md");
        assert_has(loaded.to_string(), &format!("{name}\""));
    }
}

#[tokio::test]
async fn files_in_json_do_what_they_are_for() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    let (base, target) = (commit(&sandbox, &CART.replace("= 0", "= 1")).await, commit(&sandbox, CART).await);
    for example in examples("json") {
        let (place, file) = (&example.place, example.file.as_deref().unwrap_or("no file"));
        sandbox.write(file, example.text.replacen("<full hash>", &base, 1).replace("<full hash>", &target));
        match file {
            ".vantage/config.json" => {
                assert_eq!(sandbox.vantage(&["trust", "--yes"]).await.code, Some(0), "{place}");
                let checked = sandbox.vantage(&["check"]).await;
                assert_eq!(checked.code, Some(0), "{place}: {checked:?}");
            }
            ".mcp.json" => assert_has(sandbox.vantage(&["servers"]).await.stdout, "notes"),
            ".vantage/walkthrough.json" | ".vantage/diff-tour.json" => {
                let route = file.trim_start_matches(".vantage/").trim_end_matches(".json");
                let tour = api.get(&format!("/v1/{route}?workspace={}", sandbox.project.display())).await.json;
                assert_eq!(tour["stops"][0]["stale"], false, "{place}: {tour}");
            }
            _ => panic!("{place}: no test uses {file}"),
        }
    }
}

/// Gives its hash.
async fn commit(sandbox: &Sandbox, cart: &str) -> String {
    sandbox.write("cart.lua", cart);
    sandbox.git(&["add", "cart.lua"]).await;
    sandbox.git(&["commit", "-qm", "Change"]).await;
    Output::of(sandbox.command("git").args(["rev-parse", "HEAD"])).await.stdout.trim().into()
}
