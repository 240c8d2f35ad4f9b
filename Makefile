# docs/contributing/development.md describes each target.

PROFILE = release
ANSWERS = .
CASES = 20000
SEED := $(shell date +%s)
FILE = clients/cli/src/main.rs
export FILE ONLY PEERS RUNS

.PHONY: fuzz screens run test test-real test-peers test-hard test-api bench bench-peers bench-search lint format build dist openapi

run: build
	@scripts/run.sh $(PROFILE) "$$FILE"

test: lint
	@scripts/test.sh

test-real:
	@scripts/test-real.sh

test-peers:
	@scripts/test-peers.sh

test-hard:
	@scripts/test-hard.sh

test-api:
	@scripts/test-api.sh

bench: build
	@scripts/bench.sh target/$(PROFILE:dev=debug)/vantage "$$ONLY"

bench-peers: build
	@scripts/bench-peers.sh target/$(PROFILE:dev=debug)/vantage

bench-search: build
	@scripts/score-search.py --binary target/$(PROFILE:dev=debug)/vantage $(ANSWERS)

screens:
	@scripts/screens.sh

fuzz:
	PROPTEST_CASES=$(CASES) PROPTEST_RNG_SEED=$(SEED) cargo test --workspace --lib --bins

lint:
	@scripts/lint.sh

format:
	@scripts/format.sh

# The plugin looks in target/, wherever cargo is set to build.
build:
	@cargo build --workspace --locked --profile $(PROFILE) --target-dir target

dist: PROFILE = dist
dist: build
	@scripts/dist.sh target/$(PROFILE:dev=debug)/vantage target/dist

openapi:
	UPDATE_OPENAPI=1 cargo test --workspace --test suite openapi
