"""What a build did, as data and in words."""

from itertools import groupby
from typing import Any

from pipeline.core.errors import HOW_TO_ANSWER
from pipeline.core.light_dataclasses import record
from pipeline.core.phrasing import count

_NAMED_PER_REASON = 5


@record()
class Report:
    calls: int = 0
    cached: int = 0
    prompt_chars: int = 0
    largest_prompt_chars: int = 0
    cost_usd: float = 0.0
    sources: int = 0
    pages: int = 0
    claims: int = 0
    dropped_claims: int = 0
    written: list[str] = []
    removed: list[str] = []
    rescued: list[str] = []
    failed: dict[str, str] = {}
    skipped: dict[str, str] = {}
    warnings: list[str] = []
    stale: dict[str, str] = {}
    """A dry run's findings: each file that needs work, and why."""
    planned_calls: int = 0
    planned_cost_usd: float = 0.0
    planned_prompt_chars: int = 0
    planned_input_tokens: int = 0
    planned_output_tokens: int = 0
    estimates: list[str] = []
    """The planned figures that rest on guesses at a model's replies."""
    input_tokens: int = 0
    output_tokens: int = 0
    unpriced: list[str] = []
    """The models whose price is unknown."""
    waiting: int = 0
    """Requests left for the user's agent."""
    added: str = ""
    """Counts of what the build added to an existing wiki."""

    def as_json(self) -> dict[str, Any]:
        def plain(value: object) -> object:
            if isinstance(value, dict):
                return [{"path": path, "reason": reason} for path, reason in sorted(value.items())]
            return sorted(value) if isinstance(value, list) else round(value, 6) if isinstance(value, float) else value

        return {name: plain(value) for name, value in vars(self).items()}

    def spending(self) -> str:
        return f"{count(self.calls, 'call')}, {self._dollars(self.cost_usd)}."

    def summary(self) -> str:
        return (
            f"{count(self.pages, 'page')} from {count(self.sources, 'source')}: "
            f"{len(self.written):,} written, {len(self.removed):,} removed. "
            f"{count(self.calls, 'call')}, {count(self.cached, 'cache hit')}, "
            f"{count(self.dropped_claims, 'claim')} dropped, {self._dollars(self.cost_usd)}."
            + (f" {len(self.failed):,} failed." if self.failed else "")
            + (f"\n{self.added}; `wikimake changes` shows them." if self.added else "")
            + (f"\n{self.awaited()}" if self.waiting else "")
        )

    def awaited(self) -> str:
        return f"Waiting for your agent: {count(self.waiting, 'request')}. {HOW_TO_ANSWER}" if self.waiting else ""

    def plan(self) -> str:
        if not self.stale:
            return "Everything is up to date."
        return "\n".join([*by_reason("stale", self.stale, most=20), self.price()])

    def price(self) -> str:
        calls = count(self.planned_calls, "call")
        if not self.estimates:
            return f"A build would make {calls}, at no cost."
        tokens = f"{self.planned_input_tokens:,} tokens in and {self.planned_output_tokens:,} out"
        if not (self.planned_cost_usd or self.unpriced):  # the user's own agent, or a model that is free
            return f"A build would make about {calls}, with {tokens} (estimates). wikimake pays nothing for them."
        cost = self._dollars(self.planned_cost_usd)
        return f"A build would make about {calls}, with {tokens}, for about {cost} (estimates)."

    def problems(self) -> list[str]:
        return by_reason("skipped", self.skipped) + by_reason("failed", self.failed)

    def notices(self) -> list[str]:
        """What a build with nothing to do says again."""
        return [*(f"warning: {warning}" for warning in self.warnings), *self.problems()]

    def _dollars(self, amount: float) -> str:
        return dollars(amount) + (f", with no price known for {', '.join(self.unpriced)}" if self.unpriced else "")


def dollars(amount: float) -> str:
    return f"${amount:.2f}" if amount >= 0.1 or not amount else f"${amount:.4f}"


def by_reason(verb: str, reasons: dict[str, str], most: int = _NAMED_PER_REASON) -> list[str]:
    """A line for each reason, so that one bad key does not print a thousand."""
    lines = []
    for reason, group in groupby(sorted(reasons, key=lambda path: (reasons[path], path)), reasons.__getitem__):
        paths = [path.replace("\n", "?") for path in group]
        more = f" and {len(paths) - most:,} more" if len(paths) > most else ""
        lines.append(f"{verb}: {', '.join(paths[:most])}{more}: {reason}")
    return lines
