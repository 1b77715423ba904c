"""The read stage: which files are sources, and the record of each one that has changed."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from pipeline.backends import backend_of, can_see
from pipeline.core.data_model import Source
from pipeline.core.digests import digest_bytes, digest_texts
from pipeline.core.phrasing import count
from pipeline.core.split import in_lots
from pipeline.engine.conversion import Converting
from pipeline.engine.missing_sources import record_sources, vanished
from pipeline.engine.report import by_reason
from pipeline.engine.session import Session
from pipeline.engine.steps import Step, Wave, Waves
from pipeline.link import tables
from pipeline.read.conversion_cache import key_for
from pipeline.read.decoding import Skipped, Unreadable, reason_for
from pipeline.read.document import Document
from pipeline.read.origins import with_origin
from pipeline.read.sources import load_bytes, read_document, read_source
from pipeline.store.database import code_digest
from pipeline.store.files import CHANGED, Files
from pipeline.store.nodes import FILE, Recorder
from pipeline.store.queries import Table
from pipeline.vault.file_types import ORIGIN_SUFFIX, PLAIN, SINCE_EDITION_3, kind_of, suffix_of
from pipeline.vault.layout import ANSWER_SUFFIX, CONVERTED, SETTINGS
from pipeline.vault.saved_answers import load_answers
from pipeline.vault.source_files import find_sources

_MAX_NOTE_BYTES = 100_000
_AT_ONCE = 2_000
_PASSING = re.compile("memory|seconds|minutes|cannot be read|changed during")
"""A failure that may be the machine's fault, so that the next build tries again."""
_FIND, _READ, _ANSWERS = "find sources", "read source", "load answers"
_RULES = Table[str]("reading rules")
# By a file's path.
_LISTED = Table[bool]("listed")  # whether it is a source, and not one of the owner's own pages
_NOTICE = Table[tuple[str, str]]("notice")  # "skipped", "failed" or "warning", and its text


class Reading:
    def __init__(self, session: Session, files: Files) -> None:
        self._session, self._files, self._store = session, files, files.store
        self._rules = session.settings.sizes.section, session.settings.sources.edition
        self._store.watch(_READ, [_LISTED])

    def find(self) -> None:
        """Update the list of sources. The folders are walked only if a file has come or gone."""
        store, vault, settings = self._store, self._session.vault, self._session.settings

        def is_edit(path: str) -> bool:
            return store.has(_LISTED, path) and vault.is_file(path) and not (vault.root / path).is_symlink()

        changed = [path for path in store.stale(CHANGED) if path == SETTINGS or not self._files.is_own(path)]
        if not store.is_fresh(_FIND) or not all(map(is_edit, changed)):
            found, own = find_sources(vault), settings.own_pages if settings.format > 1 else []
            self._files.scan([*found.roots, *own])
            with store.step(_FIND) as node:
                node.depend(FILE, SETTINGS)
                for path in found.paths:
                    node.add(_LISTED, path, True)
                for path in sorted({path for folder in own for path in vault.files(folder)}):
                    if path.endswith(".md") and path.isprintable() and not (vault.root / path).is_symlink():
                        node.add(_LISTED, path, False)
                for kind, reasons in (("skipped", found.skipped), ("failed", found.failed)):
                    for path, reason in reasons.items():
                        node.add(_NOTICE, path, (kind, reason))
                for folder in found.missing:
                    node.add(_NOTICE, "", ("warning", f"{SETTINGS}: the source folder {folder}/ does not exist"))
        changes = store.stale(CHANGED)
        store.mark(_READ, (path for path in changes if store.has(_LISTED, path)), "")
        if causes := [why for path, why in changes.items() if path.endswith(ANSWER_SUFFIX)]:
            with store.step(_ANSWERS, "", causes[0]) as node:
                for path, answer in load_answers(vault, lambda text: node.add(_NOTICE, "", ("warning", text))).items():
                    node.add(tables.SAVED_ANSWER, path, answer)
        self._changes = changes

    def run(self) -> Waves[None]:
        session, store, settings = self._session, self._store, self._session.settings
        rules = str((self._rules, settings.sources.transcribe, can_see(settings), backend_of(settings, "read")))
        store.provide(_RULES, lambda kind: str(self._rules) if kind == "plain" else rules, f"{SETTINGS} changed")
        for some in in_lots([*store.stale(_READ).items()], _AT_ONCE):
            yield from self._read({path: store.node(_READ, path, self._changes.get(path, why)) for path, why in some})
        for path, (kind, text) in store.every(_NOTICE):
            if kind == "warning":
                session.warn_of_source(f"{path}: {text}" if path else text)
            elif kind == "skipped":
                session.report.skipped[path] = text
            else:
                session.report.failed[path] = session.results.unreadable[path] = text
        sources = store.keys(tables.SOURCE)
        session.report.sources = len(sources)
        session.results.vanished = vanished(session.vault, settings, present := {*sources, *session.results.unreadable})
        for line in by_reason("missing", session.results.vanished):
            session.warn_of_source(f"{line}. Its text leaves the wiki, and its replies are kept for its return.")
        if session.mode.writes:
            record_sources(session.vault, {*present, *session.results.vanished})

    def _read(self, nodes: Mapping[str, Recorder]) -> Waves[None]:
        session, steps, keys = self._session, [], {}
        self._store.expect([*nodes])
        own = {path for path in nodes if self._store.rows(_LISTED, path) == [False]}

        def note(path: str, error: Exception) -> None:
            kind, text = ("skipped", str(error)) if isinstance(error, Skipped) else ("failed", reason_for(error))
            if path in own:  # it is the owner's business, and fails no build
                kind, text = "warning", f"it is not searched, since {text}"
            if path not in own or not isinstance(error, Skipped):
                nodes[path].add(_NOTICE, path, (kind, text))
            nodes[path].is_provisional = kind == "failed" and bool(_PASSING.search(text))

        def read(path: str, content: str, origin: bytes, make: Callable[[], Source]) -> None:
            try:
                source = with_origin(make(), origin) if origin else make()
            except Exception as error:  # whatever a parser makes of one file, the others must build
                note(path, error)
                return
            mark = digest_texts(code_digest(), content, digest_bytes(origin), str(self._rules))
            nodes[path].add(tables.OWN_PAGE if path in own else tables.SOURCE, path, source)
            nodes[path].add(tables.SOURCE_MARK, path, mark)
            for warning in source.warnings if path not in own else ():
                nodes[path].add(_NOTICE, path, ("warning", warning))

        def plan(path: str, content: str, make: Callable[[], Source]) -> None:
            steps.append(Step(path, partial(read, path, content, self._origin(nodes[path]), make), (path,)))

        for path, node in nodes.items():
            if not self._store.has(_LISTED, path) or path.endswith((ANSWER_SUFFIX, ORIGIN_SUFFIX)):
                continue
            node.depend(FILE, path)
            node.one(_RULES, "plain" if kind_of(path) in PLAIN else "converted")
            try:
                data = self._load(path)
            except (Skipped, Unreadable, MemoryError) as error:
                note(path, error)
                continue
            if kind_of(path) in PLAIN:
                plan(path, digest_bytes(data), partial(read_source, path, data, *self._rules))
            else:
                node.depend(FILE, CONVERTED)
                keys[path], node.is_provisional = key_for(path, data), True
        converting = Converting(session, note) if keys else None
        for path, (file, document) in (yield from converting.run(keys)).items() if converting else ():
            unread = converting.unread(document.unread) if converting and document.unread else ""
            nodes[path].is_provisional = not session.vault.holds(file)
            plan(path, file + unread, partial(self._from_document, path, document, unread))
        yield Wave(f"read: {count(len(steps), 'source')}", steps, is_quick=True)
        self._store.save(nodes.values())

    def _load(self, path: str) -> bytes:
        if kind_of(path) in SINCE_EDITION_3 and self._session.settings.sources.edition < 3:
            raise Skipped(f"{suffix_of(path)} files are read only with `edition = 3` under [sources]")
        return load_bytes(self._session.vault, path)

    def _origin(self, node: Recorder) -> bytes:
        """The bytes of a source's origin note, if it has one. An unreadable one gives `?`, which counts as damaged."""
        vault, path = self._session.vault, node.key + ORIGIN_SUFFIX
        node.depend(FILE, path)
        if not node.has(_LISTED, path):
            return b""
        try:
            is_fit = vault.is_file(path) and vault.stat(path).st_size < _MAX_NOTE_BYTES
            return vault.read_bytes(path) if is_fit else b"?"
        except OSError:
            return b"?"

    def _from_document(self, path: str, document: Document, unread: str) -> Source:
        """`unread` says which of its pages are left out."""
        try:
            source = read_document(path, document, *self._rules)
        except Skipped as error:
            raise Skipped(f"{error}, and its {unread}" if unread else str(error)) from error
        return replace(source, warnings=(*source.warnings, unread)) if unread else source
