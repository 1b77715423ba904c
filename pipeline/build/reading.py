"""The read stage: which files are sources, and which of them must be read again."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from pipeline.build.converting import Converting
from pipeline.build.memo import Memos
from pipeline.build.session import Session
from pipeline.build.steps import Step, Wave, Waves
from pipeline.core.digests import digest_bytes
from pipeline.core.errors import BuildError
from pipeline.core.records import Source
from pipeline.core.words import count
from pipeline.read.converted import key_for
from pipeline.read.decoding import Skipped, Unreadable, reason_for
from pipeline.read.document import Document
from pipeline.read.origins import with_origin
from pipeline.read.sources import load_bytes, read_document, read_source
from pipeline.vault.formats import ORIGIN_SUFFIX, PLAIN, kind_of
from pipeline.vault.layout import ANSWER_SUFFIX, LOCAL, SETTINGS
from pipeline.vault.stores import load_store, save_store

_MAX_NOTE_BYTES = 100_000
_WARNINGS = f"{LOCAL}/link/warnings.json"


class _Sources(Mapping[str, Source]):
    """Each is loaded from its memo when it is asked for, and after a small edit few are."""

    def __init__(self) -> None:
        self.loaders: dict[str, Callable[[], Source]] = {}

    def __getitem__(self, path: str) -> Source:
        return self.loaders[path]()

    def __contains__(self, path: object) -> bool:
        return path in self.loaders

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self.loaders))

    def __len__(self) -> int:
        return len(self.loaders)


class Reading:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._rules = session.settings.sizes.section, session.settings.sources.edition
        self.sources = _Sources()
        self.read_from: dict[str, str] = {}
        """For each source, a name that changes whenever its record could."""
        self.unreadable: dict[str, str] = {}
        self._warnings: dict[str, Sequence[str]] = {}
        """By that name, so that they can be given again without loading the record."""

    def run(self) -> Waves[None]:
        session = self._session
        memos = self._memos = Memos(session.vault, "read", Source)
        paths, known, rules = self._find(), load_store(session.vault, _WARNINGS), str(self._rules)
        notes = {
            path.removesuffix(ORIGIN_SUFFIX): self._note_of_origin(path)
            for path in paths
            if path.endswith(ORIGIN_SUFFIX)
        }
        steps, keys = [], {}

        def is_known(path: str, content: str, read: Callable[[], Source]) -> bool:
            memo = self.read_from[path] = memos.path(path, content, digest_bytes(notes.get(path, b"")), rules)
            if is_there := memo in known and memos.has(memo):
                self._warnings[memo] = known[memo]
                self.sources.loaders[path] = partial(self._recall, memo, read, notes.get(path))
            return is_there

        def plan(path: str, content: str, read: Callable[[], Source]) -> None:
            if not is_known(path, content, read):
                steps.append(
                    Step(path, partial(self._read_one, path, read, notes.get(path)), (path,), (self.read_from[path],))
                )

        for path in (path for path in paths if not path.endswith((ANSWER_SUFFIX, ORIGIN_SUFFIX))):
            is_plain = kind_of(path) in PLAIN
            if is_plain and is_known(path, session.before.content(path), partial(self._read_again, path)):
                continue
            if (data := self._load(path)) is None:
                continue
            if is_plain:
                plan(path, digest_bytes(data), partial(read_source, path, data, *self._rules))
            else:
                keys[path] = key_for(path, data)
        converting = Converting(session, self._note)
        for path, (file, document) in (yield from converting.run(keys)).items():
            unread = converting.unread(document.unread) if document.unread else ""
            plan(path, file + unread, partial(self._from_document, path, document, unread))
        yield Wave(f"read: {count(len(steps), 'source')}", steps)
        session.report.sources = len(self.sources)
        for path in self.sources:
            for warning in self._warnings[self.read_from[path]]:
                session.warn_of_source(f"{path}: {warning}")
        if session.mode.writes:
            memos.keep_only(self.read_from.values())
            save_store(session.vault, _WARNINGS, self._warnings)

    def _find(self) -> list[str]:
        found = self._session.before.sources()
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

    def _read_one(self, path: str, read: Callable[[], Source], note: bytes | None) -> None:
        try:
            source = with_origin(read(), note) if note else read()
        except Exception as error:  # whatever a parser makes of one file, the others must build
            self._note(path, error)
            return
        memo = self.read_from[path]
        self._warnings[memo], self.sources.loaders[path] = source.warnings, lambda: source
        if self._session.mode.writes:
            self._memos.save(memo, source)

    def _recall(self, memo: str, read: Callable[[], Source], note: bytes | None) -> Source:
        return self._memos.load(memo) or (with_origin(read(), note) if note else read())

    def _read_again(self, path: str) -> Source:
        """For a memo that turns out to be damaged."""
        if digest_bytes(data := self._session.vault.read_bytes(path)) != self._session.before.content(path):
            raise BuildError(f"{path} changed during the build. Build again.")
        return read_source(path, data, *self._rules)

    def _note(self, path: str, error: Exception) -> None:
        if isinstance(error, Skipped):
            self._session.report.skipped[path] = str(error)
        else:
            self._session.report.failed[path] = self.unreadable[path] = reason_for(error)
