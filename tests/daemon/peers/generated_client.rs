//! A TypeScript client that a standard generator makes from the served OpenAPI document.

use std::fs;
use std::path::PathBuf;

use serde_json::json;

use crate::daemon::remote::Remote;
use crate::support::Sandbox;
use crate::support::provider::Turn;

#[tokio::test]
#[ignore = "needs packages from npm"]
async fn a_generated_client_compiles_and_runs_a_conversation() {
    let sandbox = Sandbox::new().await;
    let remote = Remote::start(&sandbox, &[]).await;
    let modules = std::env::var_os("VANTAGE_TEST_GENERATOR_MODULES").expect("`make test-peers` installs the packages");
    let modules = PathBuf::from(modules);
    std::os::unix::fs::symlink(&modules, sandbox.home.join("node_modules")).unwrap();
    fs::write(sandbox.home.join("conversation.ts"), include_str!("conversation.ts")).unwrap();
    let url = format!("http://{}", remote.address);
    let run = async |program: PathBuf, arguments: &[&str]| {
        let mut command = sandbox.command(&program);
        command.current_dir(&sandbox.home).args(arguments).env("VANTAGE_TOKEN", remote.token.trim());
        let output = command.output().await.unwrap();
        let printed = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{}: {printed}", program.display());
    };
    run(modules.join(".bin/openapi-ts"), &["-i", &format!("{url}/openapi.json"), "-o", "generated"]).await;
    let options = ["--strict", "--module", "node16", "--target", "es2022", "--outDir", "built", "conversation.ts"];
    run(modules.join(".bin/tsc"), &options).await;

    sandbox.provider.script([
        Turn::call("write", json!({ "path": "hello.txt", "content": "Hello\n" })),
        Turn::deltas(["Writ", "ten."]),
        Turn::text("Yes."),
    ]);
    run("node".into(), &["built/conversation.js", &url, sandbox.project.to_str().unwrap()]).await;
    assert_eq!(fs::read_to_string(sandbox.project.join("hello.txt")).unwrap(), "Hello\n");
    assert_eq!(sandbox.succeed(&["changes"]).await, "");
}
