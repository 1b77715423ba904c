"""`lint`: check a vault or a Markdown folder. Imports the build engine only if the stored results will not do."""

import argparse
import subprocess
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from pipeline.commands.options import say, vault_of, with_max_cost
from pipeline.core.errors import HOW_TO_ANSWER, WAITING, Halted, UsageError, printable, without_controls
from pipeline.core.phrasing import count
from pipeline.lint.checks import lint_folder, lint_if_linked
from pipeline.lint.findings import Verdict
from pipeline.store.files import peek
from pipeline.vault.layout import Vault


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, metavar="DIR", help="default: the vault")
    parser.add_argument("--deep", action="store_true", help="ask the model whether statements hold and pages agree")
    parser.add_argument("--fix", action="store_true", help="rebuild what the cache allows, and repair clear-cut links")
    parser.add_argument("--strict", action="store_true", help="fail on warnings too")
    parser.add_argument(
        "--format", choices=("text", "json", "github"), default="text", help="github gives annotations for Actions"
    )
    parser.add_argument("--tracked", action="store_true", help="see only the files that git tracks")
    with_max_cost(parser, "the cap for --deep")


def run(options: argparse.Namespace) -> int:
    if options.folder and (options.deep or options.fix or options.tracked):
        raise UsageError("--deep, --fix and --tracked work on a vault, not on DIR. Name the vault with -C.")
    if options.fix and options.tracked:
        raise UsageError("--fix builds from all sources, so it cannot go with --tracked.")
    if options.folder:
        root = (options.vault or Path()) / options.folder
        verdict, complete = lint_any_folder(root), True
    else:
        vault = vault_of(options)
        root = vault.root
        verdict, complete = review(
            vault, say, tracked=options.tracked, fixes=options.fix, deep=options.deep, max_cost=options.max_cost
        )
    if options.format == "github":
        print(without_controls(verdict.as_annotations(root)))
    else:
        print(verdict.as_json() if options.format == "json" else printable(verdict.as_text()))
    return int(verdict.fails(strict=options.strict) or not complete)


def lint_any_folder(folder: Path) -> Verdict:
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder. Name a folder of Markdown files, or none to lint this vault.")
    return lint_folder(Vault(folder.resolve()))


def review(
    vault: Vault, say: Callable[[str], None], *, tracked: bool, fixes: bool, deep: bool, max_cost: float | None
) -> tuple[Verdict, bool]:
    """Apply `--fix` and `--tracked`, then lint."""
    if fixes:
        fix(vault, say)
    return lint(as_git_sees_it(vault, say) if tracked else vault, deep=deep, max_cost=max_cost)


def lint(vault: Vault, *, deep: bool = False, max_cost: float | None = None) -> tuple[Verdict, bool]:
    """Return the verdict, and whether every model call of `--deep` succeeded."""
    if not deep and (verdict := peek(vault, partial(lint_if_linked, vault), keeps=True)):
        return verdict, True
    from pipeline.commands.builder import build
    from pipeline.engine.session import DEEP, SURVEY

    session = build(vault, ["lint"], mode=DEEP if deep else SURVEY, max_cost=max_cost)
    if session.halted or session.verdict is None:
        raise Halted(session.exit_code)
    if session.report.waiting:
        session.progress.say(f"Waiting for your agent: {count(session.report.waiting, 'request')}. {HOW_TO_ANSWER}")
        raise Halted(WAITING)
    if deep:
        session.progress.say(session.report.spending())
    return session.verdict, session.report.failed.keys() <= session.results.unreadable.keys()


def fix(vault: Vault, say: Callable[[str], None]) -> None:
    """Rebuild what the cache allows, then repair links."""
    from pipeline.commands.builder import build
    from pipeline.engine.lock import locked
    from pipeline.engine.session import MEND
    from pipeline.lint.repair import repair_links

    if (session := build(vault, mode=MEND)).halted:
        raise Halted(session.exit_code)
    with locked(vault, say, session.interrupted):
        for repair in repair_links(vault):
            say(f"fixed: {repair}")


def as_git_sees_it(vault: Vault, say: Callable[[str], None]) -> Vault:
    """The vault with only the files that git tracks."""
    try:
        listing = subprocess.run(["git", "ls-files", "-z"], cwd=vault.root, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError) as error:
        raise UsageError(f"--tracked needs git, and {vault.root} to be in a repository.") from error
    # pre-commit puts such changes aside before it runs a hook.
    if subprocess.run(["git", "diff", "--quiet", "."], cwd=vault.root, capture_output=True, check=False).returncode:
        say("warning: tracked files have unstaged changes, which lint sees and a commit would not.")
    return replace(vault, only=frozenset(listing.decode(errors="surrogateescape").split("\0")))
