#!/usr/bin/env bash
# run.sh PROFILE FILE: opens FILE in Neovim with the plugin or, with no terminal, prints an answer about it.

. scripts/lib/prelude.sh
. scripts/lib/tools.sh
. scripts/lib/servers.sh
. scripts/lib/models.sh

profile=$1 file=$2
[[ $profile == dev ]] && profile=debug
vantage=$PWD/target/$profile/vantage
own_config=${VANTAGE_HOME:-${XDG_CONFIG_HOME:-$HOME/.config}/vantage}/config.toml

main() {
  [[ -f $file ]] || die "FILE=$file is not a file"
  enter_home
  choose_model
  if [[ -t 0 && -t 1 ]]; then
    need nvim
    # --clean leaves out the user's config and plugins; swap files follow XDG_STATE_HOME.
    XDG_STATE_HOME=$TOOLS/state VANTAGE_PROGRAM=$vantage nvim --clean -u scripts/init.lua -- "$file"
  else
    say "No terminal, so asking about $file"
    "$vantage" ask "In one sentence, what is this file for?" <"$file"
  fi
}

# The home is reached through a short link, since a socket's path is limited to about 100 bytes.
enter_home() {
  (umask 077 && mkdir -p "$TOOLS/home")
  link_folder=$(mktemp -d /tmp/vantage.XXXXXX)
  ln -s "$TOOLS/home" "$link_folder/home"
  export VANTAGE_HOME=$link_folder/home
  trap leave_home EXIT
  trap 'exit 129' HUP
  stop_daemon # a daemon from an earlier run would be an older build
}

leave_home() {
  trap '' HUP INT # a closing terminal sends SIGHUP more than once
  stop_daemon
  stop_servers
  rm -r "$link_folder"
}

stop_daemon() {
  "$vantage" stop >/dev/null 2>&1 || true
}

choose_model() {
  local report status=0
  write_config
  report=$("$vantage" check 2>&1) || status=$?
  case $status in
    0) say "Model: $report" ;;
    3)
      say "Found no key and no model server, so using a local one"
      start_ollama
      provide_local_model
      write_config "model = \"ollama/$local_model\""
      say "Model: ollama/$local_model"
      ;;
    *)
      printf '%s\n' "$report" >&2
      die "make run copies its settings from $own_config, and remembers the model it found in .tools/home"
      ;;
  esac
}

# write_config [FIRST_LINE]: rewrites the settings on each run, so that they never name a server that has stopped.
write_config() {
  local config=$VANTAGE_HOME/config.toml settings=
  [[ -f $own_config && ! $own_config -ef $config ]] && settings=$(<"$own_config")
  printf '%s\n' "$@" "${settings#$'\xef\xbb\xbf'}" >"$config"
}

main
