//! `--prove`. This test needs bubblewrap.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::*;
use crate::support::{assert_has, assert_has_all, assert_lacks};

#[tokio::test]
async fn a_test_runs_on_a_copy_with_no_network_and_its_output_is_the_proof() {
    let sandbox = Sandbox::confining().await;
    let outside = sandbox.home.join("outside");
    fs::create_dir(&outside).unwrap();
    let shell = format!("[shell]\nnetwork = true\nwritable = ['{}']", outside.display());
    sandbox.configure_more(&format!("{shell}\n[permission.deny.bash.arguments]\ncommand = ['^make']"));
    sandbox.write(".env", "KEY=hunter2\n");
    symlink(&outside, sandbox.project.join("out")).unwrap();
    commit(&sandbox).await;
    script(&sandbox.project.join("add.sh"), "echo $(($1 - $2))");
    sandbox.git(&["add", "."]).await;
    let probe = format!(
        "cat .env; rm add.sh; touch made out/made; (: </dev/tcp/{}) && echo reached; echo probed",
        sandbox.provider.url().trim_start_matches("http://").replace(':', "/")
    );
    let test = "echo \"2 + 1 = $(./add.sh 2 1)\"; [ $(./add.sh 2 1) = 3 ]";
    sandbox.provider.improvise(move |request| {
        request.body["tools"].to_string().contains("run_test").then(|| {
            if request.body["messages"].to_string().contains("Test 1") {
                let verdict = json!({ "id": id_in(request, "Subtracts"), "verdict": "confirmed", "test": 2 });
                return Turn::call("submit_verdicts", json!({ "verdicts": [verdict] }));
            }
            Turn::call("run_test", json!({ "command": probe }))
                .and_call(
                    "run_test",
                    json!({ "command": "sh test.sh", "files": [{ "path": "test.sh", "content": test }] }),
                )
                .and_call("run_test", json!({ "command": "true", "files": [{ "path": "out/made", "content": "" }] }))
                .and_call("run_test", json!({ "command": "make" }))
        })
    });
    for arguments in [&["--prove"][..], &["--prove", "--staged"]] {
        let before = read(&sandbox, "add.sh");
        let output = review(
            &sandbox,
            arguments,
            [submitting(&[finding("add.sh", 2, "echo $(($1 - $2))", "error", "Subtracts")])],
        )
        .await;
        assert_has_all(output.stdout, &["(shown by a test)", "┆ $ sh test.sh\n    ┆ 2 + 1 = 1\n    ┆ (exit code 1)"]);
        assert_has_all(sent(&sandbox), &["probed", "is behind a link", "permission.deny.bash"]);
        assert_has(sent(&sandbox), "Connection refused");
        assert_lacks(sent(&sandbox), "hunter2");
        assert_eq!(read(&sandbox, "add.sh"), before);
        assert!(!sandbox.project.join("made").exists() && !outside.join("made").exists());
    }
}
