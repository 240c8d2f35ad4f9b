#!/usr/bin/env bash
# Runs the tests that are slow or need more of the machine: 200 kills, a run of 1000 steps, 20,000 random changes to files,
# a browser, and a FUSE mount. Linux only.

. scripts/lib/prelude.sh
. scripts/lib/tools.sh

has "${CHROMIUM:=chromium}" || die "Chromium is missing: install it, or set CHROMIUM to the program"
has bindfs || die "bindfs is missing: install it"
export CHROMIUM

VANTAGE_TEST_KILLS=${VANTAGE_TEST_KILLS:-200} VANTAGE_TEST_STEPS=${VANTAGE_TEST_STEPS:-20000} cargo_test --test suite -- \
  --include-ignored --show-output faults::kills faults::limits faults::network faults::sequences remote::explorer
