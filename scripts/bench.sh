#!/usr/bin/env bash
# bench.sh BINARY [WORD]: times BINARY in the scenarios of benches/, or in those whose name has WORD in it.

. scripts/lib/prelude.sh
. scripts/lib/tools.sh

[[ $(uname) == Linux ]] || die "the benchmark reads /proc, so it runs only on Linux"
need nvim

suite() {
  cargo_test --quiet --test suite -- --ignored "$@"
}

all=$(suite --list bench:: | sed -n 's/: test$//p')
chosen=$(grep -F -- "${2:-}" <<<"$all") || die "no scenario has \"$2\" in its name. There are:"$'\n'"$all"

cat <<'END'
Time is the median. CPU is the mean, of the daemon and its clients, to 10 ms over all repeats. "Turn" is the most CPU
that Neovim spent between two looks for input, in ms, and "MB" its memory.

| Path | Through | Time, ms | CPU, ms | Daemon, MB | Also |
|---|---|---|---|---|---|
END
# shellcheck disable=SC2086
NVIM_BIN=$(command -v nvim) VANTAGE_BENCH_BINARY=$(realpath "$1") suite --exact --nocapture --test-threads=1 $chosen |
  grep --line-buffered '^|'
