# Keeps a rotating login across runs. The session lives, encrypted, in the Actions cache.
#
# Once, on your own machine, with the same key as the PSP_ENCRYPTION_KEY secret:
#   psp export work --output seed.psp.enc && psp remove work
# Commit seed.psp.enc. Removing your own copy matters: two copies would spend the same token.
# To start over after a new login, commit a new seed.
name: Nightly job

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

# Runners share no store, so this is what keeps two runs from using the login at once.
concurrency:
  group: psp-work
  cancel-in-progress: false

jobs:
  job:
    # Another branch would save its token in a cache that the default branch cannot read.
    if: github.ref == 'refs/heads/main'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: npm ci # with @psp/core among the dependencies

      - uses: actions/cache/restore@v4
        with:
          path: work.psp.enc
          key: psp-${{ hashFiles('seed.psp.enc') }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: psp-${{ hashFiles('seed.psp.enc') }}-

      - name: Work in the login
        env:
          PSP_ENCRYPTION_KEY: ${{ secrets.PSP_ENCRYPTION_KEY }}
        run: |
          [ -f work.psp.enc ] || cp seed.psp.enc work.psp.enc
          npx --no psp import work.psp.enc --name work --trust-probes
          npx --no psp run work -- node job.mjs

      # A job that failed has still spent the token, so these two steps always run.
      - name: Seal the renewed login
        id: seal
        if: always()
        env:
          PSP_ENCRYPTION_KEY: ${{ secrets.PSP_ENCRYPTION_KEY }}
        run: npx --no psp export work --output work.psp.enc
      - uses: actions/cache/save@v4
        if: always() && steps.seal.outcome == 'success'
        with:
          path: work.psp.enc
          key: psp-${{ hashFiles('seed.psp.enc') }}-${{ github.run_id }}-${{ github.run_attempt }}
