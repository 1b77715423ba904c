"""The command line of `hooks`, `hook`, `flush`, `import` and `doctor`."""

from pipeline.cli.options import Command


def declare(command: Command) -> None:
    pass
