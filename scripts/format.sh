#!/usr/bin/env bash
# Formats all Rust, Lua, Python and TypeScript in place.

. scripts/lib/prelude.sh
. scripts/lib/tools.sh

need rustfmt stylua ruff node

cargo fmt --all
rustfmt --edition 2024 benches/peers/floor.rs
stylua .
ruff check --select I --fix
ruff format
in_bridge format
clients/pi/node_modules/.bin/biome check --write --config-path=clients/pi tests/daemon/peers
