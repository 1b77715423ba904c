"""Paths in a vault, and atomic writes to them."""

# With thousands of files, pathlib takes longer than the reading and writing.
# ruff: noqa: PTH103, PTH105, PTH112, PTH113, PTH116, PTH123

import errno
import itertools
import os
import time
import unicodedata
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from pipeline.core.errors import UsageError
from pipeline.core.light_dataclasses import record
from pipeline.vault.folder_listing import UNKNOWN, Listing, list_folder, state_of
from pipeline.vault.folder_listing import State as State

SETTINGS = "wikimake.toml"
RAW = "raw"
WEB = f"{RAW}/web"
WIKI = "wiki"
PROMPTS = "prompts"
RESCUED = "rescued"
CACHE = ".build-cache"
REPLIES = f"{CACHE}/replies"
NAMES = f"{CACHE}/names"
CONVERTED = f"{CACHE}/converted"
TRIED = f"{CACHE}/tried"
CACHED = (REPLIES, NAMES, CONVERTED)
LOCAL = f"{CACHE}/local"
ASKED = f"{LOCAL}/asked"
QUEUED = f"{LOCAL}/requests"
SCRATCH = f"{LOCAL}/scratch"
LAST_GOOD = f"{LOCAL}/last-good-build.json"
HEALTH = f"{LOCAL}/memory/health.json"
UNLOCKED = f"{LOCAL}/unlocked"
"""A file that a build removes while it holds the lock, and then writes with a new random mark."""
INDEX = f"{WIKI}/index.md"
LOG = f"{WIKI}/log.md"
QUESTIONS = "questions.md"
ANSWER_SUFFIX = ".answer.json"
"""Suffix of saved answers, which are stored under raw/ but are not sources."""
MAX_SOURCE_BYTES = 20_000_000
_WAITS_WHILE_OPEN = (0.05, 0.2, 0.5, 1.0) if os.name == "nt" else ()
"""Windows cannot replace a file while an editor or a virus scanner has it open."""


def is_web(source: str) -> bool:
    return source.startswith(f"{WEB}/")


def is_output(name: str) -> bool:
    """Whether `name` is a valid name for the output folder."""
    is_plain = name.isascii() and name.replace("-", "_").isidentifier()
    return is_plain and len(name) <= 60 and name.lower() not in (RAW, PROMPTS, RESCUED)


def in_folder(path: str, folder: str) -> str:
    """`path` with its top folder replaced. Stamps and name records always use WIKI, so the output folder can move."""
    return f"{folder}/{path.partition('/')[2]}"


def numbered(stem: str, suffix: str) -> Iterator[str]:
    """Endless candidate names for a new file: stem, stem-2, stem-3 and so on."""
    return (f"{stem}-{number}{suffix}" if number > 1 else f"{stem}{suffix}" for number in itertools.count(1))


@record(frozen=True)
class Vault:
    """File access for one vault. All paths are relative to the root, with forward slashes."""

    root: Path
    only: frozenset[str] | None = None
    """If given, no other file is listed."""

    @classmethod
    def find(cls, folder: Path | None) -> "Vault":
        """The vault in `folder` or, without one, the nearest at or above the current folder."""
        start = (folder or Path.cwd()).resolve()
        for candidate in [start] if folder else [start, *start.parents]:
            if (candidate / SETTINGS).is_file():
                return cls(candidate)
        where = "in" if folder else "at or above"
        raise UsageError(f"There is no {SETTINGS} {where} {start}. Run `wikimake init` to make a vault.")

    @cached_property
    def wiki(self) -> str:
        """The output folder. An invalid setting falls back to WIKI here; `load_settings` reports it."""
        with suppress(OSError, ValueError):
            if b"output" in (data := self.read_bytes(SETTINGS)):
                import tomllib  # too slow for a hook to import at start-up

                name = tomllib.loads(data.decode("utf-8-sig")).get("output")
                return name if isinstance(name, str) and is_output(name) else WIKI
        return WIKI

    @property
    def index(self) -> str:
        return f"{self.wiki}/index.md"

    @property
    def log(self) -> str:
        return f"{self.wiki}/log.md"

    def files(self, folder: str) -> list[str]:
        """Every file below `folder` that is not hidden, in order. Links to folders are not followed."""
        found: list[str] = []
        for parent, folders, names in os.walk(self.root / folder):
            folders[:] = [name for name in folders if not name.startswith(".")]
            prefix = f"{Path(parent).relative_to(self.root).as_posix()}/".removeprefix("./")
            found += [prefix + name for name in names if name[0] != "."]
        return sorted(found if self.only is None else filter(self.lists, found))

    def states(self, folder: str) -> dict[str, State]:
        """Like `files`, but unsorted and with each file's state. Unreadable entries are included."""
        found = self.listings(folder)
        return {prefix + name: state for prefix, listing in found for name, state in listing.states().items()}

    def listings(self, folder: str, done: Container[str] = ()) -> Iterator[tuple[str, Listing]]:
        """Each folder at or below `folder`, with a final slash, and its files."""
        ahead = [f"{folder}/" if folder else ""]
        while ahead:
            if (prefix := ahead.pop()) in done:
                continue
            try:
                found, folders = list_folder(f"{self.root}/{prefix}")
            except FileNotFoundError:
                continue
            except OSError:
                found, folders = Listing.of({"": UNKNOWN}), []
            ahead += (f"{prefix}{name}/" for name in folders)
            if self.only is not None:
                found = Listing.of({name: state for name, state in found.states().items() if self.lists(prefix + name)})
            yield prefix, found

    def lists(self, path: str) -> bool:
        """Whether `only` allows `path`. Also tries NFC, because git on macOS composes accents and the disk may not."""
        return self.only is None or path in self.only or unicodedata.normalize("NFC", path) in self.only

    def state(self, path: str) -> State:
        return state_of(self.stat(path))

    def read_bytes(self, path: str) -> bytes:
        with open(f"{self.root}/{path}", "rb", buffering=0) as file:
            return file.read()

    def is_file(self, path: str) -> bool:
        return os.path.isfile(f"{self.root}/{path}")

    def holds(self, path: str) -> bool:
        """Whether the file is there, even if it is hidden or in a linked folder."""
        return self.lists(path) and self.is_file(path)

    def stat(self, path: str) -> os.stat_result:
        return os.stat(f"{self.root}/{path}")

    def read_text(self, path: str) -> str:
        """Read a file that the user maintains, such as the settings or a prompt."""
        if self.only is not None and not self.holds(path):
            raise FileNotFoundError(errno.ENOENT, "git does not track it", path)
        try:
            return (self.root / path).read_text(encoding="utf-8-sig")
        except UnicodeDecodeError as error:
            raise UsageError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error

    def write(self, path: str, content: str | bytes) -> None:
        """Write a file atomically, so that a killed build leaves either the old file or the new one."""
        target, data = f"{self.root}/{path}", content.encode() if isinstance(content, str) else content
        try:
            try:
                _replace(target, data, f"{self.root}/{SCRATCH}")
            except OSError as error:
                if error.errno != errno.EXDEV:
                    raise
                _replace(target, data, target.rpartition("/")[0])  # its folder is a link to another drive
        except OSError as error:
            error.filename, error.filename2 = target, None
            raise

    def add(self, stem: str, suffix: str, content: str | bytes) -> str:
        """Write a new file, and return its path: `stem`, with a number if another file has that name."""
        data = content.encode() if isinstance(content, str) else content
        scratch = f"{SCRATCH}-new/{os.urandom(16).hex()}"  # a build that begins meanwhile empties SCRATCH
        (self.root / scratch).parent.mkdir(parents=True, exist_ok=True)
        (self.root / stem).parent.mkdir(parents=True, exist_ok=True)
        try:
            (self.root / scratch).write_bytes(data)
            for path in numbered(stem, suffix):
                with suppress(FileExistsError):
                    (self.root / path).touch(exist_ok=False)
                    move_over(self.root / scratch, self.root / path)
                    break
                if self.is_file(path) and self.read_bytes(path) == data:
                    break
            return path
        finally:
            self.remove(scratch)

    def remove(self, path: str) -> None:
        (self.root / path).unlink(missing_ok=True)

    def prune(self, removed: Iterable[str]) -> None:
        """Delete the folders that removing these files left empty. Not safe while other threads write."""
        for folder in {(self.root / path).parent for path in removed}:
            with suppress(OSError):  # it is not empty
                folder.rmdir()


def move_over(source: str | Path, target: str | Path) -> None:
    """`os.replace`, retried on Windows while another program has either file open."""
    for wait in _WAITS_WHILE_OPEN:
        with suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(wait)
    return os.replace(source, target)


def _replace(target: str, data: bytes, scratch_folder: str) -> None:
    scratch = f"{scratch_folder}/.{os.urandom(16).hex()}"
    for folder in (scratch_folder, target.rpartition("/")[0]):
        if not os.path.isdir(folder):
            os.makedirs(folder, exist_ok=True)
    try:
        with open(scratch, "wb") as file:
            file.write(data)
        move_over(scratch, target)
    except BaseException:
        Path(scratch).unlink(missing_ok=True)
        raise
