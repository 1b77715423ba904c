"""The spend ledger: a machine-local log that every process making calls for a vault appends to."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from filelock import FileLock, Timeout
from pydantic import TypeAdapter, ValidationError

from pipeline.core.errors import BuildError
from pipeline.vault.layout import LOCAL, Vault

LEDGER = f"{LOCAL}/spend.jsonl"
_LOCK_SECONDS = 60


@dataclass(frozen=True)
class Row:
    """One call's ledger row. Written before the call with `held`, and again afterwards with the actual usage."""

    day: str
    request: str
    model: str
    usd: float
    id: str = ""
    stage: str = ""
    backend: str = ""
    held: float = 0
    """The call's maximum cost. It stays reserved if the process is killed, since the real cost is then unknown."""
    share: float = 1
    """The fraction of the list price that is charged: 0.5 for a batch."""
    chars: int = 0
    input: int = 0
    output: int = 0
    unpriced: bool = False


_ROW = TypeAdapter(Row)


def rows_of(vault: Vault) -> list[Row]:
    """The latest ledger row for each call."""
    rows: dict[object, Row] = {}
    with suppress(FileNotFoundError):
        for number, row in enumerate(_parsed(vault.read_bytes(LEDGER).splitlines())):
            rows[row.id or number] = row
    return list(rows.values())


class SpendLog:
    """Reads and appends to the ledger. Not thread-safe."""

    def __init__(self, vault: Vault) -> None:
        self._file = vault.root / LEDGER
        self._lock = FileLock(self._file.with_suffix(".lock"))
        self._read_to = 0
        self._counted: dict[str, float] = {}
        self._days: dict[str, float] = defaultdict(float)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Lock the ledger, so that two processes cannot both spend the last of a day's budget."""
        try:
            with self._lock.acquire(_LOCK_SECONDS, poll_interval=0.005):
                yield
        except Timeout as error:
            raise BuildError(f"Another wikimake process has locked {LEDGER} for a minute. Stop it.") from error

    def committed(self, day: str) -> float:
        """Dollars spent or reserved on `day` by any process. Days must be queried in order."""
        with suppress(FileNotFoundError), self._file.open("rb") as file:
            file.seek(self._read_to)
            new = file.read()
            self._read_to += len(new)
            for row in _parsed(line for line in new.splitlines() if day.encode() in line):
                self._days[row.day] += row.usd + row.held - self._counted.get(row.id, 0)
                if row.id:
                    self._counted[row.id] = row.usd + row.held
        return self._days[day]

    def append(self, rows: Iterable[Row]) -> None:
        # Start each row on a new line, since a killed process or a full disk may have left a partial one.
        data = b"".join(b"\n" + _ROW.dump_json(row, exclude_defaults=True) for row in rows)
        try:
            with self._file.open("ab") as file:
                file.write(data)
        except OSError as error:
            raise OSError(error.errno, error.strerror, LEDGER) from error


def _parsed(lines: Iterable[bytes]) -> Iterator[Row]:
    for line in lines:
        with suppress(ValidationError):
            yield _ROW.validate_json(line)
