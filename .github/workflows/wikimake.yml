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
      - run: wikimake lint --format github
