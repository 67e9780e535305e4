# Builds and checks the wheels and the source archive, and keeps them as artifacts of the run.
# It publishes nothing.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  wheel:
    name: Wheel for ${{ matrix.platform.target }}, ${{ matrix.python.abi }}
    runs-on: ${{ matrix.platform.runner }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        # Every runner is native, so each wheel is tested on the hardware that it is for.
        platform:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu, cpu: x64 }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu, cpu: arm64 }
          - { runner: macos-15-intel, target: x86_64-apple-darwin, cpu: x64 }
          - { runner: macos-15, target: aarch64-apple-darwin, cpu: arm64 }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc, cpu: x64 }
          - { runner: windows-11-arm, target: aarch64-pc-windows-msvc, cpu: arm64 }
        python:
          # The extension uses the stable ABI, so this wheel serves Python 3.10 and later.
          - { version: "3.13", abi: abi3, args: "" }
          # Free-threaded Python 3.14 has no stable ABI, and needs a wheel of its own.
          - { version: "3.14t", abi: cp314t, args: --interpreter python3.14t }
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python.version }}
          architecture: ${{ matrix.platform.cpu }}
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.platform.target }}
          args: --release --locked --out dist ${{ matrix.python.args }}
          manylinux: "2014"
          rust-toolchain: stable
      - name: Install the wheel and test it
        run: |
          python -m pip install --only-binary :all: dist/*-${{ matrix.python.abi }}-*.whl
          python .github/smoke_test.py
      - uses: actions/upload-artifact@v6
        with:
          name: wheel-${{ matrix.platform.target }}-${{ matrix.python.abi }}
          path: dist
          if-no-files-found: error

  sdist:
    name: Source archive
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      # The oldest Python that the package supports.
      - uses: actions/setup-python@v6
        with:
          python-version: "3.10"
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
          rust-toolchain: stable
      - name: Build from the archive and test the result
        run: |
          python -m pip install dist/*.tar.gz
          python .github/smoke_test.py
      - uses: actions/upload-artifact@v6
        with:
          name: sdist
          path: dist
          if-no-files-found: error
