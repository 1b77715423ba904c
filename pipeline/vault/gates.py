"""The files that make lint a gate for commits and for CI."""

import json

PRE_COMMIT = ".pre-commit-config.yaml"
WORKFLOW = ".github/workflows/wikimake.yml"

PRE_COMMIT_CONFIG = """\
repos:
  - repo: local
    hooks:
      - id: wikimake-lint
        name: wikimake lint
        entry: wikimake lint --tracked
        language: system
        pass_filenames: false
        always_run: true
"""


def workflow(requirement: str) -> str:
    """`requirement` tells pip where wikimake is. It reaches the shell only as the value of a variable."""
    return f"""\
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
          WIKIMAKE: {json.dumps(requirement)}
      - run: wikimake lint --format github
"""
