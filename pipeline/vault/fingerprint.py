"""Hashes that tell whether anything in a vault has changed. They import nothing slow."""

from functools import cache
from pathlib import Path

import pipeline
from pipeline.core.digests import digest, digest_bytes
from pipeline.vault.layout import MAX_SOURCE_BYTES, NAMES, PROMPTS, QUESTIONS, RAW, REPLIES, SETTINGS, WIKI, Vault


@cache
def code_digest() -> str:
    files = sorted(file for file in Path(pipeline.__file__).parent.rglob("*") if file.suffix in (".py", ".j2"))
    return digest_bytes(b"".join(file.read_bytes() for file in files))


def inputs_digest(vault: Vault) -> str:
    """Of this program, the settings, the prompts and the sources."""
    return digest(code_digest(), _contents(vault, [SETTINGS, *vault.files(PROMPTS), *vault.files(RAW)]))


def cache_digest(vault: Vault) -> str:
    return digest(cache_stats(vault))


def cache_stats(vault: Vault) -> list[tuple[str, str]]:
    """A cache file is named by its content. Its size and time only show that it may have been damaged since."""
    stats = ((path, vault.stat(path)) for path in (*vault.files(REPLIES), *vault.files(NAMES)))
    return [(path, f"{stat.st_size} {stat.st_mtime_ns}") for path, stat in stats]


def wiki_digest(vault: Vault) -> str:
    return digest(_contents(vault, [QUESTIONS, *(path for path in vault.files(WIKI) if path.endswith(".md"))]))


def _contents(vault: Vault, paths: list[str]) -> list[tuple[str, str]]:
    def content(path: str) -> str:
        try:
            is_read = vault.is_file(path) and vault.stat(path).st_size <= MAX_SOURCE_BYTES
            return digest_bytes(vault.read_bytes(path)) if is_read else ""
        except OSError as error:  # the build reports it
            return str(error.errno)

    return [(path, content(path)) for path in paths]
