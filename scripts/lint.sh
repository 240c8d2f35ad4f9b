#!/usr/bin/env bash
# Runs the formatters, linters and type checkers. A warning is a failure.

. scripts/lib/prelude.sh
. scripts/lib/tools.sh

need rustfmt clippy stylua selene lua-language-server shellcheck ruff ty nvim node

say rustfmt
cargo fmt --all --check
rustfmt --check --edition 2024 benches/peers/floor.rs

say stylua
stylua --check .

say selene
# Left to itself, selene would also read what git ignores.
find . \( -name '.?*' -o -path ./target -o -name node_modules \) -prune -o -name '*.lua' -exec selene {} +

say shellcheck
shellcheck --external-sources --check-sourced .ci/run scripts/*.sh scripts/lib/clippy-rustc.sh

say ruff and ty
ruff format --check
ruff check
ty check

say lua-language-server
VIMRUNTIME=$(nvim --clean --headless -c 'lua io.write(vim.env.VIMRUNTIME)' -c quit)
export VIMRUNTIME
lua-language-server --check . --checklevel=Warning --logpath="$TOOLS/luals/log" --metapath="$TOOLS/luals/meta"

say biome and tsc
in_bridge lint
clients/pi/node_modules/.bin/biome ci --error-on-warnings --config-path=clients/pi tests/daemon/peers

say clippy
clippy-driver --edition 2024 --deny warnings --emit metadata --out-dir "$TOOLS/floor-lint" benches/peers/floor.rs
cargo_test --no-run
