name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  linux:
    # Later versions of Ubuntu deny bubblewrap its namespaces.
    runs-on: ubuntu-22.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run

  macos:
    runs-on: macos-15
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install Rust
        run: |
          rustup toolchain install stable --profile minimal --component clippy --no-self-update
          rustup default stable
      - name: Lint
        run: cargo clippy --locked --workspace --all-targets -- -D warnings
      - name: Test the platform's own code
        run: cargo test --locked --package ralph-exec
      - name: Land tasks in the sandbox
        run: |
          cargo build --locked --no-default-features
          target/debug/ralph doctor --try --sandbox required --agent 'cmd:echo hello > hello.txt; ps > /dev/null && zsh -c "cat <<< ok" && sh try.sh'
          target/debug/ralph demo --sandbox required --scripted
