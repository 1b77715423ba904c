"""Keep spending under the caps for a build and for a day, with calls in flight."""

import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import date

from pipeline.model.backend import CACHE_WRITE, CallFailed, Usage
from pipeline.model.prices import Prices
from pipeline.model.prompts import Call
from pipeline.model.request_stages import stage_of
from pipeline.model.spend_log import LEDGER as LEDGER
from pipeline.model.spend_log import Row, SpendLog, rows_of
from pipeline.model.web_search import MAX_PAUSES, PAGE_TOKENS, searches_of
from pipeline.vault.layout import SETTINGS, Vault
from pipeline.vault.settings import Settings

BATCH_SHARE = 0.5
_PICTURE_TOKENS = 5_000
_CLAUDE_TURNS = 4
"""The most turns that `claude` takes when it continues a truncated reply by itself."""


def spend_by_day(vault: Vault) -> dict[str, float]:
    """What this machine has spent on the vault."""
    days: dict[str, float] = defaultdict(float)
    for row in rows_of(vault):
        days[row.day] += row.usd
    return dict(days)


def most_usage(call: Call) -> Usage:
    # No token is shorter than a byte.
    size = call.chars + len((call.system + call.user).encode()) - len(call.system + call.user)
    size += _PICTURE_TOKENS if call.request.picture else 0
    output = call.engine.parameters.get("max_tokens", 0)
    if searches := searches_of(call.request):
        # After each search and each fetch, the model reads the whole conversation again.
        readings = 2 * searches + 1
        return Usage(readings * (size * CACHE_WRITE + searches * PAGE_TOKENS), output, searches + MAX_PAUSES)
    turns = _CLAUDE_TURNS if call.engine.backend == "claude-cli" else 1
    return Usage(turns * (size + (turns - 1) * output / 2) * CACHE_WRITE, turns * output)


class Budget:
    """Lets a call start only if the caps hold even when it and every call in flight cost their maximum.

    Other processes' calls count toward the daily cap too; they are read from the ledger.
    """

    def __init__(self, vault: Vault, settings: Settings, warn: Callable[[str], None]) -> None:
        self._vault, self._caps, self._ledger = vault, settings.max_cost, SpendLog(vault)
        self._held: dict[str, list[Row]] = {}
        self._changed = threading.Condition()
        self.prices = Prices(settings, warn)
        self.spent = 0.0
        self.used = Usage()

    def cost(self, call: Call, usage: Usage) -> float:
        return self.prices.cost(call.engine.backend, call.engine.model, usage)

    def past(self) -> list[Row]:
        return rows_of(self._vault)

    def reserve(self, call: Call) -> None:
        """Wait until there is room for `call`. Raises CallFailed if there never will be."""
        if call.engine.backend == "offline":
            return
        row = self._row(call)
        with self._changed:
            while cap := self._hold([row])[1]:
                if not self._held:
                    raise CallFailed(cap, "build", reached=False)
                self._changed.wait()
            self._held.setdefault(call.key, []).append(row)

    def settle(self, call: Call, usage: Usage) -> None:
        if call.engine.backend == "offline":
            return
        with self._changed:
            row = self._held[call.key].pop()
            if not self._held[call.key]:
                del self._held[call.key]
            self._changed.notify_all()
            self.settle_rows([(row, usage)])

    def reserve_batch(self, calls: Sequence[Call]) -> list[Row]:
        """Reserve ledger rows for as many leading `calls` as fit. Raises CallFailed if none does.

        No other call of this build may start until the rows are settled.
        """
        rows = [self._row(call, BATCH_SHARE) for call in calls]
        with self._changed:
            taken, cap = self._hold(rows)
        if not taken:
            raise CallFailed(cap, "build", reached=False)
        return taken

    def settle_rows(self, used: Iterable[tuple[Row, Usage]]) -> None:
        """Record each row's actual usage. Settling a row twice does not change the ledger's total."""
        with self._changed:
            rows = []
            for row, usage in used:
                usd = row.share * self.prices.cost(row.backend, row.model, usage)
                self.spent, self.used = self.spent + usd, self.used + usage
                read, written = round(usage.input + usage.saved), round(usage.output)
                unpriced = row.model in self.prices.unknown and not usage.usd
                rows.append(replace(row, usd=usd, held=0, input=read, output=written, unpriced=unpriced))
            with self._ledger.locked():
                self._ledger.append(rows)

    def _row(self, call: Call, share: float = 1) -> Row:
        return Row(
            day=date.today().isoformat(),
            request=call.request.name,
            model=call.engine.model,
            usd=0,
            id=os.urandom(6).hex(),
            stage=stage_of(call.request),
            backend=call.engine.backend,
            held=share * self.cost(call, most_usage(call)),
            share=share,
            chars=call.chars,
        )

    def _hold(self, rows: list[Row]) -> tuple[list[Row], str]:
        """Reserve the rows that fit. Returns them, and a message naming the cap that the next row would exceed."""
        build = self._caps.build - self.spent - sum(row.held for held in self._held.values() for row in held)
        cap, taken = "", []
        with self._ledger.locked():
            day = self._caps.day - self._ledger.committed(date.today().isoformat())
            for row in rows:
                day, build = day - row.held, build - row.held
                if row.held and (cap := self._passed_cap(day, build)):
                    break
                taken.append(row)
            self._ledger.append(row for row in taken if row.held)
        return taken, cap

    def _passed_cap(self, day_left: float, build_left: float) -> str:
        if day_left < -1e-9:
            return (
                f"the next call could exceed the cap of ${self._caps.day:g} for a day; "
                f"go on tomorrow, or raise `day` under [max_cost] in {SETTINGS}"
            )
        if build_left < -1e-9:
            again = "run it again to go on, or " if self.spent else ""  # or the next run would stop here too
            return (
                f"the next call could exceed the cap of ${self._caps.build:g} for a build or other command; "
                f"{again}raise `build` under [max_cost] in {SETTINGS}, or build with --max-cost"
            )
        return ""
