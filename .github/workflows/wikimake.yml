name: wikimake
on: [push, pull_request]
permissions:
  contents: read
jobs:
  lint:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: python -m pip install -- "$WIKIMAKE"
        env:
          WIKIMAKE: "."
      - uses: actions/cache@v4 # the last run's store, so that lint works out only what has changed
        with:
          path: .build-cache/local
          key: wikimake-${{ github.sha }}
          restore-keys: wikimake-
      - run: wikimake lint --format github
