"""Call prices, from the settings or else from the genai-prices package."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from math import ceil
from typing import Any, NamedTuple

from pipeline.model.backend import Usage
from pipeline.vault.layout import SETTINGS
from pipeline.vault.settings import Price, Settings

SEARCH_USD = 0.01
_UNKNOWN = Price(input=5, output=25)
_NEWER = {
    "claude-sonnet-5-6": Price(input=2, output=10),
    "claude-opus-5-6": Price(input=4, output=20),
}
"""Fallback prices for models that the installed genai-prices does not list."""
_ALIASES = {"haiku": "claude-haiku-5-5", "sonnet": "claude-sonnet-5-6", "opus": "claude-opus-5-6"}
"""The model aliases that `claude` accepts."""
_STEP_TOKENS, _LONG_TOKENS = 1_000, 100_000
"""A lookup is slow, so prompts within a step share one. A long prompt has its own: its tier may start within a step."""


class _Rates(NamedTuple):
    """Dollars for a token in, a token out and a request."""

    input: Decimal
    output: Decimal
    fee: Decimal


class Prices:
    def __init__(self, settings: Settings, warn: Callable[[str], None]) -> None:
        self._own, self._openai, self._warn = settings.prices, settings.openai, warn
        self._lock = threading.Lock()
        self.unknown: set[str] = set()
        """The models seen so far that have no known price."""

    def cost(self, backend: str, model: str, usage: Usage) -> float:
        if backend in ("offline", "agent"):
            return 0
        if model in self._own:
            tokens = _at(self._own[model], usage)
        elif usage.usd:
            return usage.usd
        else:
            with self._lock:
                listed = self._listed(backend, _ALIASES.get(model, model) if backend == "claude-cli" else model, usage)
                tokens = self._guess(backend, model, usage) if listed is None else listed
        return tokens + usage.searches * SEARCH_USD

    def _listed(self, backend: str, model: str, usage: Usage) -> float | None:
        address = self._openai.address if backend == "openai" and not self._openai.is_local else ""
        read, written = round(usage.input), round(usage.output)
        length = read if read > _LONG_TOKENS else _STEP_TOKENS * ceil(max(read, 1) / _STEP_TOKENS)
        if rates := _rates(backend, address, model, length, time.time() // 60):
            return float(rates.input * read + rates.output * written + rates.fee)
        return _at(_NEWER[model], usage) if model in _NEWER else None

    def _guess(self, backend: str, model: str, usage: Usage) -> float:
        """Cost of a model with no known price: 0 on a local server with no API key, else a default rate. Warns once."""
        unbilled = backend == "openai" and self._openai.is_local and not os.environ.get("OPENAI_API_KEY")
        if model not in self.unknown:
            self.unknown.add(model)
            counted = (
                "It runs on a local server with no key, so its tokens are recorded but not counted toward the caps."
                if unbilled
                else f"It is counted at ${_UNKNOWN.input:g} and ${_UNKNOWN.output:g} per million tokens in and out."
            )
            fix = f'Set `input` and `output` under [prices."{model}"] in {SETTINGS}, to 0 if it is free.'
            self._warn(f"The price of {model} is unknown. {counted} {fix}")
        return 0 if unbilled else _at(_UNKNOWN, usage)


@lru_cache(maxsize=1 << 10)
def _rates(backend: str, address: str, model: str, length: int, _minute: float) -> _Rates | None:
    """The listed rates for a prompt of `length` tokens. `_minute` expires the cache: some rates change by the hour."""
    import genai_prices

    places: list[tuple[str, dict[str, Any]]] = [(model, {"provider_api_url": address})] if address else []
    # A gateway passes a model on under its maker's name. An open model's price depends on who runs it.
    for maker in ("anthropic", "openai", "google") if backend == "openai" else ("anthropic",):
        name = model.removeprefix(f"{maker}/")
        if not model.startswith("gpt-oss") and (maker != "google" or name.startswith("gemini")):
            places.append((name, {"provider_id": maker}))
    for name, place in places:
        with suppress(LookupError):
            cost = genai_prices.calc_price(genai_prices.Usage(input_tokens=length, output_tokens=1), name, **place)
            fee = cost.total_price - cost.input_price - cost.output_price
            return _Rates(cost.input_price / length, cost.output_price, fee)
    return None


def _at(price: Price, usage: Usage) -> float:
    return (usage.input * price.input + usage.output * price.output) / 1e6
