"""The errors that reach the user as a message, never as a traceback."""

import re
from collections.abc import Iterable

INTERRUPTED = 130
"""The exit code that shells expect after Ctrl-C."""
WAITING = 3
"""The exit code of a command that leaves requests for the user's agent."""
HOW_TO_ANSWER = "Answer with `wikimake requests` and `wikimake reply`, then run this command again."
_NO_ROOM = ("SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_PERM")


class BuildError(Exception):
    """A fatal error. The message names the cause and the fix."""

    exit_code = 1


class UsageError(BuildError):
    """The command line, the settings or a prompt is wrong."""

    exit_code = 2


class Halted(Exception):
    """A build run by another command failed and has already printed its error."""

    def __init__(self, exit_code: int) -> None:
        self.exit_code = exit_code


def suggest(wrong: str, known: Iterable[str]) -> str:
    """A "Did you mean" hint for a mistyped name, or else the list of valid names."""
    from difflib import get_close_matches  # a hook imports this module, and must start at once

    names = sorted(known)
    close = get_close_matches(wrong, names, n=1)
    return f"Did you mean `{close[0]}`?" if close else f"Use one of: {', '.join(names)}."


def describe(error: Exception) -> str:
    if isinstance(error, OSError) and (file := error.filename2 or error.filename):
        return f"{file}: {error.strerror}"
    return error.strerror if isinstance(error, OSError) and error.strerror else str(error)


def cannot_write(error: Exception) -> bool:
    """Whether the fault lies with a full or read-only disk, and not with a database."""
    return isinstance(error, OSError) or getattr(error, "sqlite_errorname", "").startswith(_NO_ROOM)


def printable(text: str) -> str:
    """Neutralise terminal control characters and CI workflow commands in untrusted text."""
    return re.sub(r"(?m)(?<=#)#(?=\[)|^([^\S\n]*:):", r"\1?", without_controls(text))


def without_controls(text: str) -> str:
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", text)
