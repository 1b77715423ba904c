"""One run on one vault: its settings and stores, and how it begins and ends."""

import os
import signal
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime

from pipeline.backends import Backends, engines_for
from pipeline.build.answers import Answers, OnMiss
from pipeline.build.fingerprint import GoodBuild, fingerprint, last_good_build, record_good_build
from pipeline.build.lock import locked
from pipeline.build.progress import Progress
from pipeline.build.report import Report
from pipeline.core.errors import BuildError, describe
from pipeline.model.budget import Budget
from pipeline.model.cache import ReplyCache
from pipeline.model.caller import Caller
from pipeline.model.prompts import Prompts
from pipeline.model.requests import REQUESTS
from pipeline.pages.names import NameRecords
from pipeline.pages.pen import Style
from pipeline.pages.shelf import Shelf
from pipeline.vault.choices import TARGETS, Target
from pipeline.vault.layout import CACHE, WIKI, Vault
from pipeline.vault.settings import Settings

_COUNTS = ("cached", "sources", "pages", "claims", "dropped_claims")
INTERRUPTED = 130


@dataclass(frozen=True)
class Mode:
    on_miss: OnMiss
    writes: bool


BUILD, FROZEN = Mode("call", writes=True), Mode("fail", writes=True)
DRY_RUN, SURVEY = Mode("guess", writes=False), Mode("pass", writes=False)


class Session:
    def __init__(self, vault: Vault, settings: Settings, mode: Mode = BUILD) -> None:
        self.vault, self.settings, self.mode = vault, settings, mode
        self.goal: Target = TARGETS[-1]
        self.report = Report()
        self.progress = Progress(quiet=not mode.writes)
        self.style = Style(settings.links == "wiki", settings.labels)
        self.shelf = Shelf(vault)
        self.error: BuildError | None = None
        self.interrupted = threading.Event()
        self.caller: Caller | None = None
        self.settled = False
        """Whether the vault turned out to need nothing."""
        self._held = ExitStack()
        self._inputs: list[str] = []
        self._source_warnings: list[str] = []

    def begin(self) -> None:
        self.prompts = Prompts(self.vault, engines_for(self.settings))
        for warning in self.prompts.warnings:
            self.warn(warning)
        self._held.enter_context(self._draining_on_interrupt())
        if self.mode.writes:
            self._held.enter_context(locked(self.vault, self.progress.say, self.interrupted))
        # Only now: while this build waited, another may have added to the cache and to the day's spend.
        self.cache = ReplyCache(self.vault, self.warn)
        self.names = NameRecords(self.vault, self.shelf.is_users)
        self.caller = Caller(Backends(), self.cache, Budget(self.vault, self.settings, self.warn))
        self.answers = Answers(self.prompts, self.caller, self.report)
        # With nothing cached, a frozen build would empty the pages and a paid one would buy them again.
        costly = self.mode == FROZEN or (self.mode == BUILD and self.settings.backend != "offline")
        if costly and not self.cache.paths and not self.names.files and any(self.shelf.generated()):
            raise BuildError(
                f"{WIKI}/ has pages, but {CACHE}/ is missing or empty, so every call would be paid for again. "
                "Sync tools often skip folders that start with a dot: copy it from the machine that built the wiki. "
                "To start afresh, run `doit clean` first."
            )

    def has_nothing_to_do(self, sources: Mapping[str, str]) -> bool:
        """`sources` has a hash for each. If so, the report is filled in from the last build."""
        self._inputs = [self.prompts.digest_of(*REQUESTS), self.settings.model_dump_json(), *sources.values()]
        last = last_good_build(self.vault)
        # A survey is run to learn which cache entries are in use, which only the stages can tell.
        if self.mode == SURVEY or not last or last.fingerprint != fingerprint(self.vault, self._inputs):
            return False
        vars(self.report).update(last.counts)
        self.report.skipped |= {path: reason for path, reason in last.skipped.items() if path in sources}
        for warning in last.warnings:
            self.warn_of_source(warning)
        self.settled = True
        return True

    def end(self) -> None:
        self.progress.end()
        report = self.report
        if self.caller:
            report.calls, report.prompt_chars = len(self.caller.sizes), sum(self.caller.sizes)
            report.largest_prompt_chars, report.cost_usd = (
                max(self.caller.sizes, default=0),
                self.caller.budget.spent,
            )
        with self._held, self.guarded():
            if self.mode.writes and self.goal == TARGETS[-1] and self.exit_code == 0:
                self._record_good_build()
        for line in report.problems():
            self.progress.say(line)
        if self.error:
            self.progress.say(f"error: {self.error}")
        elif self.interrupted.is_set():
            self.progress.say("Interrupted. The replies so far are cached, and the next build goes on from there.")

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
            self.error = self.error or (error if isinstance(error, BuildError) else BuildError(describe(error)))
            if self.caller:
                self.caller.stop(str(self.error))

    @property
    def halted(self) -> bool:
        return self.error is not None or self.interrupted.is_set()

    @property
    def exit_code(self) -> int:
        if self.halted:
            return self.error.exit_code if self.error else INTERRUPTED
        return int(bool(self.report.failed))

    def _record_good_build(self) -> None:
        if self._inputs and not self.settled:
            build = GoodBuild(
                finished=datetime.now().astimezone().isoformat(timespec="seconds"),
                fingerprint=fingerprint(self.vault, self._inputs),
                counts={name: getattr(self.report, name) for name in _COUNTS} | {"cached": len(self.answers.used)},
                skipped={path: reason for path, reason in self.report.skipped.items() if path.isprintable()},
                warnings=self._source_warnings,
            )
            record_good_build(self.vault, build)

    @contextmanager
    def _draining_on_interrupt(self) -> Iterator[None]:
        def drain(*_: object) -> None:
            if self.interrupted.is_set():
                os._exit(INTERRUPTED)  # safe, as every file is replaced in one step
            self.interrupted.set()
            if self.caller:
                self.caller.stop("interrupted")
            os.write(2, b"\nFinishing the calls in flight. Press Ctrl-C again to abandon them.\n")

        with ExitStack() as handlers:
            if threading.current_thread() is threading.main_thread():
                for number in (signal.SIGINT, signal.SIGTERM):
                    handlers.callback(signal.signal, number, signal.signal(number, drain))
            yield
