name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}

      - name: Install
        run: python start.py test --version

      - name: Restore the real data and models
        id: restore
        uses: actions/cache/restore@v4
        with:
          path: ${{ runner.temp }}/downloads
          key: downloads-${{ hashFiles('nslab/data/*.tsv', 'tests/support/reference_files.tsv', 'tests/support/real_data.py') }}
          restore-keys: downloads-

      - name: Fetch what is missing
        run: .venv/bin/python -m tests.support.real_data
        env:
          NSLAB_CACHE: ${{ runner.temp }}/downloads
          HF_HOME: ${{ runner.temp }}/downloads/models

      # Saved before the checks, so that a failing test does not cost the next run its downloads.
      - name: Save the real data and models
        if: steps.restore.outputs.cache-hit != 'true'
        uses: actions/cache/save@v4
        with:
          path: ${{ runner.temp }}/downloads
          key: ${{ steps.restore.outputs.cache-primary-key }}

      - name: Check
        run: bash .ci/run
        env:
          NSLAB_BROWSER: /usr/bin/google-chrome
          NSLAB_DATA_MIRROR: ${{ runner.temp }}/downloads/data
          HF_HOME: ${{ runner.temp }}/downloads/models
          NSLAB_REQUIRE_DATA: "1"  # a test that lacks its data fails, where elsewhere it skips
