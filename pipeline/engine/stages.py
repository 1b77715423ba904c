"""The stages as straight-line code that yields its stale work in waves."""

import re
import time
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from sqlite3 import DatabaseError

from pipeline.core.errors import BuildError, UsageError
from pipeline.core.split import in_lots
from pipeline.engine.last_build import record_untouched
from pipeline.engine.logbook import close_journal
from pipeline.engine.page_writer import publish
from pipeline.engine.query_order import ORDERS, REVIEW, Turn
from pipeline.engine.read_stage import Reading
from pipeline.engine.reply_driver import OnMiss
from pipeline.engine.runner import REPLY, Runner
from pipeline.engine.search_updater import SearchUpdater
from pipeline.engine.selection import Selection, cited_source_pages
from pipeline.engine.session import Session
from pipeline.engine.steps import Step, Waves
from pipeline.explain.declarations import KINDS, PAGES, load_declarations
from pipeline.explain.declared_queries import DECLARATIONS, DECLARED_AS
from pipeline.link import tables
from pipeline.link.backlinks import with_foot
from pipeline.link.shared_queries import CLAIMS_KEPT
from pipeline.link.tables import GUIDE, PAGE, PageFamily
from pipeline.link.view import Lookup
from pipeline.lint.checks import lint_stored
from pipeline.lint.deep_checks import judge_pages
from pipeline.lint.expected import save_expected
from pipeline.lint.leaks import secrets_in_cache, secrets_in_skipped
from pipeline.lint.review import of_this_run
from pipeline.model.build_requests import DEEP_REQUESTS
from pipeline.model.cache import key_of
from pipeline.pages import safe
from pipeline.pages.citations import CitationWriter
from pipeline.pages.ownership import decode
from pipeline.pages.page import Page
from pipeline.store.database import FILE, Damaged
from pipeline.store.files import CHANGED
from pipeline.store.nodes import Recorder
from pipeline.store.results import REMARKS, USED, WARNINGS, WRITE
from pipeline.vault.choices import TARGETS, Target
from pipeline.vault.layout import CACHE, INDEX, NAMES, REPLIES, WIKI

_DEEP_REPLIES = tuple(f"{REPLIES}/{kind.name}" for kind in DEEP_REQUESTS)
_PAGES_AT_ONCE = 1_000
_SECRETS = "secrets in cache"


class Stages:
    def __init__(self, session: Session) -> None:
        self._session, self._order = session, ORDERS[session.settings.format]
        self._fault: Exception | None = None

    def run(self, stage: Target) -> Waves[None]:
        """Run a stage. If the store is damaged or the disk has no room for it, the stages so far run again."""
        session = self._session
        if stage == TARGETS[0]:
            self._began = time.time_ns()
            session.begin()
        ahead = [stage]
        while ahead:
            try:
                yield from getattr(self, f"_{ahead.pop(0)}")()
            except (DatabaseError, Damaged) as error:
                if self._fault:
                    raise BuildError(f"{FILE} cannot be used: {error}. Delete it.") from error
                self._fault, ahead = error, [*TARGETS[: TARGETS.index(stage) + 1]]
        if stage == session.goal:
            self._note_written()

    def _read(self) -> Waves[None]:
        session = self._session
        self._files = files = session.open_store(self._fault)
        self._store = store = files.store
        save_expected(store, None)
        record_untouched(store, None, [])
        for turn in (*self._order.turns(), judge_pages):
            if isinstance(turn, PageFamily):
                store.watch(turn.names.name, [turn.requests])
            for query in () if isinstance(turn, PageFamily) else turn if isinstance(turn, tuple) else [turn]:
                store.watch(query.name, query.over)
        store.watch(WRITE, [PAGE, GUIDE])
        self._search = SearchUpdater(session.vault, store, self._began)
        self._names = session.names
        self._runner, reading = Runner(session, store), Reading(session, files)
        if session.vault.wiki != WIKI and session.vault.is_file(INDEX) and not session.pages.is_users(INDEX):
            session.warn_of_source(f"{WIKI}/ has generated pages, which no build updates any more. Move or delete it.")
        reading.find()
        self._route(store.stale(CHANGED))
        self._runner.provide_inputs()
        self._load_declarations()
        yield from reading.run()

    def _load_declarations(self) -> None:
        session = self._session
        if session.settings.format == 1:
            for file in (file for folder in (PAGES, KINDS) for file in session.vault.files(folder)):
                session.warn_of_source(f"{file} needs format 2, and is left out. Run `wikimake upgrade`.")
            return
        declarations = load_declarations(session.vault)
        session.report.failed |= declarations.faults
        session.results.unreadable |= declarations.faults
        self._store.provide(DECLARATIONS, lambda _: declarations, "a declaration changed")

    def _route(self, changes: dict[str, str]) -> None:
        """Mark the nodes that each changed file affects. A source's own node depends on its file already."""
        store, wiki = self._store, f"{self._session.vault.wiki}/"
        for path, why in changes.items():
            if path.startswith(wiki):
                # Some file systems list names decomposed, though they open them either way.
                store.mark(WRITE, [unicodedata.normalize("NFC", path)] * path.endswith(".md"), why)
            elif path.startswith(CACHE):
                store.mark(_SECRETS, [path], why)
                store.touch(REPLY, "deep" if path.startswith(_DEEP_REPLIES) else key_of(path), why)
            elif not self._files.is_own(path):
                self._files.learn(path)
        if records := [path for path in changes if path.startswith(f"{NAMES}/")]:
            self._names.read(records)
            for naming in (turn for turn in self._order.turns() if isinstance(turn, PageFamily)):
                store.mark(naming.names.name, store.keys(naming.requests), "the name records changed")
        store.forget(CHANGED)

    def _summarize(self) -> Waves[None]:
        report = self._session.report
        yield from self._take("summarize", [self._order.summarize])
        tally = [(counts.split(), sources) for counts, sources in self._store.tally(CLAIMS_KEPT).items()]
        report.claims, report.dropped_claims = (sum(int(row[column]) * n for row, n in tally) for column in (0, 1))
        if self._session.goal == "summarize":
            yield from self._publish_sources_alone()

    def _link(self) -> Waves[None]:
        session, order = self._session, self._order
        yield from self._take("link", [*order.plan, *REVIEW])
        yield from self._take(
            "link", order.write, meanwhile=[Step("search", self._catalog_early)] * session.mode.writes
        )
        yield from self._take("link", [order.lay_out_source, *order.lay_out])
        session.report.pages = self._store.count(PAGE)
        for _, warning in self._store.every(WARNINGS):
            session.warn_of_source(warning)
        if not session.selection:
            yield from self._publish("link", partial(self._store.has, PAGE))

    def _index(self) -> Waves[None]:
        session, store = self._session, self._store
        yield from self._take("index", self._order.index)
        if session.selection:
            yield from self._publish_selected(session.selection, self._page)
            return
        yield from self._publish("index", lambda path: not store.has(PAGE, path))
        if session.mode.writes:
            close_journal(session)  # first, since a later change to the log would make the search index look stale
        if session.mode.writes or session.mode.catalogs:
            self._search.update(by_build=session.mode.writes)
        sources = Lookup[str, bool](lambda path: store.has(tables.SOURCE, path) or None)
        expected = of_this_run(session.answers.owed, sources, session.results.unreadable, session.settings)
        expected.remarks += secrets_in_skipped(session.vault, session.report.skipped)
        has_verdicts = any(path for folder in _DEEP_REPLIES for path in self._files.paths(folder))
        if session.mode.deep:
            store.mark(judge_pages.name, [""], "")
        if session.mode.deep or (has_verdicts and session.wants_verdicts):
            store.mark(judge_pages.name, [""] * (not store.is_fresh(judge_pages.name)), "")
            yield from self._runner.run("lint", [judge_pages], "call" if session.mode.deep else "pass")
        expected.lacks_verdicts = has_verdicts or session.mode.deep
        save_expected(store, expected)

    def _lint(self) -> Waves[None]:
        self._note_written()
        self._session.results.verdict = lint_stored(self._session.vault, self._files)
        yield from ()

    def _take(
        self, stage: str, turns: Iterable[Turn], on_miss: OnMiss | None = None, meanwhile: Sequence[Step] = ()
    ) -> Waves[None]:
        session = self._session
        for turn in turns:
            if not isinstance(turn, PageFamily):
                queries = turn if isinstance(turn, tuple) else [turn]
                yield from self._runner.run(stage, queries, on_miss or session.mode.on_miss, meanwhile)
            elif turn is tables.TOPIC_PAGES and session.goal == "summarize":
                self._names.name(turn, saves=False, is_shown=lambda path: (session.vault.root / path).exists())
            else:
                self._names.name(turn, saves=session.mode.writes)
        self._store.flush()

    def _page(self, path: str) -> Page | None:
        return next(iter(self._store.rows(PAGE, path) or self._store.rows(GUIDE, path)), None)

    def _publish(self, stage: str, is_due: Callable[[str], bool]) -> Waves[None]:
        """Write the stale pages for which `is_due` holds. Unsupported pages go last, once nothing links to them."""
        session, store, report = self._session, self._store, self._session.report

        def is_ours(path: str) -> bool:
            return session.vault.holds(path) and not session.pages.is_users(path)

        stale = store.stale(WRITE)
        for paths in in_lots([*filter(is_due, stale)], _PAGES_AT_ONCE):
            store.expect(paths)
            pages = ((path, page) for path in paths if (page := self._page(path)) or is_ours(path))
            yield from publish(session, stage, pages)
            left = report.stale, report.failed, session.answers.owed
            store.save(store.node(WRITE, path) for path in paths if not any(path in each for each in left))
            for path in paths:
                if report.stale.get(path) == "the page is out of date" and not stale[path].startswith(path):
                    report.stale[path] += stale[path] and f": {stale[path]}"

    def _note_written(self) -> None:
        """Tell the store of the files that this build has written, and count the cache hits."""
        session, store = self._session, self._store
        if session.mode.writes:
            self._names.save()
            close_journal(session)
        cached = [*session.cache.written, *self._names.written]
        cached += (
            file for file in session.results.converted if session.vault.holds(file) and not self._files.knows(file)
        )
        with suppress(DatabaseError, Damaged):  # the next run finds the fault, and starts afresh
            self._names.read(self._names.written)
            for path, content in (*((path, None) for path in cached), *session.results.wrote.items()):
                self._files.wrote(path, content)
            if session.results.wrote:
                self._files.wrote(session.vault.log)
            store.mark(_SECRETS, cached, "")
            store.save(map(self._find_secrets, store.stale(_SECRETS) if session.mode.on_miss != "guess" else ()))
            store.flush()
            bought = sum(key_of(entry) in session.answers.missed for entry in session.answers.used)
            session.report.cached = max(session.report.cached, store.count(USED) - bought)
        for written in (session.cache.written, self._names.written, session.results.wrote):
            written.clear()

    def _find_secrets(self, path: str) -> Recorder:
        node = self._store.node(_SECRETS, path)
        for remark in secrets_in_cache(self._session.vault, [path]):
            node.add(REMARKS, path, remark)
        return node

    def _catalog_early(self) -> None:
        with suppress(BuildError, OSError, Damaged):  # `index` tries again, once the pages are safe
            self._search.update(by_build=False, is_last=False)

    def _publish_sources_alone(self) -> Waves[None]:
        """Write source pages for the `summarize` target. They link only to topic pages that already exist."""
        session, store = self._session, self._store
        yield from self._take("summarize", [*self._order.plan, self._order.lay_out_source], "pass")
        paths = [named.path for _, named in store.every(tables.SOURCE_PAGES.names)]
        session.report.pages = len(paths)

        def page(path: str) -> Page | None:
            drafts = store.rows(tables.DRAFT, path) if path in paths else ()
            return next((with_foot(laid, CitationWriter(path, session.style), ()) for laid, _ in drafts), None)

        if session.selection:
            yield from self._publish_selected(session.selection, page)
            return
        # The articles are not laid out here, so the backlinks are not known, and make no page stale.
        backlinks = re.compile(rf"(?m)^## {re.escape(safe.inline(session.style.words('Linked from')))}\n\n.*\n+")

        def is_stale(page: Page) -> bool:
            return backlinks.sub("", page.body) not in backlinks.sub("", decode(session.pages.bytes_at(page.path)))

        yield from self._publish_early("summarize", filter(is_stale, filter(None, map(page, paths))))

    def _publish_selected(self, selection: Selection, page_at: Callable[[str], Page | None]) -> Waves[None]:
        """Write the named pages, those of the named sources, and the missing pages of the sources that they cite."""
        session, store = self._session, self._store
        declared = {file: path for file in selection.paths for path in store.rows(DECLARED_AS, file)}
        sources = {
            name: named.path for name in selection.paths for named in store.rows(tables.SOURCE_PAGES.names, name)
        }
        paths = {name: (declared | sources).get(name, name) for name in selection.paths}
        chosen = {name: page for name, path in paths.items() if (page := page_at(path))}
        cited = (
            path
            for path in cited_source_pages((page.body for page in chosen.values()), session.vault.wiki)
            if not session.vault.is_file(path)
        )
        pages = {page.path: page for page in (*chosen.values(), *filter(None, map(page_at, cited)))}
        yield from self._publish_early("pages", map(pages.__getitem__, sorted(pages)))
        if (unknown := selection.paths - chosen.keys()) and not (session.report.waiting or session.report.failed):
            raise UsageError(f"The wiki has no page or source `{min(unknown)}`. `doit list --all` names them.")

    def _publish_early(self, stage: str, pages: Iterable[Page]) -> Waves[None]:
        """Write pages outside a full build, and mark them so that the next full build checks them."""
        yield from publish(self._session, stage, ((page.path, page) for page in pages))
        self._store.mark(WRITE, self._session.results.wrote, "")
