#!/usr/bin/env bash
# Runs the tests against real MCP servers, agents, SDKs, a Gitea, formatters and toolchains. Most of them come from npm.

. scripts/lib/prelude.sh
. scripts/lib/tools.sh

need node nvim tmux ruff rustfmt

from_conda() {
  [[ -e $2/.installed ]] || install_from_conda "$1" "$2" || die "cannot install $1: install micromamba"
  touch "$2/.installed"
}

from_conda gitea=1.25 "$TOOLS/gitea"
export VANTAGE_TEST_GITEA=$TOOLS/gitea/bin/gitea

# On Linux, the real agents run in a network namespace that has only loopback.
if [[ $(uname) == Linux ]]; then
  PATH=$PATH:$TOOLS/bubblewrap/bin
  has bwrap || install_from_conda bubblewrap "$TOOLS/bubblewrap" || die "bubblewrap is missing: install it"

  # The sandbox's tests copy these toolchains into a scratch home folder.
  from_conda go-nocgo "$TOOLS/go"
  from_conda python=3.13 "$TOOLS/python"
  compgen -G "$TOOLS/wheels/pytest-*" >/dev/null ||
    "$TOOLS/python/bin/python3" -m pip download --quiet --dest "$TOOLS/wheels" pytest >&2
  VANTAGE_TEST_RUST=$(rustc --print sysroot)
  VANTAGE_TEST_NODE=$(node -p 'path.resolve(process.execPath, "../..")')
  export VANTAGE_TEST_RUST VANTAGE_TEST_NODE
  export VANTAGE_TEST_GO=$TOOLS/go/go VANTAGE_TEST_PYTHON=$TOOLS/python VANTAGE_TEST_WHEELS=$TOOLS/wheels
fi

[[ -x $TOOLS/helix/bin/hx ]] || install_from_conda helix=25.07.1 "$TOOLS/helix" ||
  die "cannot install Helix: install micromamba"
export VANTAGE_TEST_HELIX=$TOOLS/helix/bin/hx

peers=$TOOLS/peers
install_packages tests/support/peers/package.json "$peers"
# The generator of API clients needs an older TypeScript than the other packages.
install_packages tests/support/peers/generator/package.json "$TOOLS/generator"
export VANTAGE_TEST_GENERATOR_MODULES=$TOOLS/generator/node_modules

NVIM_BIN=$(command -v nvim) VANTAGE_TEST_NODE_MODULES=$peers/node_modules \
  cargo_test --test suite peers:: -- --ignored
