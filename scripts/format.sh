#!/usr/bin/env bash
# Formats all Rust, Lua and TypeScript in place.

. scripts/lib/prelude.sh
. scripts/lib/tools.sh

need rustfmt stylua

cargo fmt --all
stylua .
in_bridge format
