"""The background worker's health record: when it last ran, and what failed."""

import time
from collections.abc import Iterable
from contextlib import suppress

from pipeline.core.light_dataclasses import record
from pipeline.memory.queue import queued
from pipeline.memory.state_files import MEMORY, read_json, state_folder, write_json
from pipeline.vault.layout import HEALTH, LAST_GOOD, Vault

_STUCK_SECONDS = 3_600


@record()
class Health:
    ran: float = 0.0
    """When the worker last finished capturing."""
    built: float = 0.0
    """When the worker last began a build, whatever came of it."""
    building: bool = False
    """Whether that build is unfinished. Only the worker lock shows whether it is still running."""
    capture_failure: str = ""
    build_failure: str = ""

    @classmethod
    def of(cls, vault: Vault) -> "Health":
        stored, blank = read_json(vault.root / HEALTH), vars(cls())
        health = cls(**{name: value for name, value in stored.items() if type(value) is type(blank.get(name, ...))})
        if last_good_build_at(vault) > health.built:
            health.build_failure, health.building = "", False
        return health

    def no_worker_runs(self) -> None:
        if self.building:
            self.build_failure, self.building = "the last build in the background did not finish", False

    def note(self, failures: Iterable[str], waiting: int) -> None:
        """Record a capture run. An earlier failure is kept while anything is queued, even if it was not retried."""
        self.ran = time.time()
        standing = self.capture_failure if waiting else ""
        self.capture_failure = next(iter(failures), standing)

    def save(self, vault: Vault) -> None:
        state_folder(vault)
        write_json(vault.root / HEALTH, vars(self))


def last_good_build_at(vault: Vault) -> float:
    with suppress(OSError):
        return vault.stat(LAST_GOOD).st_mtime
    return 0


def seconds_since(moment: float) -> float:
    """The absolute time difference, so that a future timestamp from a wrong clock does not postpone work."""
    return abs(time.time() - moment)


def is_capturing(vault: Vault) -> bool:
    """Whether an event has come, or been taken from the queue, since the worker last finished."""
    with suppress(OSError):
        return bool(queued(vault)) or vault.stat(f"{MEMORY}/queue").st_mtime > Health.of(vault).ran
    return False


def stuck(vault: Vault) -> str:
    """A message if the oldest event has waited too long: the only sign of a worker that died or never started."""
    for job in queued(vault)[:1]:
        with suppress(OSError):
            if seconds_since(job.stat().st_mtime) > _STUCK_SECONDS:
                return "a conversation has been queued for over an hour, and no worker has read it"
    return ""
