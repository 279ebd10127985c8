name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    name: Kubernetes ${{ matrix.kubernetes || '1.34' }}
    runs-on: ubuntu-latest
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        # Empty takes conda-forge's control plane; 1.37 builds the one pinned in tools/kubernetes.
        kubernetes: ["", "1.37"]
    env:
      RELEASEPROOF_LAB_KUBERNETES: ${{ matrix.kubernetes }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - uses: actions/cache@v4
        with:
          path: ~/.cache/releaseproof/lab
          key: lab-${{ runner.os }}-${{ matrix.kubernetes }}-${{ hashFiles('tools/*/go.mod', 'internal/lab/programs.go') }}
      - run: .ci/run
