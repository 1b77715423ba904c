"""Make a paid call through any backend, with budgeting, retries, validation and caching."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from pipeline.core.secrets import redact
from pipeline.model.backend import Backend, CallFailed, Response, Usage
from pipeline.model.budget import Budget
from pipeline.model.cache import ReplyCache, key_of
from pipeline.model.prompts import MAX_REQUEST_CHARS, Call, Prompts, template_path
from pipeline.model.rate_limit import RateLimiter
from pipeline.model.replies import Reply, parse_reply
from pipeline.model.request_stages import setting_of
from pipeline.model.split_request import halves, joined

Keep = Callable[[Reply, Response], None]

RETRY_WAITS = (0.5, 2.0)
MAX_WAIT = 60.0
MAX_ASKED_WAIT = 300.0
"""If a service asks for a longer wait than this, calls stop until the next build."""
MAX_OUTAGES = 8
"""After this many requests in a row have used up their retries, the service is taken to be down."""
MAX_PAUSES = 10
"""After this many rate-limit pauses with no reply between them, the service is taken to be down."""
MAX_USELESS, MAX_USELESS_IF_PROVEN = 8, 50
"""Calls stop after this many unusable replies in a row. A model with cached replies of the same kind gets the higher
limit: a build starts with the requests that failed last time, and a few hard ones must not block all the rest."""
MAX_HALVINGS = 3
_SHORT_CHARS = 1_500
"""A truncated reply to a prompt this short means that the model rambled, so it is retried once before splitting."""


@dataclass
class Caller:
    backend: Backend
    cache: ReplyCache
    budget: Budget
    sizes: list[int] = field(default_factory=list)
    """The size in characters of each attempt that reached the backend."""
    stop_reason: str = ""
    _outages: int = 0
    _stopped: threading.Event = field(default_factory=threading.Event)
    prompts: Prompts | None = None
    """Needed to split an oversized request."""
    _limiter: RateLimiter = field(default_factory=RateLimiter)
    _useless: int = 0

    def stop(self, reason: str) -> None:
        """Let the calls in flight finish, and start no more."""
        self.stop_reason = self.stop_reason or reason
        self._stopped.set()
        self._limiter.release()

    def pause(self, seconds: float) -> None:
        """Sleep, waking early if calls are stopped."""
        self._stopped.wait(seconds)

    def call(self, call: Call) -> str:
        """Get a reply into the cache. Returns the reason if that fails."""
        return self._get(call, MAX_HALVINGS)

    def call_smaller(self, call: Call, reason: str, halvings: int = MAX_HALVINGS) -> str:
        """Split a call that was too large, and cache the halves' merged replies as its reply. Returns any failure."""
        requests = halves(call.request) if self.prompts and halvings else []
        if not (self.prompts and requests):
            return reason
        replies = []
        for half in map(self.prompts.render, requests):
            reason = "" if self.cache.get(half.key) else self._get(half, halvings - 1)
            if not (found := self.cache.get(half.key)):
                return reason
            replies.append(half.request.shape.model_validate(found[1]["reply"]))
        self.cache.put(call, joined(requests, replies))
        return ""

    def deliver(self, call: Call, keep: Keep) -> str:
        """Hand a checked reply to `keep`. Returns the reason if that fails."""
        failure = self._with_retries(call, keep)
        return redact(str(failure)) if failure else ""

    def _get(self, call: Call, halvings: int) -> str:
        def keep(reply: Reply, _: Response) -> None:
            self.cache.put(call, reply)

        failure = self._with_retries(call, keep)
        if failure and failure.cause == "cut" and len(call.user) < _SHORT_CHARS and halvings == MAX_HALVINGS:
            failure = self._with_retries(call, keep)
        if failure and failure.cause in ("cut", "overflow"):
            return self.call_smaller(call, str(failure), halvings)
        return redact(str(failure)) if failure else ""

    def _with_retries(self, call: Call, keep: Keep) -> CallFailed | None:
        if reason := too_large(call):
            return CallFailed(reason, "request")
        # A busy service gets more retries than a failing one.
        waits = [*RETRY_WAITS, 2 * RETRY_WAITS[-1], 4 * RETRY_WAITS[-1], 0]
        for tried, wait in enumerate(waits):
            try:
                self._attempt(call, keep, wait)
            except CallFailed as error:
                failure = error
            else:
                self._outages = self._useless = 0
                return None
            if failure.scope == "retry" and failure.wait > MAX_ASKED_WAIT:
                failure = CallFailed(f"{failure}; try again in {failure.wait / 60:,.0f} minutes", "build")
            if failure.scope != "retry" or self._limiter.pauses >= MAX_PAUSES:
                break
            if failure.cause != "busy":
                if tried >= len(RETRY_WAITS):
                    break
                self.pause(min(max(wait, failure.wait), MAX_WAIT))
        if failure.cause == "useless" and self._ends_useless_run(call):
            fix = f"check {setting_of(call.request, 'model')}"
            failure = CallFailed(f"{failure}. Stopping after too many unusable replies in a row; {fix}", "build")
        self._outages = self._outages + 1 if failure.scope == "retry" else 0
        if failure.scope == "build" or self._outages >= MAX_OUTAGES or self._limiter.pauses >= MAX_PAUSES:
            self.stop(redact(str(failure)))
            return CallFailed(self.stop_reason, "build")  # every call in flight reports the same reason
        return failure

    def _ends_useless_run(self, call: Call) -> bool:
        self._useless += 1
        if not MAX_USELESS <= self._useless < MAX_USELESS_IF_PROVEN:
            return self._useless >= MAX_USELESS_IF_PROVEN
        alike = (path for path in (*self.cache.written, *self.cache.paths) if f"/{call.request.name}/" in path)
        return not any(hit[1]["model"] == call.engine.model for hit in map(self.cache.get, map(key_of, alike)) if hit)

    def _attempt(self, call: Call, keep: Keep, wait: float) -> None:
        if self.stop_reason:
            raise CallFailed(self.stop_reason, "build", reached=False)
        self.budget.reserve(call)
        usage, reached = Usage(), True
        try:
            response = self._send_in_turn(call, wait)
            usage = response.usage
            keep(checked(call, response), response)
        except CallFailed as failure:
            usage, reached = failure.usage, failure.reached
            raise
        finally:
            if reached:
                self.sizes.append(call.chars)
            self.budget.settle(call, usage)

    def _send_in_turn(self, call: Call, wait: float) -> Response:
        with self._limiter.turn() as started:
            if self.stop_reason:  # calls may have stopped while this one waited for the rate limiter or the budget
                raise CallFailed(self.stop_reason, "build", reached=False)
            try:
                response = self.backend.send(call)
            except CallFailed as failure:
                if failure.cause == "busy":
                    self._limiter.slow_down(started, min(max(wait, failure.wait), MAX_WAIT))
                raise
            except Exception as error:  # a gateway's response can make an SDK raise anything; keep other calls going
                raise CallFailed(f"the {call.engine.backend} backend failed ({error!r})", "request") from error
            self._limiter.speed_up()
            return response


def too_large(call: Call) -> str:
    if call.chars > MAX_REQUEST_CHARS:
        return f"the request is over {MAX_REQUEST_CHARS:,} characters; shorten {template_path(call.request)}"
    return ""


def checked(call: Call, response: Response) -> Reply:
    """Parse, validate and redact a reply. Raises CallFailed if it must not be cached."""
    shape = call.request.shape
    try:
        reply = parse_reply(shape, response.text)
    except ValidationError as error:
        fault = error.errors()[0]
        flaw = fault["msg"] + (f" at {'.'.join(map(str, fault['loc']))}" if fault["loc"] else "")
    else:
        if not (flaw := call.request.flaw(reply)):
            redacted = _without_secrets(given := reply.model_dump())
            return reply if redacted == given else shape.model_validate(redacted)
    raise CallFailed(f"the reply is invalid: {flaw}", "request", usage=response.usage, cause="useless")


def _without_secrets(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_secrets(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_secrets(item) for item in value]
    return redact(value) if isinstance(value, str) else value
