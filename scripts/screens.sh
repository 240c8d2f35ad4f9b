#!/usr/bin/env bash
# Takes the README's pictures, into docs/screens/.

. scripts/lib/prelude.sh
. scripts/lib/tools.sh

need nvim tmux

cargo_test --test suite docs::screens:: -- --ignored
