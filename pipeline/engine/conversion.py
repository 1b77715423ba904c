"""Get the text of the sources that are not plain text: from the cache, from a converter, or from a model."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from pipeline.backends import backend_of, can_see
from pipeline.core.phrasing import count, shorten
from pipeline.engine.session import Session
from pipeline.engine.steps import Step, Wave, Waves
from pipeline.model.build_requests import Picture
from pipeline.model.jobs import together
from pipeline.read.conversion_cache import ConvertedCache, Entry, key_for
from pipeline.read.convert import convert, pictures
from pipeline.read.decoding import Skipped, Unreadable
from pipeline.read.page_pictures import MAX_PICTURES, transcribe
from pipeline.read.sources import load_bytes
from pipeline.vault.file_types import kind_of, suffix_of

_PICTURES_AT_ONCE = 100
"""The most pictures held in memory, unless one source has more."""


class Converting:
    def __init__(self, session: Session, note: Callable[[str, Exception], None]) -> None:
        """`note` is called for each source that gives no text."""
        self._session, self._note = session, note
        self._edition = session.settings.sources.edition
        self._cache = ConvertedCache(session.vault, session.warn, self._edition)
        self._entries: dict[str, Entry] = {}
        settings = session.settings
        self.cannot_see = (
            "`transcribe` is off under [sources]"
            if not settings.sources.transcribe
            else ""
            if can_see(settings)
            else f"the {backend_of(settings, 'read')} backend cannot read pictures"
        )

    def run(self, keys: Mapping[str, str]) -> Waves[dict[str, Entry]]:
        """`keys` and the result are by the source's path. Copies of a file are worked on once."""
        paths: dict[str, list[str]] = {}
        for path, key in keys.items():
            paths.setdefault(key, []).append(path)
        self._entries = {key: entry for key in paths if (entry := self._cache.get(key))}
        steps = [
            Step(same[0], partial(self._attempt, self._convert, key, same), (same[0],))
            for key, same in paths.items()
            if key not in self._entries
        ]
        yield Wave(f"read: {count(len(steps), 'conversion')}", steps)
        for batch in self._batches() if not self.cannot_see else ():
            yield from self._transcribe({key: paths[key] for key in batch})
        self._session.results.converted.update(file for file, _ in self._entries.values())
        return {path: self._entries[key] for path, key in keys.items() if key in self._entries}

    def unread(self, pages: list[int]) -> str:
        listed = shorten(", ".join(map(str, pages)), 60)
        return f"{count(len(pages), 'scanned page')} ({listed}) could not be read: {self.cannot_see}"

    def _attempt(self, action: Callable[[str, str], None], key: str, paths: list[str]) -> None:
        try:
            action(key, paths[0])
        except (Skipped, Unreadable) as error:
            self._entries.pop(key, None)
            for path in paths:
                self._note(path, error)

    def _bytes(self, key: str, path: str) -> bytes:
        data = load_bytes(self._session.vault, path)
        if key_for(path, data) != key:
            raise Unreadable("it changed during the build; build again")
        return data

    def _convert(self, key: str, path: str) -> None:
        if kind_of(path) == "image" and self.cannot_see:
            raise Skipped(f"it is a picture, and {self.cannot_see}")
        document = convert(suffix_of(path), self._bytes(key, path), edition=self._edition)
        self._entries[key] = self._cache.put(key, document, write=self._session.mode.writes)

    def _batches(self) -> Iterator[list[str]]:
        batch, size = [], 0
        for key, (_, document) in sorted(self._entries.items()):
            if document.unread:
                batch.append(key)
                if (size := size + len(document.unread)) >= _PICTURES_AT_ONCE:
                    yield batch
                    batch, size = [], 0
        yield from [batch] if batch else []

    def _transcribe(self, paths: Mapping[str, list[str]]) -> Waves[None]:
        session = self._session
        drawn: dict[str, list[Picture]] = {}

        def draw(key: str, path: str) -> None:
            if len(pages := self._entries[key][1].unread) > MAX_PICTURES:
                raise Unreadable(f"it is over the limit of {MAX_PICTURES:,} scanned pages; split it")
            drawn[key] = [Picture(*found) for found in pictures(suffix_of(path), self._bytes(key, path), pages)]

        steps = [Step(same[0], partial(self._attempt, draw, key, same)) for key, same in paths.items()]
        yield Wave(f"read: {count(len(steps), 'file')} of pictures", steps)
        keys = sorted(drawn)
        job = together(transcribe(paths[key][0], self._entries[key][1], drawn[key]) for key in keys)
        results = yield from session.answers.run("read", job, session.mode.on_miss)
        for key, result in zip(keys, results, strict=True):
            session.results.converted.add(self._entries.pop(key)[0])
            # A dry run cannot guess what a picture says.
            if result and (result[1] or session.mode.on_miss != "guess"):
                self._entries[key] = self._cache.put(key, result[0], write=session.mode.writes and result[1])
