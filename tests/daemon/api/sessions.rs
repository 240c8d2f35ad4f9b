use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::provider::Turn;
use crate::support::{Api, Sandbox};

async fn root(api: &Api, folder: &Path) -> Value {
    api.post("/v1/sessions", json!({ "workspace": folder })).await.json["workspace"].clone()
}

#[tokio::test]
async fn each_canonical_root_is_one_workspace() {
    let sandbox = Sandbox::new().await;
    let (api, project, home) = (sandbox.daemon().await, &sandbox.project, &sandbox.home);
    sandbox.write("src/a.txt", "original");
    assert_eq!(root(&api, &project.join("src")).await, json!(project), "no commits yet");

    symlink(project, home.join("link")).unwrap();
    assert_eq!(root(&api, &home.join("link/src")).await, json!(project));

    sandbox.git(&["add", "."]).await;
    sandbox.git(&["commit", "-qm", "First"]).await;
    sandbox.git(&["worktree", "add", "-q", "../home/linked"]).await;
    sandbox.git(&["clone", "-q", ".", "../home/clone"]).await;
    sandbox.write("../home/plain/src/a.txt", "");
    for name in ["linked", "clone", "plain"] {
        let (top, file) = (home.join(name), sandbox.write(format!("../home/{name}/src/a.txt"), name));
        let from = if name == "plain" { &top } else { file.parent().unwrap() };
        assert_eq!(root(&api, from).await, json!(top));

        sandbox.provider.script([Turn::call("grep", json!({ "pattern": "." })), Turn::text("Seen.")]);
        let outcome = api.ask(&api.session_with(json!({ "workspace": from })).await, "Look").await;
        assert_eq!(outcome.entries("tool")[0]["text"], format!("src/a.txt:1:{name}\n"));
    }
}

#[tokio::test]
async fn outside_git_the_editors_folder_is_the_workspace() {
    let sandbox = Sandbox::new().await;
    let folder = sandbox.write("../home/notes/deep/a.txt", "").parent().unwrap().to_owned();
    let body = json!({ "workspace": folder, "cwd": sandbox.home.join("notes") });
    let session = sandbox.daemon().await.post("/v1/sessions", body).await;
    assert_eq!(session.json["workspace"], json!(sandbox.home.join("notes")));
}

#[tokio::test]
async fn sessions_are_listed_by_last_use_in_pages() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    let ids = [api.session().await, api.session().await, api.session().await];
    api.session_with(json!({ "workspace": sandbox.home })).await;
    sandbox.provider.script([Turn::text("Hi.")]);
    api.ask(&ids[0], "  What is\nthis? ").await;

    let path = format!("/v1/sessions?workspace={}&limit=2", sandbox.project.display());
    let first = api.get(&path).await.json;
    let second = api.get(&format!("{path}&before={}", first["next"].as_str().unwrap())).await.json;
    let listed = [&first, &second].map(|page| page["items"].as_array().unwrap()).into_iter().flatten();
    assert_eq!(listed.map(|session| session["id"].as_str().unwrap()).collect::<Vec<_>>(), [&ids[0], &ids[2], &ids[1]]);
    assert_eq!((&first["items"][0]["title"], &second["next"]), (&json!("What is this?"), &Value::Null));
    assert_eq!(api.get("/v1/sessions").await.json["items"].as_array().unwrap().len(), 4);
}

#[tokio::test]
async fn entries_come_in_pages_from_the_latest_back() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    let session = api.session().await;
    for n in 0..3 {
        sandbox.provider.script([Turn::text(&format!("answer {n}"))]);
        api.ask(&session, &format!("prompt {n}")).await;
    }
    let texts = |page: &Value| {
        page["items"]
            .as_array()
            .unwrap()
            .iter()
            .map(|e| e["content"].as_array().unwrap().last().unwrap()["text"].clone())
            .collect::<Vec<_>>()
    };
    let path = format!("/v1/sessions/{session}/entries?limit=4");
    let latest = api.get(&path).await.json;
    assert_eq!(texts(&latest), ["prompt 1", "answer 1", "prompt 2", "answer 2"]);
    let older = api.get(&format!("{path}&before={}", latest["next"].as_str().unwrap())).await.json;
    assert_eq!(texts(&older), ["prompt 0", "answer 0"]);
    assert_eq!(older["next"], Value::Null);
}
