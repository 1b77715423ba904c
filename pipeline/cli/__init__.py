"""The `wikimake` command line: parse arguments and run one command, importing only that command's module."""

import atexit
import gc
import io
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from keyword import iskeyword
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from pipeline import __version__
from pipeline.commands import COMMANDS, hook
from pipeline.core.errors import INTERRUPTED, WAITING, BuildError, Halted, describe
from pipeline.core.locale import restart_in_utf8

if TYPE_CHECKING:
    import argparse


def main(arguments: Sequence[str] | None = None) -> int:
    if arguments is None:
        restart_in_utf8()
        arguments = sys.argv[1:]
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A pipe on Windows would get the ANSI code page, and a file's name may not be Unicode at all.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    if hook.ran_directly(arguments):
        return 0
    try:
        return _run(arguments)
    except BrokenPipeError:  # a reader such as `head` has seen enough
        return 1
    finally:
        _drop_closed_pipes()


def _drop_closed_pipes() -> None:
    """Or Python would try them again as it exits, complain, and exit 120."""
    for name in ("stdout", "stderr"):
        with suppress(OSError):  # any other fault is reported at exit
            try:
                print(end="", file=getattr(sys, name), flush=True)
            except BrokenPipeError:
                setattr(sys, name, None)


def _run(arguments: Sequence[str]) -> int:
    from pipeline.commands.options import say

    # A build keeps nearly all it allocates; at the default thresholds garbage collection takes a fifth of its time.
    gc.set_threshold(200_000, 10, 10)
    atexit.register(gc.freeze)  # skip the collection at exit too
    options = command_module("build").plain_options() if list(arguments) == ["build"] else _parse(arguments)
    try:
        if options.vault_name is not None:
            from pipeline.vault.registry import vault_named

            options.vault = vault_named(options.vault_name).root
        code: int = options.run(options)
    except BrokenPipeError:
        raise
    except (BuildError, OSError) as error:
        code = getattr(error, "exit_code", 1)
        say(describe(error) if code == WAITING else f"error: {describe(error)}")
    except Halted as halt:
        return halt.exit_code
    except KeyboardInterrupt:
        return INTERRUPTED
    return code


def _parse(arguments: Sequence[str]) -> "argparse.Namespace":
    root = parser(lazy=True, only=arguments[0] if arguments else "")
    options, unknown = root.parse_known_args(arguments)
    if len(unknown) == 1 and getattr(options, "words", None) == []:  # text that starts with a hyphen
        options.words = [unknown.pop()]
    # To the program that runs a hook, a usage error's exit code means "block the user's prompt".
    if unknown and not getattr(options, "lenient", False):
        root.error(f"unrecognized arguments: {' '.join(unknown)}")
    if options.vault and options.vault_name:
        root.error("name the vault with -C or with --vault, not with both")
    return options


def parser(*, lazy: bool = False, only: str = "") -> "argparse.ArgumentParser":
    """Build the parser. With `lazy`, a command's arguments are declared only when that command is used.

    If `only` is a command, the others are left out.
    """
    import argparse

    class CommandParser(argparse.ArgumentParser):
        def parse_known_args(self, *arguments: Any, **options: Any) -> Any:
            if not self.get_default("run"):
                declare(self, self.prog.split()[-1])
            return super().parse_known_args(*arguments, **options)

    root = argparse.ArgumentParser("wikimake", description="Compile a folder of sources into a linked, cited wiki.")
    root.add_argument("--version", action="version", version=f"wikimake {__version__}")
    root.add_argument("-C", dest="vault", type=Path, help="the vault (default: the nearest at or above this folder)")
    root.add_argument("--vault", dest="vault_name", metavar="NAME", help="the vault, by its registered name")
    commands = root.add_subparsers(required=True, metavar="COMMAND", parser_class=CommandParser)
    for name, about in [(only, COMMANDS[only])] if only in COMMANDS else COMMANDS.items():
        added = commands.add_parser(name, help=about, description=about, allow_abbrev=False)
        added.add_argument("--vault", dest="vault_name", default=argparse.SUPPRESS, help=argparse.SUPPRESS)
        if not lazy:
            declare(added, name)
    return root


def declare(parser: "argparse.ArgumentParser", name: str) -> None:
    module = command_module(name)
    module.declare(parser)
    parser.set_defaults(run=module.run)


def command_module(name: str) -> ModuleType:
    return import_module(f"pipeline.commands.{name}{'_' * iskeyword(name)}")
