#!/usr/bin/env bash
# Formats all Rust, Lua and TypeScript in place.

. scripts/lib/prelude.sh
. scripts/lib/tools.sh

need rustfmt stylua node

cargo fmt --all
stylua .
in_bridge format
clients/pi/node_modules/.bin/biome check --write --config-path=clients/pi tests/daemon/peers
