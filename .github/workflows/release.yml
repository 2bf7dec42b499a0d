# A pushed tag such as v0.1.0 becomes a draft release. Started by hand, this only builds the packages.
#
# `dist` makes the archives and the installer, inside scripts/package. Its own workflow is not used, since that knows
# nothing of the wheels and has the repository's address written into it.
name: Release

on:
  push:
    tags: ["v[0-9]*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  platform:
    strategy:
      fail-fast: false
      matrix:
        # Each is built on its own kind of machine, so that it can be run there.
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15-intel, macos-15]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install stable --profile minimal --no-self-update && rustup default stable
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: test "$GITHUB_REF_NAME" = "v$(cargo pkgid --locked ralph-loop | sed 's/.*[@#]//')"
      - run: scripts/package platform
      - run: target/package-stage/ralph demo --scripted
      - uses: actions/upload-artifact@v4
        with:
          name: platform-${{ matrix.runner }}
          path: target/packages

  release:
    needs: platform
    runs-on: ubuntu-22.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install stable --profile minimal --no-self-update && rustup default stable
      - uses: actions/download-artifact@v5
        with:
          path: target/packages
          merge-multiple: true
      - run: scripts/package shared && scripts/installs npx installer
      - name: Draft the release
        if: github.event_name == 'push'
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes target/packages/ralph*
