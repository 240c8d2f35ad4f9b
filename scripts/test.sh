#!/usr/bin/env bash
# Runs every test but those of test-real.sh.

. scripts/lib/prelude.sh
. scripts/lib/tools.sh

need nvim curl

NVIM_BIN=$(command -v nvim) cargo test --workspace --locked
