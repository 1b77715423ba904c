"""What the commands' declarations share."""

import argparse
import sys
from collections.abc import Callable
from typing import TypeVar

from pipeline.core.errors import printable

N = TypeVar("N", int, float)
Command = Callable[[str, Callable[[argparse.Namespace], int], str], argparse.ArgumentParser]
"""Adds a command, given its name, its function and a line about it."""


def with_json(*commands: argparse.ArgumentParser) -> None:
    for command in commands:
        command.add_argument("--json", action="store_true", help="print the result as JSON")


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def within(kind: Callable[[str], N], low: N, high: N) -> Callable[[str], N]:
    def number(text: str) -> N:
        if not low <= kind(text) <= high:
            raise argparse.ArgumentTypeError(f"must be from {low} to {high:,.0f}")
        return kind(text)

    return number
