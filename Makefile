# docs/development.md describes each target.

PROFILE = release
FILE = clients/cli/src/main.rs
export FILE

.PHONY: run test test-real test-peers lint format build openapi

run: build
	@scripts/run.sh $(PROFILE) "$$FILE"

test: lint
	@scripts/test.sh

test-real:
	@scripts/test-real.sh

test-peers:
	@scripts/test-peers.sh

lint:
	@scripts/lint.sh

format:
	@scripts/format.sh

# The plugin looks in target/, wherever cargo is set to build.
build:
	@cargo build --workspace --locked --profile $(PROFILE) --target-dir target

openapi:
	UPDATE_OPENAPI=1 cargo test --workspace --test suite openapi
