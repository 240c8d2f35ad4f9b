# Builds the archives that build.lua downloads. A tag makes a draft release; a run by hand only keeps them as artifacts.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  archive:
    strategy:
      fail-fast: false
      matrix:
        # The oldest Ubuntu on offer, since the program needs a glibc at least as new as its builder's.
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: |
          . scripts/lib/archive.sh
          test "$GITHUB_REF_NAME" = "v$(package_version)"
      - name: Install Rust
        run: |
          rustup toolchain install 1.95 --profile minimal
          rustup default 1.95
      - run: make dist
      - name: Try the archive
        env:
          VANTAGE_HOME: /tmp/vantage
        run: |
          tar -xzf target/dist/*"-${GITHUB_SHA:0:12}-"*.tar.gz --strip-components=1 -C "$RUNNER_TEMP"
          "$RUNNER_TEMP/bin/vantage" start
          "$RUNNER_TEMP/bin/vantage" status
          "$RUNNER_TEMP/bin/vantage" stop
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: target/dist/*.tar.gz*
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: archive
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --notes "See CHANGELOG.md."
