"""The one interface to whatever answers requests."""

from dataclasses import dataclass
from typing import Literal, Protocol

from pipeline.model.prompts import Call
from pipeline.model.searching import WebPage


@dataclass(frozen=True)
class Usage:
    """Tokens, with cached input already weighted by what it is billed at."""

    input: float = 0
    output: float = 0
    searches: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(self.input + other.input, self.output + other.output, self.searches + other.searches)


@dataclass(frozen=True)
class Response:
    text: str
    """JSON in the shape that the request names. The caller validates it."""
    usage: Usage = Usage()
    pages: tuple[WebPage, ...] = ()


class CallFailed(Exception):
    """`scope` says what follows: `retry` it, give up this `request`, or make no more calls in this `build`."""

    def __init__(
        self,
        reason: str,
        scope: Literal["retry", "request", "build"],
        *,
        usage: Usage | None = None,
        wait: float = 0,
        reached: bool = True,
    ) -> None:
        super().__init__(reason)
        self.scope, self.usage, self.wait, self.reached = scope, usage or Usage(), wait, reached


class Backend(Protocol):
    def send(self, call: Call) -> Response:
        """Make one attempt, from any thread. Raises CallFailed."""
