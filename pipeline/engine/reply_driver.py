"""Drive a stage's job, answering its requests from the cache and from calls."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, Literal, TypeVar

from pipeline.core.phrasing import count
from pipeline.core.secrets import redact
from pipeline.engine.batches import Batches, Outcomes, is_due
from pipeline.engine.estimates import Estimates
from pipeline.engine.report import Report
from pipeline.engine.selection import Selection
from pipeline.engine.steps import Step, Wave, Waves
from pipeline.model.agent_queue import AGENT, AgentQueue
from pipeline.model.appended_text import Begun, begun
from pipeline.model.backend import CallFailed
from pipeline.model.cache import Entry, key_of
from pipeline.model.caller import Caller, too_large
from pipeline.model.format2_requests import TakeNotes
from pipeline.model.jobs import Answer, Job
from pipeline.model.prompts import Call, Prompts, template_path
from pipeline.model.request_stages import stage_of
from pipeline.model.rulebook import RULEBOOK
from pipeline.model.split_request import joined
from pipeline.vault.layout import WIKI

T = TypeVar("T")
OnMiss = Literal["call", "fail", "guess", "pass"]
"""What a cache miss does: a build calls, a frozen build fails, a dry run guesses, and lint or `why` passes over it."""
_Hits = dict[str, tuple[str, Entry] | None]
"""What the cache has for each request's key: the file, and its content."""


class Answers:
    def __init__(
        self,
        prompts: Prompts,
        caller: Caller,
        report: Report,
        estimates: Estimates | None = None,
        batches: Batches | None = None,
        queue: AgentQueue | None = None,
    ) -> None:
        self._prompts, self._caller, self._cache, self._report = prompts, caller, caller.cache, report
        self._queue = queue
        self.selection: Selection | None = None
        """If set, a request that it does not need is left unanswered."""
        self.folder = WIKI
        """The pages' folder. A request about the whole wiki is reported under it."""
        self.missed: set[str] = set()
        """The keys of the requests that were not in the cache when they were first needed."""
        self.awaited: set[str] = set()
        """The keys of the missed requests that were left for the user's agent."""
        self._estimates, self._batches = estimates or Estimates(caller, report), batches
        self.used: set[str] = set()
        """The cache entries that the wiki rests on."""
        self.owed: dict[str, str] = {}
        """The files that wait for a reply, and why it is not in the cache."""

    def run(self, stage: str, job: Job[T], on_miss: OnMiss, meanwhile: Sequence[Step] = ()) -> Waves[T]:
        """Each time the job needs replies that the cache lacks, their calls are one wave.

        `meanwhile` is work that joins the first such wave, if there is one, to be done while the calls are awaited.
        """
        answers: Any = None
        pending = list(meanwhile)
        while True:
            try:
                requests = job.send(answers)
            except StopIteration as stop:
                result: T = stop.value
                return result
            calls = [self._prompts.render(request) for request in requests]
            found = {call.key: self._cache.get(call.key) for call in calls}
            lacking = (call for call in calls if isinstance(call.request, TakeNotes) and not found[call.key])
            parts = {call.key: part for call in lacking if (part := begun(call, self._prompts, self._cache))}
            found |= {part.rest.key: self._cache.get(part.rest.key) for part in parts.values()}
            asked = [parts[call.key].rest if call.key in parts else call for call in calls]
            answers = yield from self._answer_all(stage, asked, found, on_miss, pending)
            for number, call in enumerate(calls):
                if call.key in parts:
                    answers[number] = self._completed(call, parts[call.key], answers[number], on_miss)

    def _answer_all(
        self, stage: str, calls: Sequence[Call], found: _Hits, on_miss: OnMiss, meanwhile: list[Step]
    ) -> Waves[list[Answer[Any] | None]]:
        # What follows from a guess at a model's reply can be counted, but not named.
        nameable = not self._report.estimates
        unneeded = {call.key for call in calls if self.selection and not self.selection.needs(call.request)}
        missing = {call.key: call for call in calls if not found[call.key] and call.key not in unneeded}
        reasons = dict.fromkeys(missing, "a reply is not in the cache; build without --frozen, and commit it")
        self.missed.update(missing)
        left = self._leave_for_agent(missing) if on_miss == "call" else set()
        missing = {key: call for key, call in missing.items() if key not in left}
        if on_miss == "call" and missing and not self._caller.stop_reason:
            yield from self._obtain(stage, missing, reasons, meanwhile)
            meanwhile.clear()
            found |= {key: self._cache.get(key) for key in missing}
        elif on_miss == "call":
            reasons = dict.fromkeys(missing, self._caller.stop_reason)
        answers: list[Answer[Any] | None] = []
        for call in calls:
            if hit := found[call.key]:
                self._use(hit[0])
                answers.append(_answer(call, hit[1], hit[0]))
            elif on_miss == "guess" and call.key not in unneeded:
                answers.append(self._estimates.guess(call))
                if nameable:
                    self._report.stale.setdefault(self._about(call), self._why_stale(call))
            else:
                if on_miss != "pass" and call.key not in left and call.key not in unneeded:
                    self._report.failed.setdefault(self._about(call), reasons[call.key])
                self.owed.setdefault(self._about(call), self._why_stale(call))
                answers.append(self._stand_in(call))
        return answers

    def _completed(self, call: Call, part: Begun, rest: Answer[Any] | None, on_miss: OnMiss) -> Answer[Any]:
        """Join the notes on appended text to the earlier ones, and cache the result as the whole section's reply."""
        reply = joined([call.request, part.rest.request], [part.notes.reply, rest.reply]) if rest else part.notes.reply
        if rest and rest.entry and on_miss == "call":
            self._cache.put(call, reply)
            self.missed.add(call.key)
            if hit := self._cache.get(call.key):
                self._use(hit[0])
                return _answer(call, hit[1], hit[0])
        self.used.add(part.entry)
        return Answer(reply, part.notes.maker)

    def _leave_for_agent(self, calls: dict[str, Call]) -> set[str]:
        """Queue the agent's calls, and return their keys. Once a wave waits, later waves are put off too."""
        if self._report.waiting:
            return set(calls)
        left = {key: call for key, call in calls.items() if call.engine == AGENT and not too_large(call)}
        if self._queue:
            for call in left.values():
                self._queue.leave(call, lasting=True)
        self._report.waiting, self.awaited = len(left), set(left)
        return set(left)

    def _about(self, call: Call) -> str:
        return self.folder if call.request.about == WIKI else call.request.about

    def _use(self, entry: str) -> None:
        if entry not in self.used:
            self._report.cached += key_of(entry) not in self.missed
            self.used.add(entry)

    def _obtain(
        self, stage: str, calls: dict[str, Call], reasons: dict[str, str], meanwhile: Sequence[Step]
    ) -> Waves[None]:
        """Get replies into the cache, and put in `reasons` why any did not come."""
        caller, batches, failures = self._caller, self._batches, Outcomes()
        if batches and (batched := batches.takes(calls)):
            step = Step("batch", partial(batches.answer, batched, failures))
            yield Wave(f"{_label(stage, batched.values())}, in a batch", [step])
            reasons |= {key: redact(str(failures.get(key) or caller.stop_reason)) for key in batched}
            # The halves of a request that was too large are few, and not worth another day's wait.
            direct = (
                key
                for key in calls
                if key not in batched
                or _was_too_large(failures.get(key))
                or (is_due(key, failures) and not batches.sends)
            )
            calls = {key: calls[key] for key in direct}

        def make(call: Call) -> None:
            is_cut = _was_too_large(failures.get(call.key))
            reasons[call.key] = caller.call_smaller(call, reasons[call.key]) if is_cut else caller.call(call)

        steps = [
            Step(f"{call.request.name}-{call.key}", partial(make, call), self._prompts.files_of(call.request))
            for call in calls.values()
        ]
        yield Wave(_label(stage, calls.values()), [*meanwhile, *steps] if steps else [])

    def _stand_in(self, call: Call) -> Answer[Any] | None:
        """A reply under an earlier prompt or model, so that a wrong model name or an outage does not empty the wiki."""
        for path, entry in self._cache.same_subject(call):
            self.used.add(path)
            return _answer(call, entry, "")
        return None

    def _why_stale(self, call: Call) -> str:
        earlier = [entry["model"] for _, entry in self._cache.same_subject(call)]
        if call.engine.model in earlier:
            return f"{template_path(call.request)}, its part of {RULEBOOK} or a setting of the model changed"
        if earlier:
            return f"the model changed from {earlier[0]} to {call.engine.model}"
        return (
            "it has text that is not compiled yet"
            if stage_of(call.request) in ("read", "summarize")
            else "its claims changed"
        )


def _label(stage: str, calls: Iterable[Call]) -> str:
    kinds = Counter(call.request.name for call in calls)
    return f"{stage}: " + ", ".join(count(n, f"{kind} call") for kind, n in kinds.items())


def _was_too_large(failure: CallFailed | None) -> bool:
    return failure is not None and failure.cause in ("cut", "overflow")


def _answer(call: Call, entry: Entry, path: str) -> Answer[Any]:
    return Answer(call.request.shape.model_validate(entry["reply"]), entry["model"], path)
