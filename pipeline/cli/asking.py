"""The command line of `search`, `query` and `backfill`."""

from pipeline.cli.options import Command


def declare(command: Command) -> None:
    pass
