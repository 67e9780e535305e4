# Runs the Rust and Python tests on each operating system.
name: Tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    name: ${{ matrix.runner }}, Python ${{ matrix.python }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        # The macOS runner has an Arm CPU, so it tests the NEON back ends.
        runner: [ubuntu-24.04, macos-15, windows-2025]
        python: ["3.13"]
        include:
          # The oldest Python that the package supports.
          - { runner: ubuntu-24.04, python: "3.10" }
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Install Rust
        run: |
          rustup toolchain install stable --profile minimal --no-self-update
          rustup default stable
      # These are the steps of scripts/test, whose paths into .venv do not exist on Windows.
      - name: Build and install the package
        run: python -m pip install ".[test]"
      - name: Run the Rust tests
        run: cargo test --locked --all-features
      - name: Run the Python tests
        run: python -m pytest -q

  # This is a job apart, as `pip install ".[test]"` would try to compile polars for this Python.
  free-threaded:
    name: ubuntu-24.04, Python 3.14t
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.14t"
      - name: Install Rust
        run: |
          rustup toolchain install stable --profile minimal --no-self-update
          rustup default stable
      - name: Build the package and run the Python tests
        run: scripts/test-free-threaded
