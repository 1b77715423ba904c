"""Put our hooks into a project's Claude Code settings, find them again, and take them out.

The hooks are the binding: their arguments name the vault and the project.
"""

import json
import sys
from codecs import BOM_UTF8
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipeline.core.errors import UsageError
from pipeline.memory.files import as_list, as_table, as_text, read_json, write_whole
from pipeline.memory.projects import Projects, checkout_of, places_above
from pipeline.vault.layout import SETTINGS, Vault

LOCAL_SETTINGS = ".claude/settings.local.json"
EVENTS = ("SessionStart", "PreCompact", "SessionEnd")
ON_PROMPT = "UserPromptSubmit"
AS_MODULE = ("-E", "-P", "-m", "pipeline")
"""Or a project's own `pipeline` folder would be run in our place, from the current folder or its PYTHONPATH."""
_TIMEOUT_SECONDS = 10


@dataclass(frozen=True)
class Binding:
    folder: Path
    vault: Path
    project: str
    program: str
    events: tuple[str, ...]


def binding_in(folder: Path) -> Binding | None:
    found = {
        event: hook
        for event, groups in as_table(read_json(folder / LOCAL_SETTINGS).get("hooks")).items()
        for group in as_list(groups)
        for hook in as_list(as_table(group).get("hooks"))
        if _target(hook)
    }
    for hook in found.values():
        vault, project = _target(hook)
        return Binding(folder, Path(vault), project, as_text(hook.get("command")), tuple(found))
    return None


def binding_of(folder: Path) -> Binding | None:
    """The nearest, so that a subfolder or a worktree belongs to its project."""
    return next(filter(None, map(binding_in, places_above(folder))), None)


def bound_project(vault: Vault, folder: Path) -> str:
    """Empty unless the folder is bound, and to this vault."""
    binding = binding_of(folder)
    return binding.project if binding and binding.vault == vault.root else ""


def install(vault: Vault, given: Path | None, *, on_prompt: bool | None = None) -> Binding:
    folder = _project_folder(given)
    settings, before = _load(folder), binding_in(folder)
    if on_prompt is None:
        on_prompt = before is not None and ON_PROMPT in before.events
    name = before.project if before and before.vault == vault.root else Projects(vault).of(folder).name
    binding = Binding(folder, vault.root, name, sys.executable, (*EVENTS, ON_PROMPT) if on_prompt else EVENTS)
    if binding != before:
        arguments = [*AS_MODULE, "-C", str(vault.root), "hook", f"--name={name}"]
        hook = {"type": "command", "command": binding.program, "args": arguments, "timeout": _TIMEOUT_SECONDS}
        _remove_ours(settings)
        for event in binding.events:
            settings.setdefault("hooks", {}).setdefault(event, []).append({"hooks": [hook]})
        _save(folder, settings)
    if before and before.vault != vault.root:
        _forget(before)
    register(vault, binding)
    return binding


def uninstall(given: Path | None) -> Binding | None:
    """Returns the binding that there was."""
    binding = None if given else binding_of(Path.cwd().resolve())
    folder = binding.folder if binding else _project_folder(given)
    settings, binding = _load(folder), binding_in(folder)
    if binding:
        _remove_ours(settings)
        _save(folder, settings)
        _forget(binding)
    return binding


def register(vault: Vault, binding: Binding) -> None:
    """Let the vault know of the project, for the sweep and for `doctor`."""
    projects = Projects(vault)
    project = projects.of(binding.folder)
    if str(binding.folder) not in project.folders:
        project.name = binding.project
        project.folders[str(binding.folder)] = (binding.folder / LOCAL_SETTINGS).stat().st_mtime
        projects.save(project)


def _forget(binding: Binding) -> None:
    if (binding.vault / SETTINGS).is_file():
        projects = Projects(Vault(binding.vault))
        for project in projects.bound():
            if project.folders.pop(str(binding.folder), None) is not None:
                projects.save(project)


def _project_folder(given: Path | None) -> Path:
    folder = (given or Path.cwd()).resolve()
    if not folder.is_dir():
        raise UsageError(f"{given} is not a folder. Give --project the folder in which you run Claude Code.")
    return folder if given else checkout_of(folder) or folder


def _target(hook: object) -> tuple[str, ...]:
    """The vault and the project's name, if the hook is ours."""
    match as_table(hook).get("args"):
        case [*_, "pipeline", "-C", str(vault), "hook", str(name)] if name.startswith("--name="):
            return vault, name.removeprefix("--name=")
    return ()


def _remove_ours(settings: dict[str, Any]) -> None:
    """And the lists and tables that held nothing else."""
    events = settings.get("hooks", {})
    for event, groups in list(events.items()):
        for group in list(groups):
            if any(map(_target, hooks := as_list(as_table(group).get("hooks")))):
                hooks[:] = [hook for hook in hooks if not _target(hook)]
                if not hooks:
                    groups.remove(group)
                if not groups:
                    del events[event]
                if not events:
                    del settings["hooks"]


def _load(folder: Path) -> dict[str, Any]:
    file = folder / LOCAL_SETTINGS
    try:
        settings = json.loads(data if (data := file.read_bytes()).removeprefix(BOM_UTF8).strip() else "{}")
    except FileNotFoundError:
        return {}
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{file} is not valid JSON ({error}), and was left as it is. Correct it.") from error
    events = settings.get("hooks", {}) if isinstance(settings, dict) else None
    if not isinstance(events, dict) or not all(isinstance(groups, list) for groups in events.values()):
        raise UsageError(f'{file} was left as it is: it should be like {{"hooks": {{"EVENT": [...]}}}}. Correct it.')
    return dict(settings)


def _save(folder: Path, settings: dict[str, Any]) -> None:
    file = folder / LOCAL_SETTINGS
    if settings or file.is_symlink():
        write_whole(file, (json.dumps(settings, indent=2, ensure_ascii=False) + "\n").encode(errors="backslashreplace"))
        return
    file.unlink()
    with suppress(OSError):  # it is not empty
        file.parent.rmdir()
