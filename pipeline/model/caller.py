"""Make a paid call safely, whatever the backend: budget, retries, checks, and then the cache."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from pipeline.core.secrets import redact
from pipeline.model.backend import Backend, CallFailed, Response, Usage
from pipeline.model.budget import Budget
from pipeline.model.cache import ReplyCache
from pipeline.model.prompts import MAX_REQUEST_CHARS, Call, template_path
from pipeline.model.replies import Reply

Keep = Callable[[Reply, Response], None]

RETRY_WAITS = (0.5, 2.0)
MAX_WAIT = 60.0
MAX_OUTAGES = 8
"""After this many requests in a row have used up their retries, the service is taken to be down."""


@dataclass
class Caller:
    backend: Backend
    cache: ReplyCache
    budget: Budget
    sizes: list[int] = field(default_factory=list)
    """The characters in each attempt that reached the backend."""
    stop_reason: str = ""
    _outages: int = 0
    _stopped: threading.Event = field(default_factory=threading.Event)

    def stop(self, reason: str) -> None:
        """Let the calls in flight finish, and start no more."""
        self.stop_reason = self.stop_reason or reason
        self._stopped.set()

    def call(self, call: Call) -> str:
        """Get a reply into the cache. Returns the reason if that fails."""
        return self.deliver(call, lambda reply, _: self.cache.put(call, reply))

    def deliver(self, call: Call, keep: Keep) -> str:
        """Hand a checked reply to `keep`. Returns the reason if that fails."""
        if call.chars > MAX_REQUEST_CHARS:
            return f"the request is over {MAX_REQUEST_CHARS:,} characters; shorten {template_path(call.request)}"
        waits = iter(RETRY_WAITS)
        while not self.stop_reason:
            try:
                self._attempt(call, keep)
            except CallFailed as failure:
                reason = redact(str(failure))
                if failure.scope == "retry" and (wait := next(waits, None)) is not None:
                    self._stopped.wait(min(max(wait, failure.wait), MAX_WAIT))
                    continue
                self._outages = self._outages + 1 if failure.scope == "retry" else 0
                if failure.scope == "build" or self._outages >= MAX_OUTAGES:
                    self.stop(reason)
                return reason
            self._outages = 0
            return ""
        return self.stop_reason

    def _attempt(self, call: Call, keep: Keep) -> None:
        self.budget.reserve(call)
        usage, reached = Usage(), True
        try:
            if self.stop_reason:  # it may have come while this call waited for room in the budget
                raise CallFailed(self.stop_reason, "build", reached=False)
            response = self._send(call)
            usage = response.usage
            keep(_checked(call, response.text, usage), response)
        except CallFailed as failure:
            usage, reached = failure.usage, failure.reached
            raise
        finally:
            if reached:
                self.sizes.append(call.chars)
            self.budget.settle(call, usage)

    def _send(self, call: Call) -> Response:
        try:
            return self.backend.send(call)
        except CallFailed:
            raise
        except Exception as error:  # whatever a gateway's answer does to an SDK, the other calls must go on
            raise CallFailed(f"the {call.engine.backend} backend failed ({error!r})", "request") from error


def _checked(call: Call, text: str, usage: Usage) -> Reply:
    shape = call.request.shape
    try:
        reply = shape.model_validate_json(text)
    except ValidationError as error:
        flaw = error.errors()[0]["msg"]
    else:
        if not (flaw := call.request.flaw(reply)):
            return shape.model_validate(_without_secrets(reply.model_dump()))
    raise CallFailed(f"the reply is invalid: {flaw}", "request", usage=usage)


def _without_secrets(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_secrets(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_secrets(item) for item in value]
    return redact(value) if isinstance(value, str) else value
