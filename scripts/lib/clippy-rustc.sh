#!/bin/sh
# Compiles a crate of the workspace and lints it in the same pass, so that the tests need no second build.
exec clippy-driver "$@" --deny warnings
