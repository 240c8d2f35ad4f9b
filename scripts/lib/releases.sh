# shellcheck shell=bash
# Installs a tool from its makers' release, for machines with no conda client.

. scripts/lib/archive.sh

install_from_release() {
  local tool=$1 version=$2 folder=$3 asset program expected

  if ! asset=$(release_asset "$tool" "$version"); then
    [[ $tool == selene ]] || die "there is no release of $tool to download for $(uname -sm): install it and try again"
    cargo install selene --version "$version" --locked --root "$folder"
    return
  fi

  local unpacker=tar
  case $asset in
    *.zip) unpacker=unzip ;;
    *.zst) unpacker=zstd ;;
  esac
  has $unpacker || die "unpacking $tool needs $unpacker, which is not on PATH: install it and try again"

  mkdir -p "$folder/release"
  local site=${GITHUB_MIRROR:-https://github.com}
  [[ $tool != node ]] || site=https://nodejs.org/dist
  expected=$(published_checksum "$tool" "$asset" "$folder/checksums") ||
    die "no checksum is published for $asset: install $tool $version yourself, or install micromamba"
  download "$site/$asset" "$folder/archive"
  if [[ $(checksum "$folder/archive") != "$expected "* ]]; then
    rm -rf "$folder"
    die "$site/$asset does not match its published checksum, so it was not installed: check GITHUB_MIRROR and your proxy"
  fi
  case $unpacker in
    tar) tar -xzf "$folder/archive" -C "$folder/release" ;;
    unzip) unzip -q "$folder/archive" -d "$folder/release" ;;
    zstd) zstd -dc <"$folder/archive" | tar -xf - -C "$folder/release" ;;
  esac
  rm "$folder/archive"

  # Archives differ in layout, and most of these programs look for their files beside themselves.
  program=$(find "$folder/release" -type f -name "$tool")
  [[ -f $program ]] || die "$asset does not hold one program named $tool"
  chmod +x "$program"
  ln -s "$(dirname "$program")" "$folder/bin"
}

# published_checksum TOOL ASSET SCRATCH_FILE: prints the SHA-256 that the archive's makers give. It never asks a mirror.
published_checksum() {
  local tool=$1 asset=$2 list=$3 name=${2##*/}
  if [[ $tool == node ]]; then
    download "https://nodejs.org/dist/${asset%/*}/SHASUMS256.txt" "$list"
    grep -F "  $name" "$list"
  else
    local release=${asset%/*}
    download "${GITHUB_API_URL:-https://api.github.com}/repos/${release%/download/*}/tags/${release##*/}" "$list"
    # Each asset has its name before its digest.
    grep -oE '"(name|digest)": *"[^"]*"' "$list" | grep -A 1 -F "\"$name\"" | grep -F '"sha256:'
  fi | grep -oE '[0-9a-f]{64}'
}

# Prints the archive's path on its site, or fails if there is none for this machine.
release_asset() {
  local tool=$1 v=$2 platform

  case $tool in
    nvim)
      platform=$(for_this_machine linux-x86_64 linux-arm64 macos-x86_64 macos-arm64) &&
        echo "neovim/neovim/releases/download/v$v/nvim-$platform.tar.gz" ;;
    stylua)
      platform=$(for_this_machine linux-x86_64 linux-aarch64 macos-x86_64 macos-aarch64) &&
        echo "JohnnyMorganz/StyLua/releases/download/v$v/stylua-$platform.zip" ;;
    selene)
      platform=$(for_this_machine linux '' '' macos) &&
        echo "Kampfkarren/selene/releases/download/$v/selene-$v-$platform.zip" ;;
    lua-language-server)
      platform=$(for_this_machine linux-x64 linux-arm64 darwin-x64 darwin-arm64) &&
        echo "LuaLS/lua-language-server/releases/download/$v/lua-language-server-$v-$platform.tar.gz" ;;
    shellcheck)
      platform=$(for_this_machine linux.x86_64 linux.aarch64 darwin.x86_64 darwin.aarch64) &&
        echo "koalaman/shellcheck/releases/download/v$v/shellcheck-v$v.$platform.tar.gz" ;;
    ruff | ty)
      platform=$(for_this_machine x86_64-unknown-linux-gnu aarch64-unknown-linux-gnu x86_64-apple-darwin aarch64-apple-darwin) &&
        echo "astral-sh/$tool/releases/download/$v/$tool-$platform.tar.gz" ;;
    node)
      platform=$(for_this_machine linux-x64 linux-arm64 darwin-x64 darwin-arm64) &&
        echo "v$v/node-v$v-$platform.tar.gz" ;;
    ollama)
      platform=$(for_this_machine linux-amd64.tar.zst linux-arm64.tar.zst darwin.tgz darwin.tgz) &&
        echo "ollama/ollama/releases/download/v$v/ollama-$platform" ;;
    llama-server)
      platform=$(for_this_machine ubuntu-x64 ubuntu-arm64 macos-x64 macos-arm64) &&
        echo "ggml-org/llama.cpp/releases/download/b$v/llama-b$v-bin-$platform.tar.gz" ;;
    *) return 1 ;;
  esac
}

# for_this_machine LINUX_INTEL LINUX_ARM MACOS_INTEL MACOS_ARM: prints the one that applies, unless it is empty.
for_this_machine() {
  local choice=
  case $(uname -sm) in
    'Linux x86_64') choice=$1 ;;
    'Linux aarch64') choice=$2 ;;
    'Darwin x86_64') choice=$3 ;;
    'Darwin arm64') choice=$4 ;;
  esac
  [[ $choice ]] && echo "$choice"
}
