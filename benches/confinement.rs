//! What the sandbox adds to a command.

use serde_json::json;

use super::harness::{Bench, Via, compare_sizes};
use super::parrot::ENDLESS_WINDOW;
use super::tree::plant;
use crate::support::provider::Turn;

const RULE: &str = "[permission.allow.bash.arguments]\ncommand = ['^(ls|touch) ']";

/// Adds what a working folder has besides its sources: dependencies, build output, a database and a secret.
fn furnish(bench: &Bench) {
    let sandbox = &bench.sandbox;
    sandbox.write(".gitignore", "*.o\n*.db\n.env\n/target\n/node_modules\n/.venv\n");
    for path in [".env", "var/dev.db", "target/debug/app", ".venv/pyvenv.cfg", ".vscode/settings.json"] {
        sandbox.write(path, "x");
    }
    for number in 0..bench.size / 50 {
        sandbox.write(format!("objects/{number}.o"), "");
        sandbox.write(format!("node_modules/package{number}/index.js"), "");
    }
    for path in [".gitconfig", ".cargo/registry/CACHEDIR.TAG", ".rustup/settings.toml"] {
        sandbox.write(sandbox.home.join(path), "");
    }
}

#[tokio::test]
#[ignore = "a benchmark"]
async fn confined_command() {
    compare_sizes([5000, 100_000], "files in the tree", async |bench| {
        furnish(bench);
        plant(bench).await;
        for (what, command) in [("a command that looks", "ls var"), ("a command that may write", "touch target/stamp")]
        {
            let mut times = Vec::new();
            for (place, is_confined) in [("no sandbox", false), ("in the sandbox", true)] {
                bench.sandbox.configure_more(&format!("{ENDLESS_WINDOW}\n{RULE}\n[shell]\nsandbox = {is_confined}"));
                let session = bench.api.session().await;
                let script = async || {
                    let call = Turn::call("bash", json!({ "command": command }));
                    bench.sandbox.provider.script([call, Turn::text("Done.")]);
                };
                script().await;
                bench.run_in(&session).await;
                bench
                    .cycle(&format!("{what}, {place}"), Via::Http, script, async || bench.run_in(&session).await)
                    .await;
                times.push(bench.last_time());
            }
            bench.note("ms that the sandbox adds", times[1] - times[0]);
        }
    })
    .await;
}
