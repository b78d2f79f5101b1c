name: Installers

on:
  workflow_dispatch:
  push:
    tags: ["v*"]
  pull_request:
    paths: [electron/**, src/desktop/**, ui/desktop/**, .github/workflows/electron.yml]

permissions:
  contents: read

jobs:
  installer:
    name: Build, install and smoke-test on ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest, ubuntu-latest]
    defaults:
      run:
        shell: bash
        working-directory: electron
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - run: npm ci
        working-directory: .
      - run: npm ci
      - run: npm run dist
      - uses: actions/upload-artifact@v4
        with:
          name: psp-desktop-${{ runner.os }}
          path: |
            electron/installers/*.exe
            electron/installers/*.dmg
            electron/installers/*.deb
          if-no-files-found: error

      - if: runner.os == 'Windows'
        shell: pwsh
        run: |
          $folder = Join-Path $env:RUNNER_TEMP psp
          Start-Process (Get-Item installers/*.exe).FullName -ArgumentList "/S", "/D=$folder" -Wait
          node smoke.mjs (Get-ChildItem $folder -Recurse -Filter "PSP Desktop.exe").FullName
      - if: runner.os == 'macOS'
        run: |
          hdiutil attach installers/*.dmg -nobrowse -mountpoint "$RUNNER_TEMP/image"
          ditto "$RUNNER_TEMP/image/PSP Desktop.app" "/Applications/PSP Desktop.app"
          node smoke.mjs "/Applications/PSP Desktop.app/Contents/MacOS/PSP Desktop"
      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y ./installers/*.deb
          PSP_BROWSER_PATH=$(command -v google-chrome) xvfb-run -a node smoke.mjs /usr/bin/psp-desktop
