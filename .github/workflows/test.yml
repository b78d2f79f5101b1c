name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    name: Linux, Node ${{ matrix.node }}, every test
    runs-on: ubuntu-latest
    # Debian packages Chromium and Firefox plainly, where Ubuntu has snaps.
    container:
      image: node:${{ matrix.node }}-bookworm
      options: --init --shm-size=2g
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        node: [20, 24]
    steps:
      - uses: actions/checkout@v4
      # Set-up gets Gitea from conda-forge.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run

  desktop:
    name: ${{ matrix.os }}, all but *.linux.test.ts
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
          cache: npm
      - run: npm ci
      - name: List the test files that need Linux and are not run here
        run: |
          echo "Not run on $RUNNER_OS:" | tee -a "$GITHUB_STEP_SUMMARY"
          git ls-files '*.linux.test.ts' | sed 's/^/- /' | tee -a "$GITHUB_STEP_SUMMARY"
      - run: node scripts/setup.mjs test
      - run: npx vitest run --exclude '**/*.linux.test.ts'
