"""`gc`: delete the cache entries that the wiki no longer uses."""

import argparse
import json
import threading
from functools import partial

from pipeline.commands.builder import build
from pipeline.commands.options import vault_of, with_json
from pipeline.commands.search import with_index
from pipeline.core.errors import BuildError
from pipeline.core.phrasing import count
from pipeline.engine.lock import locked
from pipeline.engine.missing_sources import record_sources
from pipeline.engine.progress import Progress
from pipeline.engine.report import by_reason
from pipeline.engine.session import CENSUS, Session
from pipeline.memory.hook_settings import everywhere_since
from pipeline.memory.projects import Projects
from pipeline.pages.names import NameRecords
from pipeline.pages.ownership import decode, take_apart
from pipeline.store.database import discard
from pipeline.store.results import PAGE_OF_SOURCE
from pipeline.vault.layout import CONVERTED, LOCAL, NAMES, RAW, REPLIES, Vault

_LOCAL_TEXT = ("asked", "requests", "search", "read", "summarize", "link", "lint")
"""Local folders that hold source text. Only older releases wrote the last four."""


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="only count them")
    parser.add_argument("-y", "--yes", action="store_true", help="go on though sources seem to have gone by accident")
    with_json(parser)


def run(options: argparse.Namespace) -> int:
    session, unused = collect_garbage(vault_of(options), dry_run=options.dry_run, force=options.yes)
    if not session.halted:
        said = f"{'Would remove' if options.dry_run else 'Removed'} {count(len(unused), 'unused cache file')}."
        print(json.dumps({"removed": [] if options.dry_run else unused, "unused": unused}) if options.json else said)
    return session.exit_code


def collect_garbage(vault: Vault, *, dry_run: bool = False, force: bool = False) -> tuple[Session, list[str]]:
    """Delete the unused cache entries, and return their paths.

    Unless forced, it refuses if sources seem to have been deleted by accident.
    """
    with locked(vault, Progress().say, threading.Event()):
        sources: list[str] = []
        session = build(vault, mode=CENSUS, then=lambda files: sources.extend(files.store.keys(PAGE_OF_SOURCE)))
        if session.halted:
            return session, []
        if session.report.failed:
            raise BuildError("Nothing was removed: the replies for a source that cannot be read would go too.")
        has_none = session.cache.paths and not session.report.sources and not (vault.root / RAW).is_dir()
        if (session.results.vanished or has_none) and not (force or dry_run):
            what = "; ".join(by_reason("missing", session.results.vanished)) or "the vault has no sources"
            advice = "Put them back, or run `wikimake gc --yes` to delete their replies"
            raise BuildError(f"Nothing was removed, since sources may have gone by accident ({what}). {advice}.")
        # What is left of a page, such as its Notes or a pointer, keeps its path, or another page would inherit it.
        held = session.names.used | NameRecords(vault, session.pages.is_users).files_for(partial(_is_remnant, vault))
        stored = {path for folder in (REPLIES, NAMES, CONVERTED) for path in vault.files(folder)}
        unused = sorted(stored - session.answers.used - held - session.results.converted)
        if not dry_run:
            # These hold the text of sources too, and cost nothing to make again.
            local = (path for folder in _LOCAL_TEXT for path in vault.files(f"{LOCAL}/{folder}"))
            for path in (*unused, *local):
                vault.remove(path)
            discard(vault)
            vault.prune(unused)
            record_sources(vault, sources)
    if not dry_run and (Projects(vault).bound() or everywhere_since(vault)):
        with_index(vault, lambda db: None)  # a search makes the index when it needs it, but a hook has no time to
    return session, unused


def _is_remnant(vault: Vault, path: str) -> bool:
    text = decode(vault.read_bytes(path)) if vault.is_file(path) else ""
    return bool(text and take_apart(text).user) or "\ntype: pointer\n" in text
