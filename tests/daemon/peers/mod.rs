//! Checks what Vantage sends to every built-in provider: against the makers' SDK types, and against what Pi sends.
//!
//! All requests go to the scripted provider on loopback. `make test-peers` installs the packages and runs these tests.

mod generated_client;
mod pi;
mod providers;
mod replies;
mod schema_rules;
mod sdk_types;

use std::fs;
use std::path::PathBuf;

use crate::support::Sandbox;
use crate::support::peers::installed;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/daemon/peers");

/// Copies a script of this folder to a place where it can import the installed packages, and returns its new path.
fn place_script(sandbox: &Sandbox, name: &str) -> PathBuf {
    let modules = sandbox.home.join("node_modules");
    if !modules.exists() {
        std::os::unix::fs::symlink(installed("."), modules).unwrap();
    }
    let script = sandbox.home.join(name);
    fs::copy(format!("{FOLDER}/{name}"), &script).unwrap();
    script
}
