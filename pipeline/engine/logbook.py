"""Keep log.md and the journal behind `changes` while a build writes its pages."""

from collections.abc import Callable, Sequence
from datetime import date
from functools import partial

from pipeline.engine.session import Session
from pipeline.index.journal import Journal, load_journal
from pipeline.index.log import extend_log, with_additions, without_details
from pipeline.pages.citations import CitationWriter
from pipeline.pages.page_files import Change
from pipeline.pages.page_parser import CitedPage
from pipeline.vault.layout import Vault


def open_journal(vault: Vault, planned: Sequence[Change]) -> None:
    """The log's details go before any page changes, so that not even a killed build leaves retracted text there."""
    if planned and not (last := load_journal(vault)).is_open:
        Journal(is_open=True, is_first=not vault.is_file(vault.index), brought=last.brought).save(vault)
    if planned:
        _edit_log(vault, without_details)


def log_changes(vault: Vault, changes: Sequence[Change]) -> None:
    """Record one batch of written pages."""
    _edit_log(vault, lambda log: extend_log(log, date.today().isoformat(), changes))
    if changes:
        journal = load_journal(vault)
        journal.note(changes)
        journal.save(vault)


def close_journal(session: Session) -> None:
    """Say what the build added, unless it goes on in a later command. This reads only the pages that it wrote."""
    vault = session.vault
    if session.goal in ("read", "link") or session.report.waiting or not (journal := load_journal(vault)).is_open:
        return
    journal.is_open = False
    if not journal.is_first:  # to list all that a first build adds would be to copy the wiki
        added = journal.additions(partial(CitedPage.on_disk, vault), session.style.words)
        journal.credit(added.subjects)
        session.report.added = added.summary()
        writer = CitationWriter(vault.log, session.style)
        _edit_log(vault, lambda log: with_additions(log, date.today().isoformat(), added, writer))
    journal.save(vault)


def _edit_log(vault: Vault, edit: Callable[[str], str]) -> None:
    file = vault.root / vault.log
    # Bytes that are not UTF-8 pass through: the log may hold lines of the user's.
    old = file.read_text(encoding="utf-8", errors="surrogateescape") if file.exists() else ""
    if (new := edit(old)) != old:
        vault.write(vault.log, new.encode(errors="surrogateescape"))
