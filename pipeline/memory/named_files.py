"""Find the files that a claim names, and report those since deleted or changed. Keep its imports fast."""

import os
import re
import time
import zlib
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from pipeline.core.patterns import on_first_use
from pipeline.memory.already_told import short_hash
from pipeline.memory.items import Item
from pipeline.memory.state_files import MEMORY, as_list, read_json, state_folder, write_json
from pipeline.vault.layout import Vault

_NAME = on_first_use(
    r"(?<![\w./~:@-])(?:\./)?(/?(?:[\w.@-]+/)*(?:[\w.-]*\w\.[A-Za-z]\w{0,9}|\.\w[\w.-]*\w|[A-Z][a-z]+file))(?![\w/(-])",
    re.ASCII,
)
_PLAINLY_A_FILE = on_first_use(r"\.(?:py|[jt]sx|ts|go|rs|rb|java|kt|php|cpp|cs|sh|sql|ya?ml|toml|json|md)$|/.*\.js$")
"""Matches names that are certainly files, unlike `os.path`, `example.com` and `Node.js`."""
_NOT_SEARCHED = frozenset({".git", ".venv", "venv", "node_modules", "__pycache__", "target", "dist", "vendor"})
_MOST_LISTED, _MOST_BYTES, _SAMPLE = 3_000, 500_000, 200
_MUCH = 0.5
"""A file is much changed when under this share of its lines, then and now, are common to both."""


def names_in(text: str) -> list[str]:
    return list(dict.fromkeys(_NAME.findall(re.sub(r"(?<=\w)\\(?=\w)", "/", text))))


def is_named(file: Path, text: str) -> bool:
    """Whether `text` gives the file's name, and no folder that the file is not in."""
    before = r"(?<![\w./\\-])((?:[\w.@~-]*[/\\])*)"
    after = r"(?![\w/-]|\.\w)" if re.search(r"[._A-Z-]", file.name) else "(?=`)"  # or a script `build` would be a word
    folder = f"/{file.parent.as_posix()}/"
    given = (found.replace("\\", "/") for found in re.findall(before + re.escape(file.name) + after, text))
    return any(folder.endswith("/" + re.sub(r"^(?:[.~]*/)+", "", each)) for each in given)


class NamedFiles:
    """Compares each named file with a sample of its lines, taken when this machine first saw the claim."""

    def __init__(self, vault: Vault, root: Path | None, git_seconds: float = 0.03) -> None:
        self._vault, self._root, self._git_seconds = vault, root, git_seconds

    def remark(self, item: Item, known: Path | None = None) -> str:
        """A remark on named files that are gone or changed, else empty. `known` is a file that the claim does name."""
        names = names_in(item.text) if item.is_own and item.when and self._root and self._root.is_dir() else []
        return ", ".join(filter(None, (self._remark(name, item, known) for name in names[:3])))

    def _remark(self, name: str, item: Item, known: Path | None) -> str:
        assert self._root
        record = f"files/{short_hash(f'{item.source} {item.when} {name}')}.json"
        then = read_json(self._vault.root / MEMORY / record)
        if not then:
            file = known if known and is_named(known, name) else self._find(name)
            if not file:
                return self._on_missing(name) if item.kind != "task" else ""  # a task's file may not exist yet
            if not file.is_relative_to(self._root) or (old := self._as_of(file, item.when[:10])) is None:
                return ""
            then = {"path": file.relative_to(self._root).as_posix(), "lines": old}
            with suppress(OSError):
                write_json(state_folder(self._vault) / record, then)
        if not os.path.isfile(file := self._root / str(then.get("path"))):  # noqa: PTH113  # never raises
            return f"{name} is gone"
        before, now = {line for line in as_list(then.get("lines")) if isinstance(line, int)}, set(_sample_of(file))
        either = sorted(before | now)[:_SAMPLE]
        common = len(before.intersection(now, either))
        return f"{name} has changed much since" if 2 * common < _MUCH * (len(either) + common) else ""

    def _find(self, name: str) -> Path | None:
        assert self._root
        if os.path.isfile(self._root / name):  # noqa: PTH113
            return self._root / name
        return Path(found[0]) if len(found := self._namesakes(name)) == 1 else None

    def _namesakes(self, name: str) -> list[str]:
        return [path for path in self._listing[0].get(name.rpartition("/")[2], ()) if path.endswith(f"/{name}")]

    def _on_missing(self, name: str) -> str:
        """The remark for a name that has never matched a file on this machine."""
        assert self._root
        if name.startswith(("/", "..")) or not _PLAINLY_A_FILE.search(name) or self._namesakes(name):
            return ""
        if "/" in name and os.path.isdir(self._root / name.partition("/")[0]):  # noqa: PTH112
            return f"{name} is gone"
        return f"{name} is gone or is not this project's" if self._listing[1] else ""

    @cached_property
    def _listing(self) -> tuple[dict[str, list[str]], bool]:
        """The project's files by name, and whether that is all of them."""
        found: dict[str, list[str]] = {}
        listed = 0
        for parent, folders, names in os.walk(self._root or ""):
            folders[:] = [name for name in folders if name not in _NOT_SEARCHED]
            for name in names[:_MOST_LISTED]:
                found.setdefault(name, []).append(f"{parent}/{name}".replace(os.sep, "/"))
            if (listed := listed + len(names) + 5) > _MOST_LISTED:
                return found, False
        return found, True

    def _as_of(self, file: Path, day: str) -> list[int] | None:
        """Sample the file as of the end of `day`, from git if it has changed since. None if git ran out of time."""
        with suppress(OSError):
            if day < time.strftime("%Y-%m-%d", time.localtime(file.stat().st_mtime)):
                commit = self._git(file, "rev-list", "-1", f"--before={day} 23:59:59", "HEAD")
                old = commit and self._git(file, "cat-file", "blob", f"{commit.decode().strip()}:./{file.name}")
                if old != b"":  # git has it, or might
                    return _sample(old[:_MOST_BYTES]) if old else None
        return _sample_of(file)

    def _git(self, file: Path, *arguments: str) -> bytes | None:
        if self._git_seconds <= 0:
            return None
        import subprocess

        began = time.monotonic()
        try:
            command = ["git", "-C", str(file.parent), *arguments]
            return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=1, check=False).stdout
        except subprocess.TimeoutExpired:
            return None
        finally:
            self._git_seconds -= time.monotonic() - began


def _sample_of(file: Path) -> list[int]:
    with suppress(OSError), file.open("rb") as stream:
        return _sample(stream.read(_MOST_BYTES))
    return []


def _sample(data: bytes) -> list[int]:
    """The lowest hashes of the lines (MinHash), so that every version of a file samples the same lines."""
    return sorted({zlib.crc32(line.strip()) for line in data.splitlines()} - {0})[:_SAMPLE]
