"""The read stage: which files are sources, and which of them must be read again."""

from functools import partial

from pipeline.build.memo import Memos
from pipeline.build.session import Session
from pipeline.build.steps import Step, Wave, Waves
from pipeline.core.digests import digest_bytes
from pipeline.core.records import Source
from pipeline.core.words import count
from pipeline.read.sources import Skipped, Unreadable, load_bytes, read_source
from pipeline.vault.layout import ANSWER_SUFFIX, RAW


class Reading:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.sources: dict[str, Source] = {}
        self.read_from: dict[str, str] = {}
        """For each source, a name that changes whenever its record could."""
        self.unreadable: dict[str, str] = {}

    def run(self) -> Waves[None]:
        session = self._session
        memos = Memos(session.vault, "read", Source)
        steps = []
        for path in session.vault.files(RAW):
            if path.endswith(ANSWER_SUFFIX) or (data := self._load(path)) is None:
                continue
            memo = self.read_from[path] = memos.path(path, digest_bytes(data), str(session.settings.sizes.section))
            if source := memos.load(memo):
                self.sources[path] = source
            else:
                steps.append(Step(path, partial(self._read_one, path, data, memos), (path,), (memo,)))
        yield Wave(f"read: {count(len(steps), 'source')}", steps)
        self.sources = dict(sorted(self.sources.items()))
        self.unreadable = dict(session.report.failed)
        session.report.sources = len(self.sources)
        for source in self.sources.values():
            for warning in source.warnings:
                session.warn_of_source(f"{source.path}: {warning}")
        if session.mode.writes:
            memos.keep_only(self.read_from.values())

    def _load(self, path: str) -> bytes | None:
        try:
            return load_bytes(self._session.vault, path)
        except (Skipped, Unreadable) as error:
            self._note(path, error)
            return None

    def _read_one(self, path: str, data: bytes, memos: Memos[Source]) -> None:
        try:
            self.sources[path] = read_source(path, data, self._session.settings.sizes.section)
        except Exception as error:  # whatever a parser makes of one file, the others must build
            self._note(path, error)
        else:
            if self._session.mode.writes:
                memos.save(self.read_from[path], self.sources[path])

    def _note(self, path: str, error: Exception) -> None:
        report = self._session.report
        reason = str(error) if isinstance(error, Skipped | Unreadable) else f"it could not be parsed ({error!r})"
        (report.skipped if isinstance(error, Skipped) else report.failed)[path] = reason
