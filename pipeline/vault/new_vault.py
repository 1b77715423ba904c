"""Create a new vault: starter files, initial settings, and the pre-commit and CI configuration for lint."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from pipeline.core.errors import UsageError
from pipeline.core.page_kinds import PAGE_KINDS
from pipeline.vault.choices import FORMAT, OWN_PROMPTS
from pipeline.vault.layout import INDEX, LOCAL, RAW, SETTINGS, WIKI, Vault, numbered
from pipeline.vault.settings import is_address

PRE_COMMIT = ".pre-commit-config.yaml"
WORKFLOW = ".github/workflows/wikimake.yml"
PRE_COMMIT_CONFIG = """\
repos:
  - repo: local
    hooks:
      - id: wikimake-lint
        name: wikimake lint
        entry: wikimake lint --tracked
        language: system
        pass_filenames: false
        always_run: true
"""
_OPENAI_MODEL = "gpt-5.4-mini"
STARTER = Path(__file__).parent / "starter"
_BESIDE = "compiled"
# A folder may already have these files. If so, the user is told which line to add.
_LINES = {
    ".gitignore": [f"{LOCAL}/", "__pycache__/"],
    ".gitattributes": ["{wiki}/log.md merge=union"],
    "CLAUDE.md": ["@AGENTS.md"],
}


def workflow(requirement: str) -> str:
    """The GitHub Actions workflow. `requirement`, wikimake's pip spec, goes in a variable to avoid shell injection."""
    return f"""\
name: wikimake
on: [push, pull_request]
permissions:
  contents: read
jobs:
  lint:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: python -m pip install -- "$WIKIMAKE"
        env:
          WIKIMAKE: {json.dumps(requirement)}
      - uses: actions/cache@v4 # the last run's store, so that lint works out only what has changed
        with:
          path: .build-cache/local
          key: wikimake-${{{{ github.sha }}}}
          restore-keys: wikimake-
      - run: wikimake lint --format github
"""


def first_settings(backend: str, model: str | None, base_url: str | None) -> str:
    if base_url and backend != "openai":
        raise UsageError("--base-url is for --backend openai.")
    if base_url and not is_address(base_url):
        raise UsageError(f"{base_url} is not an address such as http://localhost:11434/v1.")
    if base_url and not model:
        raise UsageError("Say which of that server's models to use, with --model.")
    text = (STARTER / SETTINGS).read_text(encoding="utf-8")
    if model := model or (_OPENAI_MODEL if backend == "openai" else None):
        text = re.sub(r'(?m)^(extract|write) = "claude-[^"]*"', lambda found: f"{found[1]} = {_quoted(model)}", text)
        text = text.replace('\nwrite = "low"', '\n# write = "low"')  # many models reject an effort setting
    if base_url:
        text += f"\n[openai]\nbase_url = {_quoted(base_url)}\n"
    return text


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def create_vault(folder: Path, backend: str, extras: Mapping[str, str], version: int = FORMAT) -> dict[str, str]:
    """Write the missing starter files and `extras`. Returns each file's outcome: created, kept, or advice."""
    vault = Vault(folder)
    version = _stated_format(vault) or version
    has_own_wiki = not vault.is_file(SETTINGS) and _has_foreign_pages(vault)
    wiki = next(n for n in numbered(_BESIDE, "") if not (folder / n).exists()) if has_own_wiki else vault.wiki
    lines = {path: [line.format(wiki=wiki) for line in found] for path, found in _LINES.items()}
    foreign = {f"{name}.md.j2" for other, names in OWN_PROMPTS.items() if other != version for name in names}
    (folder / RAW).mkdir(parents=True, exist_ok=True)
    starter = {
        path.relative_to(STARTER).as_posix().removesuffix(".in"): path.read_text(encoding="utf-8")
        for path in sorted(STARTER.rglob("*"))
        if path.is_file() and path.name not in foreign
    }
    starter |= {path: "".join(f"{line}\n" for line in found) for path, found in lines.items()}
    starter["AGENTS.md"] = starter["AGENTS.md"].replace(f"`{WIKI}/", f"`{wiki}/")
    if not (folder / ".obsidian").exists() and not (folder / SETTINGS).exists():
        starter[".obsidian/graph.json"] = _graph_colours(wiki)
    starter |= extras
    # The settings go last, because their presence marks a finished vault.
    starter[SETTINGS] = starter.pop(SETTINGS).replace('backend = "offline"', f'backend = "{backend}"')
    starter[SETTINGS] = starter[SETTINGS].replace(f"format = {FORMAT}", f"format = {version}", 1)
    outcomes = {}
    if has_own_wiki:
        own = f'output = "{wiki}" # where builds write\nown_pages = ["{WIKI}"] # found and linked, but never evidence\n'
        starter[SETTINGS] = starter[SETTINGS].replace("\n\n", f"\n{own}\n", 1)
        outcomes[f"{WIKI}/"] = f"kept; it has pages of your own, so builds leave it alone and write to {wiki}/"
    for path, text in starter.items():
        target = folder / path
        if not target.exists() and not target.is_symlink():
            vault.write(path, text)
            outcomes[path] = "created"
        elif path in _LINES and target.is_file() and lines[path][0].encode() not in target.read_bytes():
            outcomes[path] = f"kept; add the line `{lines[path][0]}` to it"
        else:
            outcomes[path] = "kept"
    return outcomes


def _has_foreign_pages(vault: Vault) -> bool:
    """Whether wiki/ holds the user's own Markdown. A generated index marks it as ours, even with no settings file."""
    is_ours = vault.is_file(INDEX) and b"[wikimake]: #" in vault.read_bytes(INDEX)
    return not is_ours and any(path.lower().endswith(".md") for path in vault.files(WIKI))


def _stated_format(vault: Vault) -> int:
    """The format in the settings, or 0 for a new vault. Tolerates invalid settings, since `init` also repairs."""
    if not vault.is_file(SETTINGS):
        return 0
    stated = re.search(rb"(?m)^(?:\xef\xbb\xbf)?[ \t]*format[ \t]*=[ \t]*(\d{1,3})", vault.read_bytes(SETTINGS))
    return int(stated[1]) if stated else 1


def _graph_colours(wiki: str) -> str:
    """Settings for Obsidian's graph view. Index and guide pages are hidden, because they link to everything."""
    coloured = (kind for kind in PAGE_KINDS.values() if kind.colour)
    groups = [{"query": f"path:{wiki}/{kind.folder}/", "color": {"a": 1, "rgb": kind.colour}} for kind in coloured]
    guides = ("index", "log.md", "overview.md", "timeline", "disagreements")
    shown = " ".join([f"path:{wiki}/", *(f"-path:{wiki}/{name}" for name in guides)])
    return json.dumps({"search": shown, "colorGroups": groups}, indent=2) + "\n"
