#!/usr/bin/env bash
# Runs the tests that need real Ollama and llama.cpp servers.

. scripts/lib/prelude.sh
. scripts/lib/tools.sh
. scripts/lib/servers.sh
. scripts/lib/models.sh

trap stop_servers EXIT

start_ollama
provide_small_model
provide_embedding_model
export VANTAGE_TEST_EMBEDDING_MODEL=$EMBEDDING_MODEL
export VANTAGE_TEST_OLLAMA_URL=$OLLAMA_HOST VANTAGE_TEST_OLLAMA_MODEL=$SMALL_MODEL

start_llama_server "$(gguf_of $SMALL_MODEL)"
export VANTAGE_TEST_LLAMACPP_URL=$server_url

cargo_test --test suite -- real:: history::meaning --ignored
