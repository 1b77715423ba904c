"""Call prices, from the settings or else from the genai-prices package."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from math import ceil
from typing import Any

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
_STEP_TOKENS, _STEP_SECONDS = 1_000, 60
"""Listed rates change with a prompt's length and the time of day. A lookup is slow, so it holds for a step of each."""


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
        if rates := _rates(backend, address, model, ceil(read / _STEP_TOKENS) or 1, time.time() // _STEP_SECONDS):
            return float(rates[0] * read + rates[1] * written + rates[2])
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
def _rates(backend: str, address: str, model: str, steps: int, _period: float) -> tuple[Decimal, ...]:
    """The listed dollars for a token in, a token out and a request. Empty if the model is not listed."""
    import genai_prices

    places: list[tuple[str, dict[str, Any]]] = [(model, {"provider_api_url": address})] if address else []
    # A gateway passes a model on under its maker's name. An open model's price depends on who runs it.
    for maker in ("anthropic", "openai", "google") if backend == "openai" else ("anthropic",):
        name = model.removeprefix(f"{maker}/")
        if not model.startswith("gpt-oss") and (maker != "google" or name.startswith("gemini")):
            places.append((name, {"provider_id": maker}))
    read = steps * _STEP_TOKENS
    for name, place in places:
        with suppress(LookupError):
            cost = genai_prices.calc_price(genai_prices.Usage(input_tokens=read, output_tokens=1), name, **place)
            return cost.input_price / read, cost.output_price, cost.total_price - cost.input_price - cost.output_price
    return ()


def _at(price: Price, usage: Usage) -> float:
    return (usage.input * price.input + usage.output * price.output) / 1e6
