"""The read stage: which files are sources, and which of them must be read again."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from pipeline.build.converting import Converting
from pipeline.build.memo import Memos
from pipeline.build.session import Session
from pipeline.build.steps import Step, Wave, Waves
from pipeline.core.digests import digest_bytes
from pipeline.core.records import Source
from pipeline.core.words import count
from pipeline.read.converted import key_for
from pipeline.read.decoding import Skipped, Unreadable, reason_for
from pipeline.read.document import Document
from pipeline.read.origins import with_origin
from pipeline.read.sources import load_bytes, read_document, read_source
from pipeline.vault.finding import find_sources
from pipeline.vault.formats import ORIGIN_SUFFIX, PLAIN, kind_of
from pipeline.vault.layout import ANSWER_SUFFIX, SETTINGS

_MAX_NOTE_BYTES = 100_000


class Reading:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._rules = session.settings.sizes.section, session.settings.sources.edition
        self.sources: dict[str, Source] = {}
        self.read_from: dict[str, str] = {}
        """For each source, a name that changes whenever its record could."""
        self.unreadable: dict[str, str] = {}

    def run(self) -> Waves[None]:
        session = self._session
        memos = Memos(session.vault, "read", Source)
        paths = self._find()
        notes = {path.removesuffix(ORIGIN_SUFFIX): path for path in paths if path.endswith(ORIGIN_SUFFIX)}
        steps, keys = [], {}

        def plan(path: str, content: str, read: Callable[[], Source]) -> None:
            note = self._note_of_origin(notes[path]) if path in notes else b""
            memo = self.read_from[path] = memos.path(path, content, digest_bytes(note), str(self._rules))
            if source := memos.load(memo):
                self.sources[path] = source
            else:
                steps.append(Step(path, partial(self._read_one, path, read, note, memos), (path,), (memo,)))

        for path in paths:
            if path.endswith((ANSWER_SUFFIX, ORIGIN_SUFFIX)) or (data := self._load(path)) is None:
                continue
            if kind_of(path) in PLAIN:
                plan(path, digest_bytes(data), partial(read_source, path, data, *self._rules))
            else:
                keys[path] = key_for(path, data)
        converting = Converting(session, self._note)
        for path, (file, document) in (yield from converting.run(keys)).items():
            unread = converting.unread(document.unread) if document.unread else ""
            plan(path, file + unread, partial(self._from_document, path, document, unread))
        yield Wave(f"read: {count(len(steps), 'source')}", steps)
        self.sources = dict(sorted(self.sources.items()))
        session.report.sources = len(self.sources)
        for source in self.sources.values():
            for warning in source.warnings:
                session.warn_of_source(f"{source.path}: {warning}")
        if session.mode.writes:
            memos.keep_only(self.read_from.values())

    def _find(self) -> list[str]:
        found = find_sources(self._session.vault)
        self._session.report.skipped.update(found.skipped)
        for path, reason in found.failed.items():
            self._note(path, Unreadable(reason))
        for folder in found.missing:
            self._session.warn_of_source(f"{SETTINGS}: the source folder {folder}/ does not exist")
        return found.paths

    def _load(self, path: str) -> bytes | None:
        try:
            return load_bytes(self._session.vault, path)
        except (Skipped, Unreadable, MemoryError) as error:
            self._note(path, error)
            return None

    def _note_of_origin(self, path: str) -> bytes:
        vault = self._session.vault
        try:
            return (
                vault.read_bytes(path) if vault.is_file(path) and vault.stat(path).st_size < _MAX_NOTE_BYTES else b"?"
            )
        except OSError:
            return b"?"  # and so reported as damaged

    def _from_document(self, path: str, document: Document, unread: str) -> Source:
        """`unread` says which of its pages are left out."""
        try:
            source = read_document(path, document, *self._rules)
        except Skipped as error:
            raise Skipped(f"{error}, and its {unread}" if unread else str(error)) from error
        return replace(source, warnings=(*source.warnings, unread)) if unread else source

    def _read_one(self, path: str, read: Callable[[], Source], note: bytes, memos: Memos[Source]) -> None:
        try:
            self.sources[path] = with_origin(read(), note) if note else read()
        except Exception as error:  # whatever a parser makes of one file, the others must build
            self._note(path, error)
        else:
            if self._session.mode.writes:
                memos.save(self.read_from[path], self.sources[path])

    def _note(self, path: str, error: Exception) -> None:
        if isinstance(error, Skipped):
            self._session.report.skipped[path] = str(error)
        else:
            self._session.report.failed[path] = self.unreadable[path] = reason_for(error)
