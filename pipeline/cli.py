"""The `wikimake` command: parse, call one function, print. The rest is imported only when a command needs it."""

import argparse
import io
import json
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from pipeline import __version__
from pipeline.core.errors import INTERRUPTED, BuildError, Halted, UsageError, describe, printable, suggest
from pipeline.core.words import count
from pipeline.vault.choices import BACKENDS, MAX_JOBS, TARGETS
from pipeline.vault.layout import RAW, SETTINGS, Vault

N = TypeVar("N", int, float)


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a file's name may not fit the console's encoding
    options = parser().parse_args(arguments)
    try:
        code: int = options.run(options)
    except (BuildError, OSError) as error:
        _say(f"error: {describe(error)}")
        return getattr(error, "exit_code", 1)
    except Halted as halt:
        return halt.exit_code
    except KeyboardInterrupt:
        return INTERRUPTED
    return code


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser("wikimake", description="Compile a folder of sources into a linked, cited wiki.")
    root.add_argument("--version", action="version", version=f"wikimake {__version__}")
    root.add_argument("-C", dest="vault", type=Path, help="the vault (default: the nearest at or above this folder)")
    commands = root.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, run: Callable[[argparse.Namespace], int], about: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=about, description=about, allow_abbrev=False)
        added.set_defaults(run=run)
        return added

    init = command("init", _init, "lay out a vault, overwriting nothing")
    init.add_argument("folder", nargs="?", type=Path, default=Path(), metavar="DIR")
    init.add_argument("--backend", choices=BACKENDS, help="default: ask on a terminal, otherwise offline")
    init.add_argument("--pre-commit", action="store_true", help="also write a pre-commit configuration that runs lint")
    init.add_argument(
        "--github", metavar="REQUIREMENT", help="also write a workflow that runs lint after `pip install REQUIREMENT`"
    )

    build = command("build", _build, "bring the wiki up to date")
    build.add_argument(
        "targets", nargs="*", type=_target, metavar="TARGET", help=f"{', '.join(TARGETS)}; default: index"
    )
    build.add_argument("-j", "--jobs", type=_within(int, 1, MAX_JOBS), metavar="N", help="calls in flight")
    build.add_argument("--dry-run", action="store_true", help="say what is stale and why; send and write nothing")
    build.add_argument("--frozen", action="store_true", help="use the cache only; a missing reply fails")
    build.add_argument("--max-cost", type=_within(float, 0, 1e6), metavar="USD", help="the cap for this build")
    build.add_argument("--backend", choices=BACKENDS, help=f"use this one, whatever {SETTINGS} says")

    lint = command("lint", _lint, "check the vault, or the links and front matter of any folder of Markdown")
    lint.add_argument("folder", nargs="?", type=Path, metavar="DIR")
    lint.add_argument("--deep", action="store_true", help="ask the model whether statements hold and pages agree")
    lint.add_argument("--fix", action="store_true", help="rebuild what the cache allows, and repair clear-cut links")
    lint.add_argument("--strict", action="store_true", help="fail on warnings too")
    lint.add_argument("--format", choices=("text", "json", "github"), default="text")
    lint.add_argument("--tracked", action="store_true", help="see only the files that git tracks")
    lint.add_argument("--max-cost", type=_within(float, 0, 1e6), metavar="USD", help="the cap for --deep")

    why = command("why", _why, "show where each statement of a page comes from, and whether it is stale")
    why.add_argument("page", metavar="PAGE", help="its path, name or title")

    status = command("status", _status, "show what is stale and why, the spend, and the last good build")
    gc = command("gc", _gc, "delete the cache entries that the wiki no longer rests on")
    gc.add_argument("--dry-run", action="store_true", help="only count them")
    for each in (build, why, status, gc):
        each.add_argument("--json", action="store_true", help="print the result as JSON")
    return root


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


def _build(options: argparse.Namespace) -> int:
    from pipeline.build.session import BUILD, DRY_RUN, FROZEN, Mode
    from pipeline.commands import building

    mode = FROZEN if options.frozen else DRY_RUN if options.dry_run else BUILD
    session = building.build(
        Vault.find(options.vault),
        options.targets,
        Mode(mode.on_miss, writes=not options.dry_run),
        backend=options.backend,
        jobs=options.jobs,
        max_cost=options.max_cost,
    )
    if options.json and session.exit_code != 2:
        findings = {"findings": [vars(finding) for finding in session.verdict.findings]} if session.verdict else {}
        print(json.dumps(session.report.as_json() | findings))
    elif not session.halted:
        print(printable(session.report.plan()) if options.dry_run else session.summary())
    return session.exit_code


def _lint(options: argparse.Namespace) -> int:
    from pipeline.commands import linting

    if options.folder and (options.deep or options.fix or options.tracked):
        raise UsageError("--deep, --fix and --tracked work on a vault, not on DIR. Name the vault with -C.")
    if options.fix and options.tracked:
        raise UsageError("--fix builds from all sources, so it cannot go with --tracked.")
    if options.folder:
        root = (options.vault or Path()) / options.folder
        verdict, complete = linting.lint_any_folder(root), True
    else:
        vault = Vault.find(options.vault)
        root, vault = vault.root, linting.as_git_sees_it(vault, _say) if options.tracked else vault
        if options.fix:
            linting.fix(vault, _say)
        verdict, complete = linting.lint(vault, deep=options.deep, max_cost=options.max_cost)
    if options.format == "github":
        print(printable(verdict.as_annotations(root)))
    else:
        print(verdict.as_json() if options.format == "json" else printable(verdict.as_text()))
    return int(verdict.fails(strict=options.strict) or not complete)


def _why(options: argparse.Namespace) -> int:
    from pipeline.commands import why

    answer = why.why(Vault.find(options.vault), options.page)
    print(json.dumps(answer) if options.json else printable(why.as_text(answer)))
    return 0


def _status(options: argparse.Namespace) -> int:
    from pipeline.build.report import dollars
    from pipeline.commands import building

    session, status = building.status(Vault.find(options.vault))
    if session.halted:
        return session.exit_code
    if options.json:
        print(json.dumps(status))
        return 0
    print(f"{count(status['sources'], 'source')}; backend: {status['backend']}")
    print(printable(session.report.plan()))
    today, cap, total = (dollars(status[f"{name}_usd"]) for name in ("spent_today", "day_cap", "spent_total"))
    print(f"Spent on this machine: {today} today, of a cap of {cap}; {total} in all.")
    print(f"Last good build on this machine: {status['last_good_build'] or 'none'}")
    return 0


def _gc(options: argparse.Namespace) -> int:
    from pipeline.commands import building

    session, unused = building.collect_garbage(Vault.find(options.vault), dry_run=options.dry_run)
    if not session.halted:
        said = f"{'Would remove' if options.dry_run else 'Removed'} {count(len(unused), 'unused cache file')}."
        print(json.dumps({"removed": [] if options.dry_run else unused, "unused": unused}) if options.json else said)
    return session.exit_code


def _say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def _target(text: str) -> str:
    if text not in TARGETS:
        raise argparse.ArgumentTypeError(f"there is no target `{text}`. {suggest(text, TARGETS)}")
    return text


def _within(kind: Callable[[str], N], low: N, high: N) -> Callable[[str], N]:
    def number(text: str) -> N:
        if not low <= kind(text) <= high:
            raise argparse.ArgumentTypeError(f"must be from {low} to {high:,.0f}")
        return kind(text)

    return number
