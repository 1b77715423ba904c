"""Hashes that tell whether anything in a vault has changed. They import nothing slow."""

from functools import cache
from hashlib import file_digest
from pathlib import Path

import pipeline
from pipeline.core.digests import digest, digest_bytes
from pipeline.vault.finding import find_sources
from pipeline.vault.formats import size_limit
from pipeline.vault.layout import CONVERTED, NAMES, PROMPTS, QUESTIONS, REPLIES, SETTINGS, WIKI, Vault

_STREAMED_BYTES = 1_000_000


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
    def content(path: str) -> str:
        try:
            size = vault.stat(path).st_size if vault.is_file(path) else None
            if size is None or size > size_limit(path):
                return ""
            if size < _STREAMED_BYTES:
                return digest_bytes(vault.read_bytes(path))
            with (vault.root / path).open("rb") as file:
                return file_digest(file, "sha256").hexdigest()
        except OSError as error:  # the build reports it
            return str(error.errno)

    return [(path, content(path)) for path in paths]
