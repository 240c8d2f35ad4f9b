# shellcheck shell=bash
# Puts the programs that a script needs on PATH, installing into .tools/ those that are missing.

. scripts/lib/releases.sh

# Even `nvim --version` opens a log, by default among the user's own files.
export NVIM_LOG_FILE=$TOOLS/nvim.log

# Runs `cargo test` on the whole workspace. Every script uses this, so that they all share one build.
cargo_test() {
  need clippy
  RUSTC_WORKSPACE_WRAPPER=$PWD/scripts/lib/clippy-rustc.sh cargo test --workspace --locked "$@"
}

need() {
  local tool
  for tool in "$@"; do
    # Formatters and linters must match exactly, since each release reports different things.
    case $tool in
      #                    provide TOOL    PIN     OLDEST  CONDA PACKAGE
      stylua)              provide "$tool" 2.5.2   exact   'stylua=2.5.2' ;;
      selene)              provide "$tool" 0.29.0  exact   'selene=0.29.0' ;;
      lua-language-server) provide "$tool" 3.17.1  exact   'lua-language-server=3.17.1' ;;
      shellcheck)          provide "$tool" 0.11.0  exact   'shellcheck=0.11.0' ;;
      nvim)                provide "$tool" 0.12.2  0.11.0  'nvim=0.12.2' ;;
      curl)                provide "$tool" 8       7.87.0  'curl=8' ;;
      node)                provide "$tool" 22.22.3 22.19.0 'nodejs=22.22.3' ;;
      tmux)                provide "$tool" 3.6a    any     'tmux=3.6a' ;;
      ruff)                provide "$tool" 0.16.9  exact   'ruff=0.16.9' ;;
      ty)                  provide "$tool" 0.0.28  exact   'ty=0.0.28' ;;
      python3)             provide "$tool" 3.13    3.11.0  'python=3.13' ;;
      rg)                  provide "$tool" 15.2.0  any     'ripgrep=15.2.0' ;;
      ollama)              provide "$tool" 0.24.0  0.17.5  'ollama=0.24.0=cpu*' ;;
      llama-server)        provide "$tool" 9222    any     'llama.cpp=9222=cpu*' ;;
      rustfmt)             provide_component rustfmt fmt ;;
      clippy)              provide_component clippy clippy ;;
      *)                   die "scripts/lib/tools.sh does not know $tool" ;;
    esac
  done
}

# Each tool has a folder of its own: Ollama crashes on the libraries that llama.cpp brings.
provide() {
  local tool=$1 pin=$2 oldest=$3 package=$4
  local folder=$TOOLS/$tool-$pin

  suits "$tool" "$pin" "$oldest" && return
  PATH=$folder/bin:$PATH
  [[ -e $folder/.installed ]] && suits "$tool" "$pin" "$oldest" && return

  say "Installing $tool $pin into .tools/"
  rm -rf "$folder"
  if ! install_from_conda "$package" "$folder"; then
    rm -rf "$folder"
    install_from_release "$tool" "$pin" "$folder"
  fi >&2
  hash -r
  suits "$tool" "$pin" "$oldest" || die "the $tool in $folder does not run here: put $tool $pin on PATH"
  touch "$folder/.installed"
}

# in_bridge SCRIPT: runs an npm script of clients/pi, whose packages are installed anew whenever its manifest changes.
in_bridge() (
  need node
  cd clients/pi || exit
  if ! cmp -s package.json node_modules/.installed; then
    say "Installing the packages of clients/pi"
    npm install --no-package-lock --ignore-scripts --no-audit --no-fund >&2
    cp package.json node_modules/.installed
  fi
  npm run --silent "$1"
)

# install_packages PACKAGE_JSON FOLDER [NPM_OPTION...]: installs the packages into FOLDER, unless they are there.
install_packages() {
  cmp -s "$1" "$2/.installed" && return
  say "Installing the packages of $1 into .tools/"
  rm -rf "$2"
  mkdir -p "$2/home"
  cp "$1" "$2"
  # Install scripts start the agents, which must not see the user's own settings and logins.
  npm_config_userconfig=$(npm config get userconfig) HOME=$2/home \
    env -u XDG_CONFIG_HOME -u XDG_DATA_HOME -u XDG_STATE_HOME -u XDG_CACHE_HOME \
    npm install --prefix "$2" --no-package-lock --no-audit --no-fund "${@:3}" >&2
  cp "$1" "$2/.installed"
}

# provide_component COMPONENT CARGO_COMMAND
provide_component() {
  cargo "$2" --version >/dev/null 2>&1 && return
  has rustup || die "$1 is missing, and so is rustup: install $1 the way you installed Rust"
  rustup component add "$1" >&2
}

suits() {
  local tool=$1 pin=$2 oldest=$3 flag=--version report
  [[ $tool != tmux ]] || flag=-V
  # Ollama reports the version of a running server in place of its own; nothing listens on port 0.
  report=$(OLLAMA_HOST=127.0.0.1:0 "$tool" "$flag" 2>&1) || return 1
  [[ $oldest == any ]] && return
  [[ $report =~ [0-9]+\.[0-9]+\.[0-9]+ ]] || return 1
  if [[ $oldest == exact ]]; then
    [[ ${BASH_REMATCH[0]} == "$pin" ]]
  else
    printf '%s\n' "$oldest" "${BASH_REMATCH[0]}" | sort -c -t . -k 1,1n -k 2,2n -k 3,3n 2>/dev/null
  fi
}

install_from_conda() {
  local package=$1 folder=$2 manager
  for manager in micromamba mamba conda; do
    has "$manager" || continue
    "$manager" create --yes --prefix "$folder" --override-channels --channel conda-forge "$package" >&2 && return
    say "$manager could not install $package"
    break
  done
  return 1
}
