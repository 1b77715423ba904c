"""Tell, from `stat` alone and before anything slow is imported, that no file was touched since the last good build.

It only ever says "nothing to do". Whatever it is unsure of goes to the build, which judges by content.
"""

import hashlib
import json
import marshal
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import starmap
from operator import eq
from pathlib import Path

import pipeline
from pipeline.build.report import Report
from pipeline.search.store import FOLDER as SEARCH
from pipeline.vault.layout import CONVERTED, LOCAL, NAMES, PROMPTS, QUESTIONS, RAW, REPLIES, SETTINGS, WIKI, Vault

_RECORD, _CLOCK = f"{LOCAL}/untouched.json", f"{LOCAL}/clock"
_File = tuple[int, int, int, str]


def report_if_untouched(vault: Vault) -> Report | None:
    with suppress(OSError, ValueError, TypeError, KeyError):
        record = json.loads(vault.read_bytes(_RECORD))
        # The sources come first, so after an edit the rest is not looked at.
        marks = (mark for mark, _ in _survey(vault, record["folders"]))
        if all(starmap(eq, zip(marks, record["mark"].split(), strict=True))):
            return Report(**record["report"])
    return None


def take_mark(vault: Vault, folders: Iterable[str]) -> str:
    """Empty where a later change might not show. `folders` are the source folders besides raw/."""
    if os.name == "nt":  # there, ctime is the time of creation, and a program can restore all the rest
        return ""
    vault.write(_CLOCK, "")
    marks, changed = zip(*_survey(vault, folders), strict=True)
    # A file that was written in this very tick of the file system's clock can change again within it.
    return " ".join(marks) if max(changed[:-1]) < vault.stat(_CLOCK).st_mtime_ns else ""


def record_untouched(vault: Vault, mark: str, folders: list[str], report: Report) -> None:
    """`report` is what a build with nothing to do is to say."""
    vault.write(_RECORD, json.dumps({"mark": mark, "folders": folders, "report": vars(report)}))


def _survey(vault: Vault, folders: Iterable[str]) -> Iterator[tuple[str, int]]:
    """For each place, a hash of its files' names, sizes and times, and its latest change. The search index is last."""
    for root in (RAW, *folders, PROMPTS):
        yield _mark(_files(f"{vault.root}/{root}"))
    yield _mark([_file(vault.stat(path), path) for path in (SETTINGS, QUESTIONS) if vault.is_file(path)])
    yield _mark(_files(str(Path(pipeline.__file__).parent)))
    for root in (WIKI, REPLIES, NAMES, CONVERTED, SEARCH):
        yield _mark(_files(f"{vault.root}/{root}"))


def _files(root: str) -> list[_File]:
    ahead, files = [root], []
    while ahead:
        with suppress(FileNotFoundError), os.scandir(ahead.pop()) as listing:
            for entry in listing:
                if entry.name[0] == "." or entry.name == "__pycache__":
                    continue
                if entry.is_dir(follow_symlinks=False):
                    ahead.append(entry.path)
                    continue
                try:
                    files.append(_file(entry.stat(), entry.path))
                except OSError:  # a link that leads nowhere
                    files.append((0, 0, 0, entry.path))
    return files


def _file(stat: os.stat_result, path: str) -> _File:
    return stat.st_ctime_ns, stat.st_mtime_ns, stat.st_size, path


def _mark(files: list[_File]) -> tuple[str, int]:
    # Version 2 writes equal values alike, whether or not they are one object.
    return hashlib.sha256(marshal.dumps(files, 2)).hexdigest(), max(files, default=(0,))[0]
