//! Keeps a real agent from reaching anything but the test's own servers.

use std::process::Command;

const MARKER: &str = "VANTAGE_TEST_LOOPBACK_ONLY";

/// On Linux, runs the current test again in a network namespace that has only loopback, and waits for it to pass.
/// Returns whether it did so. The caller must then return at once.
pub fn ran_in_own_network() -> bool {
    if !cfg!(target_os = "linux") || std::env::var_os(MARKER).is_some() {
        return false;
    }
    let thread = std::thread::current();
    let output = Command::new("bwrap")
        .args(["--dev-bind", "/", "/", "--unshare-net", "--unshare-pid", "--proc", "/proc", "--die-with-parent"])
        .arg(std::env::current_exe().unwrap())
        .args(["--ignored", "--exact", thread.name().expect("a test's thread has the test's name")])
        .env(MARKER, "1")
        .output()
        .expect("this test needs bubblewrap");
    let printed = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && printed.contains(" 1 passed"), "{printed}");
    true
}
