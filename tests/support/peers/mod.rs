//! Real counterparts from npm. The tests that use them are ignored, in modules named `peers`: `make test-peers` runs them.

mod network;

use std::path::PathBuf;

pub use network::ran_in_own_network;

/// A path under the `node_modules` that has the packages of `package.json`, such as `.bin/opencode`.
pub fn installed(path: &str) -> PathBuf {
    let modules = std::env::var_os("VANTAGE_TEST_NODE_MODULES").expect("`make test-peers` installs the packages");
    let path = PathBuf::from(modules).join(path);
    assert!(path.exists(), "{} is missing: is its package in tests/support/peers/package.json?", path.display());
    path
}
