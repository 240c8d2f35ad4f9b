//! What the sandbox adds to a command.

use serde_json::json;

use super::harness::{Bench, compare_sizes};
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
            let sessions = [bench.api.session().await, bench.api.session().await];
            let prepare = async |variant| {
                let is_confined = variant == 1;
                bench.sandbox.configure_more(&format!(
                    "{ENDLESS_WINDOW}
{RULE}
[shell]
sandbox = {is_confined}"
                ));
                bench.sandbox.provider.script([Turn::call("bash", json!({ "command": command })), Turn::text("Done.")]);
            };
            let work = async |variant: usize| bench.run_in(&sessions[variant]).await;
            let rows = ["no sandbox", "in the sandbox"].map(|place| format!("{what}, {place}"));
            let added = bench.alternate([&rows[0], &rows[1]], prepare, work).await;
            bench.note("ms that the sandbox adds", added);
        }
    })
    .await;
}
