"""One run on one vault: its settings and stores, and how it begins and ends."""

import os
import signal
import sqlite3
import threading
from collections.abc import Callable, Container, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Final

from pipeline.backends import Backends, build_backends, engines_for
from pipeline.core.errors import INTERRUPTED, WAITING, BuildError, cannot_write, describe, printable
from pipeline.engine.batches import Batches, any_unsettled, collect_batches
from pipeline.engine.estimates import Estimates
from pipeline.engine.last_build import GoodBuild, last_good_build, record_good_build, record_untouched
from pipeline.engine.lock import locked
from pipeline.engine.page_naming import StoredRecords
from pipeline.engine.progress import Progress
from pipeline.engine.reply_driver import Answers, OnMiss
from pipeline.engine.report import Report
from pipeline.engine.selection import Selection
from pipeline.lint.expected import is_linked
from pipeline.lint.findings import Verdict
from pipeline.model.agent_queue import AgentQueue
from pipeline.model.budget import Budget
from pipeline.model.cache import ReplyCache
from pipeline.model.caller import Caller
from pipeline.model.prompts import Prompts
from pipeline.pages.citations import Style
from pipeline.pages.page_files import PageFiles
from pipeline.store import database
from pipeline.store.files import CHANGED, Files
from pipeline.store.nodes import Store
from pipeline.vault.choices import TARGETS, Target
from pipeline.vault.layout import CACHE, NAMES, REPLIES, SETTINGS, Vault
from pipeline.vault.settings import Settings, load_settings


@contextmanager
def on_interrupt(drain: Callable[[], None]) -> Iterator[None]:
    draining = threading.Event()

    def handle(*_: object) -> None:
        if draining.is_set():
            os._exit(INTERRUPTED)  # safe, as every file is replaced in one step
        draining.set()
        drain()
        os.write(2, b"\nFinishing the calls in flight. Press Ctrl-C again to abandon them.\n")

    with ExitStack() as handlers:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                handlers.callback(signal.signal, number, signal.signal(number, handle))
        yield


@dataclass(frozen=True)
class Mode:
    on_miss: OnMiss
    writes: bool
    deep: bool = False
    """Whether lint's own requests may be sent."""
    catalogs: bool = False
    """Whether the search index is updated though no page is written."""
    afresh: bool = False
    """Whether to start from an empty store, so that the run meets every cache entry which the wiki rests on."""
    trial: bool = False
    """Whether to use the newest format, which the vault does not have yet."""


BUILD, FROZEN, MEND = Mode("call", writes=True), Mode("fail", writes=True), Mode("pass", writes=True)
DRY_RUN, SURVEY, DEEP = Mode("guess", writes=False), Mode("pass", writes=False), Mode("pass", writes=False, deep=True)
REINDEX, CENSUS = Mode("pass", writes=False, catalogs=True), Mode("pass", writes=False, afresh=True)
TRIAL, PREPAY = (
    Mode("guess", writes=False, afresh=True, trial=True),
    Mode("call", writes=False, afresh=True, trial=True),
)


@dataclass
class Results:
    """What the stages find besides the report, for later stages and for commands."""

    verdict: Verdict | None = None
    wrote: dict[str, str] = field(default_factory=dict)
    """The hash of each page that was written."""
    unreadable: dict[str, str] = field(default_factory=dict)
    vanished: dict[str, str] = field(default_factory=dict)
    """The sources that seem to have gone by accident, and how."""
    converted: set[str] = field(default_factory=set)
    """The converted texts in the cache that sources were read from."""


class Session:
    """A fixed configuration goes in, and `report` and `results` come out. No other module sets an attribute of it."""

    def __init__(
        self,
        vault: Vault,
        settings: Settings,
        mode: Mode = BUILD,
        *,
        batch: bool = False,
        selection: Selection | None = None,
        seen: Files | None = None,
        then: Callable[[Files], None] = lambda files: None,
    ) -> None:
        """`selection` has the pages and sources to build, if not all.

        `seen` is an earlier scan of the vault, to spare another. `then` is given the store before it is closed.
        """
        self.vault: Final = vault
        self.settings: Final = settings
        self.mode: Final = mode
        self.batch: Final = batch
        self.selection: Final = selection
        self._files, self._then = seen, then
        self.report: Final = Report()
        self.results: Final = Results()
        self.progress: Final = Progress(quiet=not (mode.writes or mode.deep or mode == PREPAY))
        self.style: Final = Style(settings.links == "wiki", settings.labels, vault.wiki, settings.quartz)
        self.pages: Final = PageFiles(vault)
        self.interrupted: Final = threading.Event()
        self.goal: Target = selection.goal if selection else TARGETS[-1]
        self.error: BuildError | None = None
        self.caller: Caller | None = None
        self._held = ExitStack()
        self._db: sqlite3.Connection | None = None
        self._source_warnings: list[str] = []

    def aim_at(self, targets: Container[str]) -> None:
        """Make the last of the stages that doit was asked for the goal."""
        if not self.selection:
            self.goal = next((name for name in reversed(TARGETS) if name in targets), TARGETS[-1])

    def begin(self) -> None:
        self._held.enter_context(on_interrupt(self._drain))
        if self.mode.writes or self.mode.deep:
            mark = self._held.enter_context(locked(self.vault, self.progress.say, self.interrupted))
            if self._files and not (mark and mark == self._files.idle_mark):
                self._files = None  # another build may have bought replies since that scan
        self.prompts = Prompts(self.vault, engines_for(self.settings), self.settings.format, trial=self.mode.trial)
        for warning in self.prompts.warnings:
            self.warn(warning)

    def open_store(self, fault: Exception | None = None) -> Files:
        """Open the store and scan the files. After a `fault` of the store, start from an empty one."""
        if self._db:
            self._db.close()
        if fault and not cannot_write(fault):
            database.discard(self.vault)
        if fault and cannot_write(fault):
            self._db = database.scratch(in_memory=True)
        elif self.mode.afresh or not (self._keeps_store or self.vault.is_file(database.FILE)):
            self._db = database.scratch()
        else:
            self._db = database.connect(self.vault, wait=self.mode.writes)
        self._held.callback(self._db.close)
        if database.fact(self._db, "layout") not in ("", layout := f"{self.settings.format} {self.vault.wiki}"):
            database.clear(self._db)
        database.set_fact(self._db, "layout", layout)
        database.set_fact(self._db, "edition", str(self.settings.sources.edition))
        # Only now: while this build waited for the lock, another may have added to the cache and to the day's spend.
        self._files = Files(self.vault, Store(self._db), None if fault else self._files)
        self.names = StoredRecords(self.vault, self.pages.is_users, self._files.store)
        self.pages.recorded = self.names.paths
        if not self.caller:
            self._prepare_calls(self._files)
        return self._files

    def _prepare_calls(self, files: Files) -> None:
        self.cache = ReplyCache(self.vault, self.warn, files=files.paths(REPLIES))
        backends, budget = Backends(self.settings, self.warn), Budget(self.vault, self.settings, self.warn)
        self.caller = Caller(backends, self.cache, budget, prompts=self.prompts)
        estimates = Estimates(self.caller, self.report, batch=self.batch)
        batches = Batches(self.vault, self.caller, self.settings.timeout, self.progress.say, sends=self.batch)
        self.answers = Answers(self.prompts, self.caller, self.report, estimates, batches, AgentQueue(self.vault))
        self.answers.selection, self.answers.folder = self.selection, self.vault.wiki
        # With nothing cached, a frozen build would empty the pages and a paid one would buy them again.
        costly = self.mode.writes and (self.mode != BUILD or build_backends(self.settings) != {"offline"})
        if costly and not any(files.paths(NAMES)) and not self.cache.paths and self._has_source_pages():
            raise BuildError(
                f"{self.vault.wiki}/ has pages, but {CACHE}/ is missing or empty, so every call would be paid for "
                "again. Sync tools often skip folders that start with a dot: copy it from the machine that built the "
                "wiki. To start afresh, run `doit clean` first."
            )

    def end(self) -> None:
        self.progress.end()
        report = self.report
        if self.caller:
            sizes = self.caller.sizes
            report.calls, report.prompt_chars, report.largest_prompt_chars = (
                len(sizes),
                sum(sizes),
                max(sizes, default=0),
            )
            budget = self.caller.budget
            report.cost_usd, report.unpriced = budget.spent, sorted(budget.prices.unknown)
            report.input_tokens = round(budget.used.input + budget.used.saved)
            report.output_tokens = round(budget.used.output)
        with self._held, self.guarded():
            if self.mode.writes and not self.halted and self.goal != "read":
                AgentQueue(self.vault).withdraw(
                    but=(self.answers.awaited or self.answers.missed) if self.caller else ()
                )
            if self.mode == BUILD and self.exit_code == 0:
                collect_batches(self.vault, self.settings, self.progress.say)
            if self._db and self._files and not self.halted:
                self._close_store(self._files)
        for line in report.problems():
            self.progress.say(line)
        if self.error:
            self.progress.say(f"error: {self.error}")
        elif self.interrupted.is_set():
            self.progress.say("Interrupted. The replies so far are cached, and the next build goes on from there.")

    def summary(self) -> str:
        verdict = None if self.report.waiting else self.verdict  # it would only list what waits
        return printable(self.report.summary() + (f"\n{verdict.as_text()}" if verdict else ""))

    def warn(self, message: str) -> None:
        self.report.warnings.append(message)
        self.progress.say(f"warning: {message}")

    def warn_of_source(self, message: str) -> None:
        self._source_warnings.append(message)
        self.warn(message)

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """End the build with a message, and no further call, on an error that leaves no way to go on."""
        try:
            yield
        except (BuildError, OSError) as error:
            self.fail(error if isinstance(error, BuildError) else BuildError(describe(error)))

    def fail(self, error: BuildError) -> None:
        self.error = self.error or error
        if self.caller:
            self.caller.stop(str(self.error))

    @property
    def verdict(self) -> Verdict | None:
        return self.results.verdict

    @property
    def wants_verdicts(self) -> bool:
        """Whether the run looks up the cached verdicts of deep lint."""
        return self.goal == "lint" or self.mode == CENSUS

    @property
    def halted(self) -> bool:
        return self.error is not None or self.interrupted.is_set()

    @property
    def exit_code(self) -> int:
        if self.halted:
            return self.error.exit_code if self.error else INTERRUPTED
        if self.report.waiting and not self.report.failed:
            return WAITING
        return int(bool(self.report.failed or (self.verdict and self.verdict.fails())))

    def _has_source_pages(self) -> bool:
        return any(path.startswith(f"{self.vault.wiki}/sources/") for path in self.pages.generated())

    @property
    def _keeps_store(self) -> bool:
        """Whether the store is committed. A dry run's transaction is rolled back."""
        return self.mode.writes or self.mode.on_miss == "pass"

    def _close_store(self, files: Files) -> None:
        store, report, harmless = files.store, self.report, {"jobs", "max_cost"}
        with suppress(sqlite3.DatabaseError, database.Damaged):  # the next run finds the fault, and starts afresh
            self._then(files)
            # A source that cannot be read will fail alike until something changes.
            is_good = self.mode.writes and is_linked(store, self.vault) and not store.stale_queries()
            if is_good:
                earlier, now = last_good_build(self.vault), datetime.now().astimezone().isoformat(timespec="seconds")
                skipped = {path.encode(errors="replace").decode(): why for path, why in report.skipped.items()}
                finished = (earlier.finished if earlier else "") if report.failed else now
                record_good_build(self.vault, GoodBuild(finished, skipped))
            if load_settings(self.vault).model_dump(exclude=harmless) != self.settings.model_dump(exclude=harmless):
                store.mark(CHANGED, [SETTINGS], "the last build had other settings")
            elif is_good and not any_unsettled(self.vault):  # or no later build would come to collect it
                warnings = [*self.prompts.warnings, *self._source_warnings]
                record_untouched(store, report, warnings)
            if self._keeps_store:
                files.finish()
                store.commit()

    def _drain(self) -> None:
        self.interrupted.set()
        if self.caller:
            self.caller.stop("interrupted")
