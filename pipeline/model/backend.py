"""The backend interface, with its response, usage and error types."""

import re
from dataclasses import dataclass
from operator import add
from typing import Literal, Protocol

from pipeline.model.prompts import Call
from pipeline.model.web_search import WebPage

CHARS_PER_TOKEN = 3.5
"""The default estimate; see `chars_per_token`."""
_DENSE_TOKENIZER = re.compile(r"claude-[a-z]+-(?:[5-9]|4[-.][7-9])(?!\d)|^(?:haiku|sonnet|opus)$")
"""Claude 4.7 and later, under any gateway's prefix, and the model aliases that `claude` accepts."""
CACHE_WRITE, CACHE_READ = 1.25, 0.1
"""Price multipliers for tokens written to and read from Anthropic's prompt cache."""


@dataclass(frozen=True)
class Usage:
    """Token counts, with cached input already weighted by its price multiplier."""

    input: float = 0
    output: float = 0
    searches: int = 0
    saved: float = 0
    """Actual input tokens minus weighted input tokens."""
    usd: float = 0
    """The cost, if the backend reports it."""

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*map(add, vars(self).values(), vars(other).values()))


def chars_per_token(model: str) -> float:
    """Used for estimates, and when a server does not report usage."""
    return 2.5 if _DENSE_TOKENIZER.search(model) else CHARS_PER_TOKEN


def cached_usage(fresh: int, written: int, read: int, output: int, searches: int) -> Usage:
    billed = CACHE_WRITE * written + CACHE_READ * read
    return Usage(fresh + billed, output, searches, saved=written + read - billed)


@dataclass(frozen=True)
class Response:
    text: str
    """JSON in the shape that the request names. The caller validates it."""
    usage: Usage = Usage()
    pages: tuple[WebPage, ...] = ()


class CallFailed(Exception):
    """A failed call. `scope` says what to do: `retry`, give up this `request`, or stop all calls in this `build`."""

    def __init__(
        self,
        reason: str,
        scope: Literal["retry", "request", "build"],
        *,
        usage: Usage | None = None,
        wait: float = 0,
        reached: bool = True,
        cause: Literal["", "busy", "cut", "overflow", "useless"] = "",
    ) -> None:
        """`cause` selects the recovery: `busy` slows every worker; `cut` and `overflow` split the request.

        `useless` means a paid but unusable reply. Too many of those in a row stop all calls.
        """
        super().__init__(reason)
        self.scope, self.usage, self.wait, self.reached, self.cause = scope, usage or Usage(), wait, reached, cause


class Backend(Protocol):
    def send(self, call: Call) -> Response:
        """Make one attempt, from any thread. Raises CallFailed."""
