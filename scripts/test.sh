#!/usr/bin/env bash
# Runs every test that is not marked as ignored. The other test-*.sh scripts run the ignored tests.

. scripts/lib/prelude.sh
. scripts/lib/tools.sh

need nvim node curl lua-language-server

# Bubblewrap has no release to download, and some systems forbid the namespaces that it needs.
has_sandbox() {
  has bwrap || install_from_conda bubblewrap "$TOOLS/bubblewrap" || return 1
  bwrap --unshare-all --ro-bind / / --dev /dev --proc /proc true
}

filter=
PATH=$PATH:$TOOLS/bubblewrap/bin
if [[ $(uname) == Linux ]] && ! has_sandbox; then
  [[ -z ${CI:-} ]] || die "bubblewrap is missing or does not work, so the sandbox cannot be tested"
  say "Skipping the sandbox's tests: install bubblewrap, and allow user namespaces, to run them"
  filter=--skip=::sandbox::
fi

# A test spends about half of its time waiting for other processes.
export RUST_TEST_THREADS=${RUST_TEST_THREADS:-$((2 * $(getconf _NPROCESSORS_ONLN)))}
NVIM_BIN=$(command -v nvim) cargo_test -- ${filter:+"$filter"}
