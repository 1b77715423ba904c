"""Run the stale nodes of queries, and give them what comes from outside the store."""

from collections.abc import Sequence
from typing import Any

from pipeline.backends import build_backends
from pipeline.core.errors import UsageError
from pipeline.core.split import in_lots
from pipeline.engine.reply_driver import OnMiss
from pipeline.engine.session import Session
from pipeline.engine.steps import Step, Waves
from pipeline.link import tables
from pipeline.lint.deep_checks import judge_pages
from pipeline.model.cache import key_of
from pipeline.model.jobs import Job, together
from pipeline.model.prompts import Prompts
from pipeline.pages.questions import open_questions
from pipeline.store.nodes import SAVED_AT_ONCE, Recorder, Store
from pipeline.store.queries import ONCE, Query, Table
from pipeline.store.results import USED
from pipeline.vault.layout import QUESTIONS, SETTINGS

REPLY = Table[None]("reply")
"""A table without rows. A node depends on a request's key in it, and runs again when that request's reply changes."""
_AT_ONCE = 500
"""The most nodes whose work is held in memory while their calls are made."""
_NODES_A_JOB = 8
"""With many jobs it is more, since they stand idle at the end of each lot."""


class _Node(Recorder):
    prompts: Prompts

    def room_in(self, request: Any) -> int:
        self.one(tables.PROMPT, request.name)
        return self.prompts.room_in(request)


class Runner:
    def __init__(self, session: Session, store: Store) -> None:
        self._session, self._store = session, store
        # A wave of a batch or of the user's agent may take a day, and a dry run names only what its first one lacks.
        is_slow = session.batch or session.mode.on_miss == "guess" or "agent" in build_backends(session.settings)
        self._at_once = None if is_slow else max(_AT_ONCE, _NODES_A_JOB * session.settings.jobs)

    def provide_inputs(self) -> None:
        session, store, settings = self._session, self._store, self._session.settings
        values: dict[Table[Any], object] = {
            tables.STYLE: session.style,
            tables.TOPIC_SETTINGS: settings.topics.model_dump_json(),
            tables.OWNERS_WORD: settings.model_dump_json(include={"trust", "corrections"}),
            tables.PART_CHARS: settings.sizes.part,
            tables.FOLDER: session.vault.wiki,
        }
        for table, value in values.items():
            store.provide(table, lambda _, value=value: value, f"{SETTINGS} changed")  # type: ignore[misc]
        try:
            questions = [text for _, text in open_questions(session.vault)]
        except UsageError as error:
            session.warn_of_source(str(error))
            questions = []
        makes_overview = session.mode.writes or session.mode.on_miss == "guess"
        store.provide(tables.QUESTIONS, lambda _: questions, f"{QUESTIONS} changed")
        store.provide(tables.PROMPT, session.prompts.digest_by_name, "the prompt or the model of `{}` changed")
        store.provide(tables.IS_USERS, session.pages.is_users, "{} changed")
        store.provide(tables.HAS_OVERVIEW, lambda path: makes_overview or session.vault.holds(path), "{} changed")
        store.provide(tables.LAST_PATH, session.names.path_of, "the name records changed")
        with store.step(ONCE.name) as node:
            node.add(ONCE, "", True)

    def run(self, stage: str, queries: Sequence[Query], on_miss: OnMiss, meanwhile: Sequence[Step] = ()) -> Waves[None]:
        store = self._store
        store.flush()
        due: list[tuple[Query, str, str]] = []
        for query in queries:
            stale = store.stale(query.name)
            lots = in_lots([*stale], SAVED_AT_ONCE)
            present = {key for keys in lots for table in query.over for key in store.present(table, keys)}
            store.save(store.node(query.name, key, why) for key, why in stale.items() if key not in present)
            due += ((query, key, why) for key, why in stale.items() if key in present)
        for some in in_lots(due, self._at_once):
            store.expect([key for _, key, _ in some])
            done: list[Recorder] = []
            jobs = together(self._job(*each, done) for each in some)
            yield from self._session.answers.run(stage, jobs, on_miss, meanwhile)
            store.save(done)
            meanwhile = ()

    def _job(self, query: Query, key: str, why: str, done: list[Recorder]) -> Job[None]:
        """Run a node. It then waits in `done` to be saved with others."""
        node = _Node(self._store, query.name, key, why)
        node.prompts = self._session.prompts
        self._store.ran[query.name] += 1
        job, answers = query.run(node), None
        while job:
            try:
                requests = job.send(answers)
            except StopIteration:
                break
            answers = yield requests
            for request, answer in zip(requests, answers, strict=True):
                node.one(tables.PROMPT, request.name)
                if answer and answer.entry:
                    node.depend(REPLY, key_of(answer.entry))
                    node.add(USED, answer.entry, True)
                else:
                    node.is_provisional = True
        if query is judge_pages:  # a verdict that is not cached stays missing until one is added
            node.depend(REPLY, "deep")
            node.is_provisional = False
            node.added = {place: rows for place, rows in node.added.items() if place[0] != USED.name}
        done.append(node)
        if len(done) == SAVED_AT_ONCE:
            self._store.save(done)
            done.clear()
