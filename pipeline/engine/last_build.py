"""Record the last good build, and detect that no file has changed since. It imports nothing slow."""

import json
from contextlib import suppress

from pipeline.core.light_dataclasses import record
from pipeline.engine.report import Report
from pipeline.search.index_file import is_as_built
from pipeline.store.database import fact, set_fact
from pipeline.store.files import Files, peek
from pipeline.store.nodes import Store
from pipeline.store.results import USED
from pipeline.vault.layout import HEALTH, LAST_GOOD, LOCAL, Vault

_SAID_AGAIN = ("sources", "pages", "claims", "dropped_claims", "failed", "skipped")


@record(frozen=True)
class GoodBuild:
    finished: str
    skipped: dict[str, str]


def last_good_build(vault: Vault) -> GoodBuild | None:
    try:
        stored = json.loads(vault.read_bytes(LAST_GOOD))
        return GoodBuild(str(stored["finished"]), dict(stored["skipped"]))
    except (OSError, ValueError, LookupError, TypeError):
        return None


def record_good_build(vault: Vault, build: GoodBuild) -> None:
    vault.write(LAST_GOOD, json.dumps(vars(build)))


def report_if_untouched(vault: Vault) -> tuple[Report | None, Files | None]:
    """The stored report if there is nothing to build, and the file scan, which a build can reuse."""
    return peek(vault, lambda files: (stored_report(vault, files.store), files)) or (None, None)


def stored_report(vault: Vault, store: Store) -> Report | None:
    """The report of a build that would have nothing to do. The store must have seen a scan."""
    stored = fact(store.db, "report")
    is_done = stored and not store.stale_queries() and not vault.files(f"{LOCAL}/batches")
    if not (is_done and is_as_built(vault)):
        return None
    report = Report(**json.loads(stored))
    with suppress(OSError):  # a background build's failure is shown until a good build is newer
        if not report.failed and vault.stat(HEALTH).st_mtime > vault.stat(LAST_GOOD).st_mtime:
            (vault.root / LAST_GOOD).touch()
    return report


def record_untouched(store: Store, report: Report | None, warnings: list[str]) -> None:
    """Store the report that a no-op build prints. None makes the next build run in full."""
    said = {name: getattr(report, name) for name in _SAID_AGAIN} if report else {}
    set_fact(store.db, "report", json.dumps(said | {"cached": store.count(USED), "warnings": warnings}) if said else "")
