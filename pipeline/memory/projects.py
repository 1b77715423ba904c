"""Map folders to projects, and give each project of a vault a unique name."""

import os
import re
from contextlib import suppress
from pathlib import Path

from pipeline.core.light_dataclasses import record
from pipeline.memory.state_files import MEMORY, read_json, state_folder, write_json
from pipeline.vault.layout import Vault


@record()
class Project:
    name: str
    root: str
    folders: dict[str, float] = {}
    """The folders that have hooks, each with its install time. Empty for a project that was only imported."""


class Projects:
    """The projects known on this machine. If the records are lost, each project's hook registers it again."""

    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self.by_root: dict[str, Project] = {}
        for file in sorted((vault.root / MEMORY / "projects").glob("*.json")):
            match read_json(file):
                case {"name": str(name), "root": str(root), "folders": dict(folders)}:
                    self.by_root[root] = Project(name, root, folders)
        self._saved = set(self.by_root)

    def of(self, folder: Path) -> Project:
        """The folder's project. A new one is named after its folder, with as many parents as make the name unique."""
        root = repository_of(folder)
        if root is None:
            bound = (Path(known.root) for known in self.by_root.values() if known.folders)
            root = max((above for above in bound if folder.is_relative_to(above)), default=folder)
        if str(root) not in self.by_root:
            parts = [tidy_name(part) for part in re.split(r"[\\/]", str(root)) if part] or ["root"]
            names = ["/".join(parts[-length:]) for length in range(1, len(parts) + 1)]
            taken = {known.name.casefold() for known in self.by_root.values()}
            free = (name for name in names if len(name) <= 100 and name.casefold() not in taken)
            self.by_root[str(root)] = Project(next(free, f"project-{_short_hash(str(root))}"), str(root))
        return self.by_root[str(root)]

    def save(self, project: Project) -> None:
        write_json(state_folder(self._vault) / "projects" / f"{_short_hash(project.root)}.json", vars(project))

    def is_saved(self, project: Project) -> bool:
        return project.root in self._saved

    def bound(self) -> list[Project]:
        return [project for project in self.by_root.values() if project.folders]


def tidy_name(name: str) -> str:
    """Reduce a name to characters that a `Project:` line keeps unchanged."""
    return " ".join(re.sub(r"[^\w .,+@/()&'-]", " ", name).split())[:100].strip() or "project"


def is_no_project(folder: str) -> bool:
    """Whether `folder` is a drive's root or a home folder, on this machine or another."""
    homes = r"(?i)(?:[a-z]:)?(?:[\\/](?:root|(?:home|users)(?:[\\/][^\\/]+)?))?[\\/]?"
    return bool(re.fullmatch(homes, folder)) or Path(folder) == Path.home()


def repository_of(folder: Path) -> Path | None:
    """The main checkout of the git repository that holds `folder`, which may be in one of its worktrees."""
    top = checkout_of(folder)
    return top and _main_checkout(top)


def checkout_of(folder: Path) -> Path | None:
    """The root of the git checkout that holds `folder`. A dotfiles repository in the home folder is ignored."""
    home = Path.home().resolve()
    tops = (above for above in (folder, *folder.parents) if above.is_absolute() and above != home)
    return next((top for top in tops if os.path.exists(top / ".git")), None)  # noqa: PTH110  # never raises


def places_above(folder: Path) -> list[Path]:
    """The folder and those above it, nearest first. In a worktree, each one's twin in the main checkout too."""
    places, top = [], checkout_of(folder)
    main = top and _main_checkout(top)
    for above in (folder, *folder.parents):
        places.append(above)
        if top and main and main != top and above.is_relative_to(top):
            places.append(main / above.relative_to(top))
    return places


def _short_hash(text: str) -> str:
    from pipeline.core.digests import digest  # slow to import, and a hook seldom needs it

    return digest(text, length=12)


def _main_checkout(top: Path) -> Path:
    """Find a worktree's main checkout from git's files, since running git is too slow for a hook."""
    with suppress(OSError, ValueError):  # .git is a folder, or a submodule's, which names no common folder
        own = top / (top / ".git").read_text(encoding="utf-8").removeprefix("gitdir:").strip()
        common = (own / (own / "commondir").read_text(encoding="utf-8").strip()).resolve()
        return common.parent if common.name in (".git", ".bare") else common
    return top
