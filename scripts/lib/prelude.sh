# shellcheck shell=bash
# The common start of the scripts. Scripts run from the top of the checkout, on bash 3.2 (macOS) or later.

set -euo pipefail
# Ctrl-C ends the script, also where a failed step would have led to a fallback.
trap 'exit 130' INT

mkdir -p .tools
# Ollama refuses to import a model from a path that has a symbolic link in it.
TOOLS=$(cd ./.tools && pwd -P)

# Stdout is kept for results, such as the answer of `make run`.
say() {
  printf '==> %s\n' "$*" >&2
}

die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

has() {
  command -v "$1" >/dev/null
}

# download URL FILE: FILE appears only once it is whole.
download() {
  say "Downloading $1"
  if has curl; then
    curl --fail --location --retry 2 --connect-timeout 20 --progress-bar --output "$2.part" "$1"
  elif has wget; then
    wget -T 60 -O "$2.part" "$1"
  else
    die "downloading needs curl or wget, and neither is on PATH: install one of them"
  fi || die "cannot download $1: check the network, then try again"
  mv "$2.part" "$2"
}
