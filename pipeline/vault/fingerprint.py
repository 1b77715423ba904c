"""Hashes that tell whether anything in a vault has changed. They import nothing slow."""

import os
import time
from functools import cache
from hashlib import file_digest
from pathlib import Path
from stat import S_ISREG

import pipeline
from pipeline.core.digests import digest, digest_bytes
from pipeline.vault.finding import find_sources
from pipeline.vault.formats import size_limit
from pipeline.vault.layout import CONVERTED, NAMES, PROMPTS, QUESTIONS, REPLIES, SETTINGS, WIKI, Vault

_STREAMED_BYTES = 1_000_000
_COARSEST_CLOCK_SECONDS = 3
_hashed: dict[tuple[int, int], tuple[tuple[str, int, int, int], str]] = {}


@cache
def code_digest() -> str:
    files = sorted(file for file in Path(pipeline.__file__).parent.rglob("*") if file.suffix in (".py", ".j2"))
    return digest_bytes(b"".join(file.read_bytes() for file in files))


def inputs_digest(vault: Vault) -> str:
    """Of this program, the settings, the prompts and the sources."""
    found = find_sources(vault)
    # What is skipped is not compiled, but lint looks in it for secrets.
    unlinked = [path for path in found.skipped if not (vault.root / path).is_symlink()]
    contents = _contents(vault, [SETTINGS, *vault.files(PROMPTS), *found.paths, *unlinked])
    return digest(code_digest(), contents, found.skipped, found.failed, found.missing)


def cache_digest(vault: Vault) -> str:
    return digest(cache_stats(vault))


def cache_stats(vault: Vault) -> list[tuple[str, str]]:
    """A cache file is named by its content. Its size and time only show that it may have been damaged since."""
    stats = ((path, vault.stat(path)) for folder in (REPLIES, NAMES, CONVERTED) for path in vault.files(folder))
    return [(path, f"{stat.st_size} {stat.st_mtime_ns}") for path, stat in stats]


def wiki_digest(vault: Vault) -> str:
    return digest(_contents(vault, [QUESTIONS, *(path for path in vault.files(WIKI) if path.endswith(".md"))]))


def _contents(vault: Vault, paths: list[str]) -> list[tuple[str, str]]:
    return [(path, _content(vault, path)) for path in paths]


def _content(vault: Vault, path: str) -> str:
    """A build hashes its sources as it begins and as it ends. The second time, `stat` nearly always tells."""
    try:
        stat = vault.stat(path)
        if not S_ISREG(stat.st_mode) or (stat.st_size > _STREAMED_BYTES and stat.st_size > size_limit(path)):
            return ""
        file, state = (stat.st_dev, stat.st_ino), (path, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        if (known := _hashed.get(file)) and known[0] == state:
            return known[1]
        if stat.st_size < _STREAMED_BYTES:
            content = digest_bytes(vault.read_bytes(path))
        else:
            with (vault.root / path).open("rb") as stream:
                content = file_digest(stream, "sha256").hexdigest()
    except FileNotFoundError:
        return ""
    except OSError as error:  # the build reports it
        return str(error.errno)
    if os.name != "nt" and stat.st_ctime < time.time() - _COARSEST_CLOCK_SECONDS:
        _hashed[file] = state, content
    return content
