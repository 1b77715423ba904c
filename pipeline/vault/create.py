"""Lay out a new vault."""

from collections.abc import Mapping
from pathlib import Path

from pipeline.vault.layout import LOCAL, RAW, SETTINGS, WIKI, Vault

STARTER = Path(__file__).parent / "starter"

# Files that a folder may well have already. Then the user is told which line to add.
_LINES = {
    ".gitignore": [f"{LOCAL}/", "__pycache__/"],
    ".gitattributes": [f"{WIKI}/log.md merge=union"],
    "CLAUDE.md": ["@AGENTS.md"],
}


def create_vault(folder: Path, backend: str, extras: Mapping[str, str]) -> dict[str, str]:
    """Write what is missing, `extras` included. Returns what became of each file: created, kept, or advice."""
    vault = Vault(folder)
    (folder / RAW).mkdir(parents=True, exist_ok=True)
    starter = {
        path.relative_to(STARTER).as_posix().removesuffix(".in"): path.read_text(encoding="utf-8")
        for path in sorted(STARTER.rglob("*"))
        if path.is_file()
    }
    starter |= {path: "".join(f"{line}\n" for line in lines) for path, lines in _LINES.items()}
    starter |= extras
    # The settings go last, because their presence marks a finished vault.
    starter[SETTINGS] = starter.pop(SETTINGS).replace('backend = "offline"', f'backend = "{backend}"')
    outcomes = {}
    for path, text in starter.items():
        target = folder / path
        if not target.exists() and not target.is_symlink():
            vault.write(path, text)
            outcomes[path] = "created"
        elif path in _LINES and target.is_file() and _LINES[path][0].encode() not in target.read_bytes():
            outcomes[path] = f"kept; add the line `{_LINES[path][0]}` to it"
        else:
            outcomes[path] = "kept"
    return outcomes
