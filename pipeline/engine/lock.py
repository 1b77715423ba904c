"""Let one build at a time work on a vault. Two would pay for every call twice."""

import os
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock, Timeout

from pipeline.store.files import idle_mark
from pipeline.vault.layout import LOCAL, SCRATCH, UNLOCKED, Vault

_HOLDER = f"{LOCAL}/lock-holder"


@contextmanager
def locked(vault: Vault, say: Callable[[str], None], give_up: threading.Event) -> Iterator[bytes]:
    """Yield the `idle_mark` from before. The operating system frees the lock when its holder dies, however it dies."""
    (vault.root / LOCAL).mkdir(parents=True, exist_ok=True)
    lock, told = FileLock(vault.root / LOCAL / "lock"), False
    while not lock.is_locked and not give_up.is_set():
        try:
            lock.acquire(timeout=0.2)
        except Timeout:
            if not told:
                say(f"Waiting for another build of this vault, which holds the lock{_holder(vault)}.")
            told = True
    try:
        mark = idle_mark(vault)
        if lock.is_locked:
            vault.remove(UNLOCKED)
            shutil.rmtree(vault.root / SCRATCH, ignore_errors=True)  # what a killed build left half written
            vault.write(_HOLDER, str(os.getpid()))
            # Holds even where the vault's own .gitignore has no line for this folder.
            vault.write(f"{LOCAL}/.gitignore", "*\n")
        yield mark
    finally:
        if lock.is_locked:
            with suppress(OSError):
                vault.write(UNLOCKED, os.urandom(8).hex())
        lock.release()


def _holder(vault: Vault) -> str:
    with suppress(OSError, ValueError):
        return f" (process {int(vault.read_bytes(_HOLDER))})"
    return ""
