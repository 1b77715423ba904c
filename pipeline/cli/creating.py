"""The command line of `init`."""

import argparse
import sys
from pathlib import Path

from pipeline.cli.options import Command
from pipeline.vault.choices import BACKENDS
from pipeline.vault.layout import RAW, SETTINGS


def declare(command: Command) -> None:
    init = command("init", _init, "lay out a vault, overwriting nothing")
    init.add_argument("folder", nargs="?", type=Path, default=Path(), metavar="DIR")
    init.add_argument("--backend", choices=BACKENDS, help="default: ask on a terminal, otherwise offline")
    init.add_argument("--pre-commit", action="store_true", help="also write a pre-commit configuration that runs lint")
    init.add_argument(
        "--github", metavar="REQUIREMENT", help="also write a workflow that runs lint after `pip install REQUIREMENT`"
    )


def _init(options: argparse.Namespace) -> int:
    from pipeline.vault import gates
    from pipeline.vault.create import create_vault

    folder = (options.vault or Path()) / options.folder
    asks = not options.backend and sys.stdin.isatty() and sys.stdout.isatty() and not (folder / SETTINGS).exists()
    extras = {gates.PRE_COMMIT: gates.PRE_COMMIT_CONFIG} if options.pre_commit else {}
    extras |= {gates.WORKFLOW: gates.workflow(options.github)} if options.github else {}
    outcomes = create_vault(folder, _ask_backend() if asks else options.backend or "offline", extras)
    for path, outcome in outcomes.items():
        print(f"{path}: {outcome}")
    if options.backend and outcomes[SETTINGS] != "created":
        print(f"warning: {SETTINGS} was there already; set `backend` in it yourself.", file=sys.stderr)
    print(f"Put Markdown, reStructuredText or text files in {folder / RAW}, then run `wikimake build` in the vault.")
    return 0


def _ask_backend() -> str:
    print("1. anthropic  A model writes the articles. Needs ANTHROPIC_API_KEY; spending is capped. Recommended.")
    print("2. offline    Picks sentences from your sources. No key, no network, no cost.")
    choices = {"1": "anthropic", "2": "offline", "": "offline"} | {name: name for name in BACKENDS}
    try:
        while (answer := input("Backend [2]: ").strip().lower()) not in choices:
            print("Type 1 or 2.")
    except EOFError:
        answer = ""
    return choices[answer]
