"""The command line of `add`."""

from pipeline.cli.options import Command


def declare(command: Command) -> None:
    pass
