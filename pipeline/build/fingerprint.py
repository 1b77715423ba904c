"""Recognise a vault that is exactly as the last good build left it, so that nothing need be worked out again."""

from collections.abc import Iterable
from dataclasses import dataclass

from pydantic import TypeAdapter, ValidationError

from pipeline.build.memo import code_digest
from pipeline.core.digests import digest, digest_bytes
from pipeline.vault.layout import LOCAL, NAMES, REPLIES, WIKI, Vault

_LAST_GOOD = f"{LOCAL}/last-good-build.json"


@dataclass(frozen=True)
class GoodBuild:
    finished: str
    fingerprint: str
    counts: dict[str, int]
    skipped: dict[str, str]
    warnings: list[str]
    """What that build said of its sources, which a build with nothing to do says again."""


_RECORD = TypeAdapter(GoodBuild)


def fingerprint(vault: Vault, inputs: Iterable[str]) -> str:
    """`inputs` are hashes of the sources, prompts and settings as the build read them."""
    pages = [
        (path, digest_bytes(file.read_bytes()))
        for path in vault.files(WIKI)
        if path.endswith(".md") and (file := vault.root / path).is_file()
    ]
    # A cache file is named by its content, so its name and size say enough.
    cache = [(path, (vault.root / path).stat().st_size) for path in (*vault.files(REPLIES), *vault.files(NAMES))]
    return digest(code_digest(), list(inputs), pages, cache)


def last_good_build(vault: Vault) -> GoodBuild | None:
    try:
        return _RECORD.validate_json((vault.root / _LAST_GOOD).read_bytes())
    except (OSError, ValidationError):
        return None


def record_good_build(vault: Vault, build: GoodBuild) -> None:
    vault.write(_LAST_GOOD, _RECORD.dump_json(build))
