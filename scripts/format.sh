#!/usr/bin/env bash
# Formats all Rust and Lua in place.

. scripts/lib/prelude.sh
. scripts/lib/tools.sh

need rustfmt stylua

cargo fmt --all
stylua .
