# shellcheck shell=bash
# Model servers on loopback ports that the system picks. Whoever starts one calls stop_servers on exit.

server_pids=

# Points OLLAMA_HOST at the new server, for the ollama command and for Vantage.
start_ollama() {
  need ollama
  # HOME is where it keeps its key. Pruning would throw away a download that was interrupted.
  start_server ollama env HOME="$TOOLS/ollama" OLLAMA_MODELS="$TOOLS/ollama/models" \
    OLLAMA_HOST=127.0.0.1:0 OLLAMA_NOPRUNE=1 OLLAMA_NO_CLOUD=1 ollama serve
  export OLLAMA_HOST=$server_url
}

# start_llama_server GGUF: sets server_url.
start_llama_server() {
  need llama-server
  start_server llama-server llama-server --model "$1" --host 127.0.0.1 --port 0 --ctx-size 8192 --jinja \
    --threads 1 # more threads spin-wait on each other, and crawl on a busy machine
}

# start_server NAME COMMAND...: waits until the server's log names its address, and sets server_url.
start_server() {
  local name=$1 log=$TOOLS/$1.log deadline=$((SECONDS + 120))
  local listening='[Ll]istening on (http://)?(127\.0\.0\.1:[0-9]+)'
  shift

  say "Starting $name (log: .tools/$name.log)"
  : >"$log"
  "$@" </dev/null >>"$log" 2>&1 &
  server_pids="$server_pids $!"

  until [[ $(<"$log") =~ $listening ]]; do
    if ! kill -0 $! 2>/dev/null || ((SECONDS > deadline)); then
      tail -n 20 "$log" >&2
      die "$name did not start; the end of its log is above"
    fi
    sleep 0.1
  done
  server_url=http://${BASH_REMATCH[2]}
}

stop_servers() {
  local pid
  for pid in $server_pids; do
    kill "$pid" 2>/dev/null || true
    wait "$pid" || true
  done
}
