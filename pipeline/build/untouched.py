"""Tell, from `stat` alone and before anything slow is imported, that no file was touched since the last good build.

It only ever says "nothing to do". Whatever it is unsure of goes to the build, which judges by content.
"""

import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import pipeline
from pipeline.build.report import Report
from pipeline.search.store import FOLDER as SEARCH
from pipeline.vault.layout import CONVERTED, LOCAL, NAMES, PROMPTS, QUESTIONS, RAW, REPLIES, SETTINGS, WIKI, Vault

_RECORD, _CLOCK = f"{LOCAL}/untouched.json", f"{LOCAL}/clock"


def report_if_untouched(vault: Vault) -> Report | None:
    with suppress(OSError, ValueError, TypeError, KeyError):
        record = json.loads(vault.read_bytes(_RECORD))
        if record["mark"] == _survey(vault, record["folders"])[0]:
            return Report(**record["report"])
    return None


def take_mark(vault: Vault, folders: Iterable[str]) -> str:
    """Empty where a later change might not show. `folders` are the source folders besides raw/."""
    if os.name == "nt":  # there, ctime is the time of creation, and a program can restore all the rest
        return ""
    vault.write(_CLOCK, "")
    mark, latest = _survey(vault, folders)
    # A file that was written in this very tick of the file system's clock can change again within it.
    return mark if latest < vault.stat(_CLOCK).st_mtime_ns else ""


def record_untouched(vault: Vault, mark: str, folders: list[str], report: Report) -> None:
    """`report` is what a build with nothing to do is to say."""
    vault.write(_RECORD, json.dumps({"mark": mark, "folders": folders, "report": vars(report)}))


def _survey(vault: Vault, folders: Iterable[str]) -> tuple[str, int]:
    """A hash of every file's name, size and times, and the latest change outside the search index."""
    roots = (RAW, *folders, PROMPTS, WIKI, REPLIES, NAMES, CONVERTED, SEARCH)
    ahead = [str(Path(pipeline.__file__).parent), *(f"{vault.root}/{root}" for root in roots)]
    stats = [vault.stat(path) for path in (SETTINGS, QUESTIONS) if vault.is_file(path)]
    whole = hashlib.sha256(repr([(stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for stat in stats]).encode())
    latest = max(stat.st_ctime_ns for stat in stats)
    while ahead:
        folder, files = ahead.pop(), []
        with suppress(FileNotFoundError), os.scandir(folder) as listing:
            for entry in listing:
                if entry.name[0] == "." or entry.name == "__pycache__":
                    continue
                if entry.is_dir(follow_symlinks=False):
                    ahead.append(entry.path)
                    continue
                try:
                    stat = entry.stat()
                except OSError:  # a link that leads nowhere
                    stat = entry.stat(follow_symlinks=False)
                files.append((stat.st_ctime_ns, stat.st_mtime_ns, stat.st_size, entry.name))
        whole.update(ascii((folder, files)).encode())
        if files and not folder.endswith(SEARCH):
            latest = max(latest, max(files)[0])
    return whole.hexdigest(), latest
