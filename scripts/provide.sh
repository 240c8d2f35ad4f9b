#!/bin/sh
# Puts the program at target/release/vantage, where the plugin finds it: from the release of exactly this commit on the
# checkout's own remote if there is one, and from source otherwise. Users run it, so it needs only sh, git and curl.

set -eu
cd "$(dirname "$0")/.."
. scripts/lib/archive.sh

program=target/release/vantage

main() {
  mkdir -p target/release
  scratch=$(mktemp -d target/download.XXXXXX)
  trap 'rm -rf "$scratch"' EXIT
  trap 'exit 130' HUP INT TERM
  download || compile
  # The plugin compares this commit with its own, to see whether the program is out of date.
  [ ! -e .git ] || git rev-parse HEAD >"$program.commit"
  echo "Installed $("$program" --version)."
}

# Downloads the release, or prints why it cannot. `set -e` does not apply here, because the caller uses `||`.
download() {
  is_pristine || { echo "No release fits: this is not an unchanged git checkout." && return 1; }
  remote=$(git config --get remote.origin.url) || { echo "No release fits: the checkout has no remote." && return 1; }
  name=$(archive_name)
  url=$(site_of "$remote")/releases/download/v$(package_version)/$name.tar.gz

  fetch "$url.sha256" sum || { echo "No release of this commit could be had: $(cat "$scratch/fault")" && return 1; }
  echo "Downloading $url"
  fetch "$url" archive || { echo "warning: The download failed: $(cat "$scratch/fault")" && return 1; }
  if [ "$(checksum "$scratch/archive" | cut -c 1-64)" != "$(cut -c 1-64 "$scratch/sum")" ]; then
    echo "warning: $name.tar.gz does not match its checksum, and is not used."
    return 1
  fi
  if ! { tar -xzOf "$scratch/archive" "$name/bin/vantage" >"$scratch/vantage" && chmod +x "$scratch/vantage" &&
    "$scratch/vantage" --version >/dev/null; }; then
    echo "warning: The released program does not run on this system."
    return 1
  fi
  # Rename instead of overwriting, because the daemon may be running from the old file.
  mv -f "$scratch/vantage" "$program"
}

# fetch URL NAME
fetch() {
  curl --fail --silent --show-error --location --proto-redir =https --globoff --connect-timeout 15 \
    --speed-limit 1000 --speed-time 30 --output "$scratch/$2" --url "$1" 2>"$scratch/fault"
}

# The web address of a git remote, without any password in it.
site_of() {
  printf '%s\n' "$1" | sed -E \
    -e 's#^ssh://([^/]*@)?([^/:]+)(:[0-9]+)?/#https://\2/#' \
    -e 's#^(https?://)[^/]*@#\1#' \
    -e '\#://#!s#^([^/]*@)?([^/:]+):/?#https://\2/#' \
    -e 's#^/#file:///#' \
    -e 's#(/?\.git)?/*$##' \
    -e 's# #%20#g'
}

compile() {
  if ! command -v cargo >/dev/null; then
    echo "error: Compiling needs Rust $(sed -n 's/^rust-version = "\(.*\)".*/\1/p' Cargo.toml) or later, and cargo is not on PATH." \
      "Install it from https://rustup.rs, or have your plugin manager follow releases."
    exit 1
  fi
  echo "Compiling, which takes some minutes the first time."
  CARGO_TERM_COLOR=never CARGO_TERM_PROGRESS_WHEN=always CARGO_TERM_PROGRESS_WIDTH=70 \
    cargo build --workspace --locked --release --target-dir target
}

main 2>&1
