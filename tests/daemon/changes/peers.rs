//! Real formatters rewrap a line that the model has made long. The hunk stays pending, and undo gives the original.

use std::path::Path;

use serde_json::{Value, json};

use super::{Chat, content};
use crate::support::peers::installed;
use crate::support::provider::Turn;
use crate::support::{Output, Sandbox};

const SHORT_CALL: &str = "combine(first)";
const LONG_CALL: &str = "combine(first, the_second_long_argument, the_third_long_argument, the_fourth_long_argument, \
                         the_fifth_long_argument)";
const MANIFEST: &str = "[package]\nname = \"sample\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";

/// `original` is formatted already, and has `SHORT_CALL` in its second line.
async fn check(command: &str, name: &str, original: &str) {
    for is_run_by_model in [true, false] {
        let sandbox = Sandbox::new().await;
        sandbox.write("Cargo.toml", MANIFEST);
        sandbox.write(name, original);
        sandbox.provider.script([
            Turn::call("read", json!({ "path": name })),
            Turn::call("edit", json!({ "path": name, "old_text": SHORT_CALL, "new_text": LONG_CALL })),
        ]);
        sandbox.provider.script(is_run_by_model.then(|| Turn::call("bash", json!({ "command": command }))));
        sandbox.provider.script([Turn::text("Done.")]);
        let chat = Chat::new(&sandbox, "edits").await;
        chat.run_allowing_all().await;
        if !is_run_by_model {
            let output = Output::of(sandbox.command("sh").args(["-c", command])).await;
            assert_eq!(output.code, Some(0), "{output:?}");
        }

        let formatted = content(&sandbox, name).unwrap();
        assert!(formatted.lines().count() > original.lines().count(), "the line is not wrapped:\n{formatted}");
        let pending = json!([[original.lines().nth(1)]]);
        assert_eq!(chat.replaced_lines(name).await, pending, "run by the model: {is_run_by_model}");
        chat.undo().await;
        assert_eq!(content(&sandbox, name).unwrap(), original, "run by the model: {is_run_by_model}");
        chat.post("redo", json!({})).await;
        assert_eq!(content(&sandbox, name).unwrap(), formatted);
        chat.resolve(name, "reject", Value::Null).await;
        assert_eq!(content(&sandbox, name).unwrap(), original);
    }
}

#[tokio::test]
#[ignore = "needs ruff: make test-peers"]
async fn ruff_format() {
    let original = "def one():\n    return combine(first)\n\n\ndef two():\n    return 2\n";
    check("ruff format --no-cache a.py", "a.py", original).await;
}

#[tokio::test]
#[ignore = "needs prettier: make test-peers"]
async fn prettier() {
    let original = "function one() {\n  return combine(first);\n}\n\nfunction two() {\n  return 2;\n}\n";
    check(&format!("'{}' --write a.js", installed(".bin/prettier").display()), "a.js", original).await;
}

#[tokio::test]
#[ignore = "needs rustfmt: make test-peers"]
async fn cargo_fmt() {
    // The proxies of rustup find no toolchain in a scratch home.
    let toolchain = Path::new(env!("CARGO")).parent().unwrap().display();
    let original = "fn one() -> u8 {\n    combine(first)\n}\n\nfn two() -> u8 {\n    2\n}\n";
    check(&format!("env PATH='{toolchain}':\"$PATH\" cargo fmt"), "src/lib.rs", original).await;
}
