#!/usr/bin/env bash
# Runs schemathesis against the OpenAPI document. Its arguments go to `schemathesis run`. Linux only.

. scripts/lib/prelude.sh
. scripts/lib/tools.sh

version=4.32.5
venv=$TOOLS/schemathesis-$version

has bwrap || die "bubblewrap is missing: install it"
if [[ ! -e $venv/.installed ]]; then
  say "Installing schemathesis $version into .tools/"
  python3 -m venv --clear "$venv"
  "$venv/bin/pip" install --quiet "schemathesis==$version"
  touch "$venv/.installed"
fi

# Build the program in the same way as the other tests do.
cargo_test --target-dir target --test suite --no-run

# Routes take paths, URLs and commands, so all of it runs with no network but its own loopback, an empty home, and
# nothing to write to but its own /tmp.
visible=()
for folder in /usr /bin /lib /lib64 /etc/ssl/certs "$venv" "$("$venv/bin/python" -c 'import sys; print(sys.base_prefix)')"; do
  visible+=(--ro-bind-try "$folder" "$folder")
done
bwrap --unshare-all --die-with-parent --new-session --cap-drop ALL --dev /dev --proc /proc --tmpfs /tmp "${visible[@]}" \
  --ro-bind target/debug/vantage /test/vantage --ro-bind tests/daemon/schemathesis /test/conformance --remount-ro / \
  --clearenv --setenv PATH "/test:$venv/bin:/usr/bin:/bin" --setenv HOME /tmp/home --setenv LANG C.UTF-8 \
  --chdir /tmp "$venv/bin/python" /test/conformance/run.py "$@"
