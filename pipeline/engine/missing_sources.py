"""Tell accidentally missing sources from deleted ones, so that `gc` keeps the replies of the former."""

import json
import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import PurePosixPath

from pipeline.pages.page_files import PageFiles
from pipeline.vault.layout import LOCAL, RAW, Vault
from pipeline.vault.settings import Settings
from pipeline.vault.source_files import folder_path

_KNOWN = f"{LOCAL}/known-sources.json"


def vanished(vault: Vault, settings: Settings, present: Collection[str]) -> dict[str, str]:
    """The sources of earlier builds that are not `present` and may come back, each with what seems to have happened."""
    roots = [RAW, *(path for name in settings.sources.folders if (path := folder_path(name)))]
    absent = [path for path in _known(vault) if path not in present]

    def is_emptied(root: str) -> bool:
        """Whether a source folder seems to have been emptied by accident. Deleting its only source does not count."""
        lost, left = (sum(path.startswith(f"{root}/") for path in paths) for paths in (absent, present))
        return not left and (lost > 1 or not (vault.root / root).is_dir())

    empty = [*filter(is_emptied, roots)] if absent else []
    found = {path: _accident(vault, path, empty) for path in absent}
    return {path: what for path, what in found.items() if what}


def record_sources(vault: Vault, paths: Collection[str]) -> None:
    text = json.dumps(sorted(paths)).encode()
    if not vault.is_file(_KNOWN) or vault.read_bytes(_KNOWN) != text:
        vault.write(_KNOWN, text)


def _known(vault: Vault) -> list[str]:
    """The sources of the last build. In a fresh clone they are read from the source pages."""
    with suppress(OSError, ValueError, TypeError):
        return [*map(str, json.loads(vault.read_bytes(_KNOWN)))]
    return [*PageFiles(vault).sources().values()]


def _accident(vault: Vault, path: str, empty_roots: list[str]) -> str:
    file = PurePosixPath(path)
    for root in (root for root in empty_roots if file.is_relative_to(root)):
        return f"the source folder {root}/ {'has no sources any more' if (vault.root / root).is_dir() else 'has gone'}"
    for place in (vault.root / place for place in (file, *file.parents)):
        if os.path.islink(place) and not os.path.exists(place):  # noqa: PTH110, PTH114 - these raise nothing
            return "a link to it leads nowhere"
    is_empty = vault.is_file(path) and not vault.stat(path).st_size
    return (
        "only an empty placeholder is left" if is_empty or vault.is_file(f"{file.parent}/.{file.name}.icloud") else ""
    )
