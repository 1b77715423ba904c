"""Turn the pages that differ from what is on disk into steps that write them."""

from collections.abc import Iterable
from functools import partial

from pipeline.core.digests import digest_bytes
from pipeline.core.phrasing import count
from pipeline.engine.lock import locked
from pipeline.engine.logbook import close_journal, log_changes, open_journal
from pipeline.engine.session import Session
from pipeline.engine.steps import Step, Wave, Waves
from pipeline.pages.page import Page
from pipeline.pages.page_files import Change

_WHY = {
    "created": "the page is missing",
    "changed": "the page is out of date",
    "removed": "no source supports it",
}


def publish(session: Session, stage: str, pages: Iterable[tuple[str, Page | None]]) -> Waves[None]:
    """Write each path's page. For None, remove the generated page there."""
    changes = [change for path, page in pages if (change := session.pages.compare(path, page))]
    if not session.mode.writes:
        if not session.report.estimates:  # else the pages rest on guesses
            for change in changes:
                session.report.stale.setdefault(change.path, "it was edited" if change.rescue else _WHY[change.kind])
        return
    session.names.save()
    open_journal(session.vault, changes)
    done: list[Change] = []
    steps = [Step(change.path, partial(_apply, session, change, done), outputs=(change.path,)) for change in changes]
    try:
        yield Wave(f"{stage}: {count(len(steps), 'page')}", steps, is_quick=True)
    finally:
        _wind_up(session, done)


def clean(session: Session, *, dry_run: bool) -> None:
    """Remove the generated pages. What the user added stays, as do the log and the cache."""
    with locked(session.vault, session.progress.say, session.interrupted):
        changes = [change for path in session.pages.generated() if (change := session.pages.compare(path, None))]
        if not dry_run:
            done: list[Change] = []
            open_journal(session.vault, changes)
            for change in changes:
                _apply(session, change, done)
            _wind_up(session, done)
            close_journal(session)
    print(f"{'Would remove' if dry_run else 'Removed'} {count(len(changes), 'generated page')}.")


def _wind_up(session: Session, changes: list[Change]) -> None:
    session.vault.prune(change.path for change in changes if change.kind == "removed")
    log_changes(session.vault, changes)


def _apply(session: Session, planned: Change, done: list[Change]) -> None:
    if change := session.pages.apply(planned):
        done.append(change)
        session.results.wrote[change.path] = "" if change.kind == "removed" else digest_bytes(change.text.encode())
        (session.report.removed if change.kind == "removed" else session.report.written).append(change.path)
        if change.rescue:
            session.report.rescued.append(change.rescue)
            session.warn(
                f"{change.path} was edited or merged, and that version is saved as {change.rescue}. To make a "
                f"correction last, put it under `## Notes` on the page, or run `wikimake remember`."
            )
