"""doit's tasks: the stages' waves in a run, and one for each source and page under `list` and `info`."""

import re
import traceback
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any
from urllib.parse import quote

from doit.dependency import Dependency, UptodateCalculator
from doit.reporter import ZeroReporter
from doit.task import DelayedLoader, Task

from pipeline.engine.selection import cited_source_pages
from pipeline.engine.session import Session
from pipeline.engine.steps import PLAIN_OUTPUT, Step, Wave, Waves
from pipeline.pages.ownership import decode
from pipeline.pages.page_files import PageFiles
from pipeline.vault.choices import TARGETS, Target
from pipeline.vault.file_types import ORIGIN_SUFFIX
from pipeline.vault.layout import ANSWER_SUFFIX, Vault
from pipeline.vault.source_files import find_sources

_LARGE_WAVE = 200


def target(
    session: Session, name: Target, stage: Callable[[Target], Waves[None]], after: Target | None = None, **more: Any
) -> Iterator[Task]:
    """The task that users name, and under it a hidden chain with a link for each wave.

    A wave cannot be known before the one ahead of it has run, and `doit list` must start no work.
    """
    waves = stage(name)

    def link(number: int, needs: list[str]) -> Task:
        def create() -> Iterator[Task]:
            tasks = next_wave(f"{name}:{number}")
            following = [link(number + 1, [task.name for task in tasks])] if tasks else []
            yield from (
                *tasks,
                *following,
                Task(f"_{name}-{number}", None, task_dep=[t.name for t in following]),
            )

        return Task(f"_{name}-{number}", None, loader=DelayedLoader(create), task_dep=needs)

    def next_wave(prefix: str) -> list[Task]:
        with session.guarded():
            while not session.halted and (wave := next(waves, None)):
                if wave.steps and not session.halted:
                    session.progress.begin(wave.label, len(wave.steps))
                    return _tasks_of(session, prefix, wave)
            waves.close()
        return []

    def verdict() -> bool:
        # Only the last task fails, because in doit a failure blocks all that depends on it.
        return name != session.goal or session.exit_code == 0

    first = link(0, [after] if after else [])
    yield first
    yield Task(name, [verdict], task_dep=[first.name], **PLAIN_OUTPUT, **more)


def _tasks_of(session: Session, prefix: str, wave: Wave) -> list[Task]:
    """A task for each step. doit keeps every task to the end, so in a large wave a few tasks share the steps."""

    def take(pending: deque[Step]) -> None:
        while True:
            try:
                step = pending.popleft()  # each is let go when done: it holds a prompt or a page
            except IndexError:
                return
            try:
                with session.guarded():
                    if not session.halted:
                        step.action()
            except Exception:  # our own fault, which must not cost the other steps
                session.report.failed[step.name] = traceback.format_exc().strip()
            session.progress.advance()

    def task(name: str, pending: deque[Step], *files: Sequence[str]) -> Task:
        inputs, outputs = ([str(session.vault.root / path) for path in paths] for paths in files or ((), ()))
        # Stages yield only stale steps, judged by content hash, so doit has nothing left to decide.
        action = partial(take, pending)
        return Task(f"{prefix}:{name}", [action], file_dep=inputs, targets=outputs, uptodate=[False], **PLAIN_OUTPUT)

    if len(wave.steps) <= _LARGE_WAVE:
        return [task(quote(step.name), deque([step]), step.inputs, step.outputs) for step in wave.steps]
    shared = deque(wave.steps)
    # Threads would only take turns at quick steps.
    return [task(str(number), shared) for number in range(1 if wave.is_quick else session.settings.jobs)]


def reporter(session: Session, finished: Callable[[], None]) -> type:
    class Reporter(ZeroReporter):  # type: ignore[misc]
        def initialize(self, tasks: object, selected: list[str]) -> None:
            session.aim_at(selected)

        def add_failure(self, task: Task, failure: Any) -> None:
            if task.name not in TARGETS and not task.name.startswith("_"):
                session.report.failed[task.name] = failure.get_msg().strip()

        def complete_run(self) -> None:
            session.end()
            finished()

    return Reporter


class _Freshness(UptodateCalculator):  # type: ignore[misc]
    """Asks a dry run whether a task is up to date, and gives doit that run's reason."""

    def __init__(self, paths: list[str], stale: Callable[[], Mapping[str, str]]) -> None:
        super().__init__()
        self._paths, self._stale = paths, stale

    def setup(self, dep_manager: Dependency, tasks_dict: object) -> None:
        self._database = dep_manager

    def __call__(self, task: Task) -> bool:
        self._database.save_success(task)  # it is empty, and so would call every file changed
        return not repr(self)

    def __repr__(self) -> str:
        return "; ".join(f"{path}: {self._stale()[path]}" for path in self._paths if path in self._stale())


def item_tasks(vault: Vault, find_stale: Callable[[], Mapping[str, str]]) -> Iterator[Task]:
    """`find_stale` gives the reason for each stale path. It is called only if doit asks for a task's status."""
    stale = cache(find_stale)
    sources = PageFiles(vault).sources()
    page_of = {source: page for page, source in sources.items()}
    present = {path for path in find_sources(vault).paths if not path.endswith((ANSWER_SUFFIX, ORIGIN_SUFFIX))}

    def task(stage: str, path: str, inputs: list[str], outputs: list[str]) -> Task:
        return Task(
            f"{stage}:{re.sub('[=*%]', lambda found: quote(found[0]), path)}",  # doit would parse these
            None,
            file_dep=[source for source in inputs if source in present],
            targets=outputs,
            uptodate=[_Freshness([*inputs, *outputs], stale)],
            subtask_of=stage,
        )

    for source in sorted(present):
        yield task("summarize", source, [source], [page_of[source]] if source in page_of else [])
    for path in PageFiles(vault).generated(besides=sources):
        cited = sorted(
            sources[page] for page in cited_source_pages([decode(vault.read_bytes(path))], vault.wiki) & sources.keys()
        )
        yield task("index" if re.match(r"[^/]+/(?:index|overview)[./-]", path) else "link", path, cited, [path])
