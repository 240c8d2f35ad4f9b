//! Real toolchains, installed in a scratch home folder, run real projects' tests with no settings. Each project has a
//! dependency that exists only in the home folder or in an ignored folder.

use serde_json::json;

use super::{NOTE, project, run_with_env};
use crate::daemon::changes::chat::*;
use crate::support::{Output, Sandbox, assert_has, assert_lacks};

struct Case {
    /// The folder in the home folder that goes on PATH.
    programs: &'static str,
    files: &'static [(&'static str, &'static str)],
    /// Installs the toolchain and the dependency, as the user would have done.
    install: &'static str,
    command: &'static str,
    /// A part of the output of a run that passes.
    passed: &'static str,
    /// The file in which changing the number 41 makes the test fail.
    source: &'static str,
}

/// `make test-peers` sets these variables.
const INSTALLATIONS: [&str; 5] =
    ["VANTAGE_TEST_RUST", "VANTAGE_TEST_NODE", "VANTAGE_TEST_GO", "VANTAGE_TEST_PYTHON", "VANTAGE_TEST_WHEELS"];

async fn as_user(sandbox: &Sandbox, path: &str, script: &str) -> String {
    let installations = INSTALLATIONS.map(|name| (name, std::env::var(name).expect("`make test-peers` sets this")));
    let mut command = sandbox.command("/bin/sh");
    // Copying a toolchain can take longer than the helpers' usual limit.
    let output = command.args(["-ec", script]).env("PATH", path).envs(installations).output().await.unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

async fn check(case: Case) {
    let sandbox = project("", case.files).await;
    let path = format!("{}:/usr/bin:/bin", sandbox.home.join(case.programs).display());
    as_user(&sandbox, &path, case.install).await;
    commit_all(&sandbox).await;
    let list_home = "cd; find . -printf '%p %s %T@\\n' | sort | cksum";
    let home_before = as_user(&sandbox, &path, list_home).await;

    let bubblewrap = Output::of(sandbox.command("sh").args(["-c", "dirname $(command -v bwrap)"])).await.stdout;
    let env = json!({ "HOME": sandbox.home, "PATH": format!("{path}:{}", bubblewrap.trim()) });
    let chat = Chat::new(&sandbox, "edits").await;
    let told = run_with_env(&chat, &env, case.command).await;
    assert_has(&told, case.passed);
    assert_lacks(&told, "exit code");
    assert_lacks(&told, NOTE);
    assert_eq!(chat.changed_files().await, Vec::<String>::new());

    // A new conversation finds the output of the first one, and must be able to replace it.
    let chat = Chat::new(&sandbox, "edits").await;
    sandbox.write(case.source, content(&sandbox, case.source).unwrap().replace("41", "40 + 0"));
    let told = run_with_env(&chat, &env, case.command).await;
    assert_has(&told, "exit code");
    assert_has(&told, "41");
    assert_lacks(&told, NOTE);
    assert_eq!(as_user(&sandbox, &path, list_home).await, home_before);
}

#[tokio::test]
#[ignore = "needs real toolchains: make test-peers"]
async fn cargo_test() {
    check(Case {
        programs: ".cargo/bin",
        files: &[
            (".gitignore", "/target\n"),
            ("Cargo.toml", "[package]\nname = 'app'\nversion = '0.1.0'\nedition = '2021'\n[dependencies]\n"),
            ("src/lib.rs", "#[test]\nfn adds() { assert_eq!(41 + one::ONE, 42); }\n"),
            ("../one/Cargo.toml", "[package]\nname = 'one'\nversion = '0.1.0'\nedition = '2021'\n"),
            ("../one/src/lib.rs", "pub const ONE: u8 = 1;\n"),
        ],
        install: r#"rust=~/.rustup/toolchains/stable; mkdir -p $rust ~/.cargo/bin
            cp -R "$VANTAGE_TEST_RUST/bin" "$VANTAGE_TEST_RUST/lib" $rust; ln -s $rust/bin/* ~/.cargo/bin
            (cd ../one; git init -q; git add .; git -c user.name=T -c user.email=t@example.com commit -qm One)
            echo "one = { git = 'file://$(dirname "$PWD")/one' }" >> Cargo.toml; cargo fetch; rm -rf ../one"#,
        command: "cargo test",
        passed: "1 passed",
        source: "src/lib.rs",
    })
    .await;
}

#[tokio::test]
#[ignore = "needs real toolchains: make test-peers"]
async fn npm_test() {
    check(Case {
        programs: ".nvm/versions/node/v22/bin",
        files: &[
            (".gitignore", "node_modules/\n"),
            ("package.json", r#"{ "name": "app", "scripts": { "test": "node --test --test-reporter=tap" } }"#),
            (
                "add.test.js",
                "require('node:test')('adds', () => require('node:assert').equal(41 + require('one'), 42));",
            ),
            ("../one/package.json", r#"{ "name": "one", "version": "1.0.0" }"#),
            (
                "../one/index.js",
                "require('fs').mkdirSync('node_modules/.cache/one', { recursive: true }); module.exports = 1;",
            ),
        ],
        install: r#"node=~/.nvm/versions/node/v22; mkdir -p $node
            cp -R "$VANTAGE_TEST_NODE/bin" "$VANTAGE_TEST_NODE/lib" $node
            npm install --offline --install-links --no-audit --no-update-notifier ../one; rm -rf ../one"#,
        command: "npm test",
        passed: "# pass 1",
        source: "add.test.js",
    })
    .await;
}

#[tokio::test]
#[ignore = "needs real toolchains: make test-peers"]
async fn go_test() {
    check(Case {
        programs: ".local/bin",
        files: &[
            ("go.mod", "module app\n\ngo 1.21\n\nrequire example.com/one v1.0.0\n"),
            (
                "add_test.go",
                "package app\n\nimport (\n\"testing\"\n\"example.com/one\"\n)\n\n\
                 func TestAdds(t *testing.T) { if sum := 41 + one.One; sum != 42 { t.Fatal(sum) } }\n",
            ),
            ("../example.com/one@v1.0.0/go.mod", "module example.com/one\n"),
            ("../example.com/one@v1.0.0/one.go", "package one\n\nconst One = 1\n"),
            ("../proxy/example.com/one/@v/v1.0.0.mod", "module example.com/one\n"),
            ("../proxy/example.com/one/@v/v1.0.0.info", r#"{ "Version": "v1.0.0" }"#),
        ],
        install: r#"mkdir -p ~/sdk ~/.local/bin; cp -RL "$VANTAGE_TEST_GO" ~/sdk/go; ln -s ~/sdk/go/bin/go ~/.local/bin
            pack='import sys, zipfile; z = zipfile.ZipFile(sys.argv[1], "w"); [z.write(f) for f in sys.argv[2:]]; z.close()'
            (cd ..; "$VANTAGE_TEST_PYTHON/bin/python3" -c "$pack" proxy/example.com/one/@v/v1.0.0.zip example.com/*/*)
            go telemetry off; GOFLAGS=-modcacherw GOSUMDB=off GOPROXY=file://$(dirname "$PWD")/proxy go mod tidy
            rm -rf ../proxy ../example.com"#,
        // The first build is long, and its progress keeps the test from giving up.
        command: "go build -v testing && go test ./...",
        passed: "ok  \tapp",
        source: "add_test.go",
    })
    .await;
}

#[tokio::test]
#[ignore = "needs real toolchains: make test-peers"]
async fn make() {
    check(Case {
        programs: "bin",
        files: &[
            (".gitignore", "*.o\n/add\n"),
            ("Makefile", "check: add\n\t./add && report\nadd: add.o\n"),
            (
                "add.c",
                "#include <stdio.h>\nint main(void) { int sum = 41 + 1; printf(\"%d\\n\", sum); return sum != 42; }\n",
            ),
            ("../home/bin/report", "#!/bin/sh\necho all passed\n"),
        ],
        install: "chmod +x ~/bin/report; make add; touch -d yesterday add.o",
        command: "make",
        passed: "all passed",
        source: "add.c",
    })
    .await;
}

#[tokio::test]
#[ignore = "needs real toolchains: make test-peers"]
async fn pytest_in_a_virtual_environment() {
    check(Case {
        // Only the virtual environment says where Python is.
        programs: "bin",
        files: &[
            (".gitignore", "__pycache__/\n"),
            ("test_add.py", "def test_adds(tmp_path):\n    total = 41 + 1\n    assert total == 42\n"),
        ],
        install: r#"mkdir ~/python; cp -R "$VANTAGE_TEST_PYTHON/bin" "$VANTAGE_TEST_PYTHON/lib" ~/python
            ~/python/bin/python3 -m venv .venv; .venv/bin/pip install -q --no-index -f "$VANTAGE_TEST_WHEELS" pytest"#,
        command: ". .venv/bin/activate && pytest",
        passed: "1 passed",
        source: "test_add.py",
    })
    .await;
}
