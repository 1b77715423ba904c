"""Write reference.md from the program's own parser: `python -m docs.reference`. A test checks that it is current."""

import argparse
from pathlib import Path

from pipeline.cli import parser

FILE = Path(__file__).with_suffix(".md")
_HEAD = """\
# Command reference

Generated from the program by `python -m docs.reference`. [Commands](commands.md) has the exit codes, and says where
each command is explained.
"""


def reference() -> str:
    root = parser()
    [commands] = (action for action in root._actions if isinstance(action, argparse._SubParsersAction))
    sections = [_section(f"wikimake {name}", command) for name, command in commands.choices.items()]
    return "\n".join([_HEAD, _section("wikimake", root), *sections])


def _section(name: str, command: argparse.ArgumentParser) -> str:
    about = str(command.description).rstrip(".")
    listed = (
        a for a in command._actions if a.help != argparse.SUPPRESS and a.dest != "help" and a.nargs != argparse.PARSER
    )
    rows = [f"| `{_spelled(action)}` | {action.help or ''} |" for action in listed]
    return "\n".join(
        [f"## `{name}`", "", f"{about[0].upper()}{about[1:]}.", "", "| Argument | |", "| --- | --- |", *rows, ""]
    )


def _spelled(action: argparse.Action) -> str:
    value = str(action.metavar or "|".join(map(str, action.choices or [action.dest.upper()]))).replace("|", "\\|")
    if action.option_strings:
        return ", ".join(action.option_strings) + ("" if action.nargs == 0 else f" {value}")
    return {"?": f"[{value}]", "*": f"[{value}…]", "+": f"{value}…"}.get(str(action.nargs), value)


if __name__ == "__main__":
    FILE.write_text(reference(), encoding="utf-8", newline="\n")
