name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    container:
      image: rust:1-bookworm
      # The debuggers trace their programs, and they and the sanitizers turn randomisation off.
      options: --cap-add=SYS_PTRACE --security-opt seccomp=unconfined
    steps:
      - uses: actions/checkout@v4
      - run: rustup component add clippy rustfmt
      # It installs the versions of LLVM that Debian lacks.
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run
