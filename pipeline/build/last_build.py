"""Remember the last good build, so that a vault which is exactly as it left it needs no work."""

from dataclasses import dataclass

from pydantic import TypeAdapter, ValidationError

from pipeline.vault.layout import LOCAL, Vault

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


def last_good_build(vault: Vault) -> GoodBuild | None:
    try:
        return _RECORD.validate_json(vault.read_bytes(_LAST_GOOD))
    except (OSError, ValidationError):
        return None


def record_good_build(vault: Vault, build: GoodBuild) -> None:
    vault.write(_LAST_GOOD, _RECORD.dump_json(build))
