"""Keep spending under the caps for a build and for a day, with calls in flight."""

import json
import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from datetime import date

from pipeline.model.backend import CallFailed, Usage
from pipeline.model.prompts import Call
from pipeline.model.searching import MAX_PAUSES, PAGE_TOKENS, searches_of
from pipeline.vault.layout import LOCAL, SETTINGS, Vault
from pipeline.vault.settings import Price, Settings

LEDGER = f"{LOCAL}/spend.jsonl"
_PRICES = {
    "claude-haiku-5-5": Price(input=0.10, output=0.50),
    "claude-sonnet-5-6": Price(input=2, output=10),
    "claude-opus-5-6": Price(input=4, output=20),
}
_CACHE_WRITE = 1.25
_SEARCH_USD = 0.01


def spend_by_day(vault: Vault) -> dict[str, float]:
    """What this machine has spent on the vault."""
    days: dict[str, float] = defaultdict(float)
    with suppress(FileNotFoundError):
        for line in vault.read_bytes(LEDGER).splitlines():
            with suppress(ValueError, KeyError, TypeError):  # a killed build may leave half a line
                row = json.loads(line)
                days[row["day"]] += row["usd"]
    return dict(days)


def most_usage(call: Call) -> Usage:
    # No token is shorter than a byte.
    size = call.chars + len((call.system + call.user).encode()) - len(call.system + call.user)
    output = call.engine.parameters.get("max_tokens", 0)
    if not (searches := searches_of(call.request)):
        return Usage(size * _CACHE_WRITE, output)
    # After each search and each fetch, the model reads the whole conversation again.
    readings = 2 * searches + 1
    return Usage(readings * (size * _CACHE_WRITE + searches * PAGE_TOKENS), output, searches + MAX_PAUSES)


class Budget:
    """A call starts only if the caps would hold were it, and every call in flight, to cost the most it can."""

    def __init__(self, vault: Vault, settings: Settings, warn: Callable[[str], None]) -> None:
        self._vault, self._caps, self._warn = vault, settings.max_cost, warn
        self._prices = _PRICES | settings.prices
        self._days = defaultdict(float, spend_by_day(vault))
        self._held: dict[str, float] = {}
        self._changed = threading.Condition()
        self.spent = 0.0

    def cost(self, call: Call, usage: Usage) -> float:
        model = call.engine.model
        if call.engine.backend == "offline":
            return 0
        if model not in self._prices:
            self._prices[model] = max(self._prices.values(), key=lambda price: price.output)
            self._warn(
                f"The price of {model} is unknown, so it is counted as the dearest known model. "
                f'Set `input` and `output` under [prices."{model}"] in {SETTINGS}.'
            )
        price = self._prices[model]
        return (usage.input * price.input + usage.output * price.output) / 1e6 + usage.searches * _SEARCH_USD

    def reserve(self, call: Call) -> None:
        """Wait until there is room for `call`. Raises CallFailed if there never will be."""
        most = self.cost(call, most_usage(call))
        with self._changed:
            while most and (cap := self._passed_cap(most + sum(self._held.values()))):
                if not self._held:
                    raise CallFailed(cap, "build", reached=False)
                self._changed.wait()
            self._held[call.key] = most

    def settle(self, call: Call, usage: Usage) -> None:
        cost, today = self.cost(call, usage), date.today().isoformat()
        with self._changed:
            del self._held[call.key]
            self.spent += cost
            self._days[today] += cost
            self._changed.notify_all()
            if cost:
                row = {"day": today, "request": call.request.name, "model": call.engine.model, "usd": cost}
                with (self._vault.root / LEDGER).open("a", encoding="utf-8") as ledger:
                    ledger.write("\n" + json.dumps(row))

    def _passed_cap(self, more: float) -> str:
        if self._days[date.today().isoformat()] + more > self._caps.day:
            return (
                f"the next call could pass the cap of ${self._caps.day:g} for a day; "
                f"build again tomorrow, or raise `day` under [max_cost] in {SETTINGS}"
            )
        if self.spent + more > self._caps.build:
            return (
                f"the next call could pass the cap of ${self._caps.build:g} for a build; "
                "build again to go on, or raise it with --max-cost"
            )
        return ""
