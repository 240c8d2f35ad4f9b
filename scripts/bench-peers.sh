#!/usr/bin/env bash
# bench-peers.sh BINARY: measures BINARY beside other assistants. PEERS, ONLY and RUNS are optional variables.

. scripts/lib/prelude.sh
. scripts/lib/tools.sh

[[ -f ${1:-} && -x $1 ]] || die "the first argument must be a release build, such as target/release/vantage"
[[ $(uname) == Linux ]] || die "the benchmark reads /proc, so it runs only on Linux"

PATH=$PATH:/usr/sbin:/sbin
for tool in git ip rustc unshare; do
  has $tool || die "the benchmark needs $tool, which is not on PATH: install it and try again"
done
unshare --map-root-user --net true || die "the benchmark needs a network namespace: allow unprivileged user namespaces"
need curl node nvim python3 rg

# install_plugin OWNER/NAME COMMIT: checks the commit out into $PEERS/NAME, unless it is there.
install_plugin() {
  local folder=$PEERS/${1#*/}
  [[ $(cat "$folder/.git/installed" 2>/dev/null) == "$2" ]] && return
  say "Installing $1 into .tools/"
  rm -rf "$folder"
  git init --quiet "$folder"
  git -C "$folder" fetch --quiet --depth 1 "${GITHUB_MIRROR:-https://github.com}/$1" "$2" ||
    die "cannot download $1: check the network, then try again"
  git -C "$folder" checkout --quiet --detach "$2"
  echo "$2" >"$folder/.git/installed"
}

if [[ -z ${PEERS:-} ]]; then
  PEERS=$TOOLS/bench-peers
  install_packages benches/peers/package.json "$PEERS" --ignore-scripts
  install_plugin olimorris/codecompanion.nvim f1afd02537c68b3dd6e0d41d4adda5ef538e0473 # 19.22.0
  install_plugin isaksamsten/sia.nvim 925fdde9a6a17c713c6d7470c8b3ccecf4108aa5
  install_plugin nvim-lua/plenary.nvim b9fd5226c2f76c951fc8ed5923d85e4de065e509
fi
for folder in node_modules codecompanion.nvim sia.nvim plenary.nvim; do
  [[ -d $PEERS/$folder ]] || die "$PEERS has no $folder: add it, or leave PEERS unset to install the peers"
done

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
rustc -O --edition 2024 -o "$scratch/floor" benches/peers/floor.rs

python3 -B benches/peers/main.py --binary "$1" --floor "$scratch/floor" \
  --peers "$PEERS" --runs "${RUNS:-3}" --only "${ONLY:-}"
