"""Install, find and remove our hooks in the Claude Code settings of a project or of the user.

The hooks are the binding: their arguments name the vault and the project.
"""

import json
import os
import sys
from codecs import BOM_UTF8
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pipeline.core.errors import UsageError
from pipeline.core.light_dataclasses import record
from pipeline.memory.projects import Projects, checkout_of, is_no_project, places_above
from pipeline.memory.state_files import as_list, as_table, as_text, read_json, state_folder, write_whole
from pipeline.vault.layout import SETTINGS, Vault

LOCAL_SETTINGS = ".claude/settings.local.json"
EVENTS = ("SessionStart", "PreCompact", "SessionEnd")
ON_PROMPT = "UserPromptSubmit"
ON_FILE = "PreToolUse"
LEFT_OUT = ".wikimake-off"
"""A file that turns memory off in its folder and below."""
EVERYWHERE = "*"
"""The project name in user-level hooks. No real project can have it."""
_FILE_TOOLS = "Read|Edit|MultiEdit|Write|NotebookEdit"
AS_MODULE = ("-E", "-P", "-m", "pipeline")
"""Python's arguments. -E and -P keep a project's own `pipeline` folder from being imported in place of ours."""
_TIMEOUT_SECONDS = 10
_SINCE = "everywhere"


def remove_hooks(settings: dict[str, Any], is_ours: Callable[[object], object]) -> None:
    """Remove our hooks, and any list or table that this leaves empty."""
    events = settings.get("hooks", {})
    for event, groups in list(events.items()):
        for group in list(groups):
            if any(map(is_ours, hooks := as_list(as_table(group).get("hooks")))):
                hooks[:] = [hook for hook in hooks if not is_ours(hook)]
                if not hooks:
                    groups.remove(group)
                if not groups:
                    del events[event]
                if not events:
                    del settings["hooks"]


def load_hooks(file: Path) -> dict[str, Any]:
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


def save_hooks(file: Path, settings: dict[str, Any]) -> None:
    if settings or file.is_symlink():
        write_whole(file, (json.dumps(settings, indent=2, ensure_ascii=False) + "\n").encode(errors="backslashreplace"))
        return
    file.unlink()
    with suppress(OSError):  # it is not empty
        file.parent.rmdir()


@record(frozen=True)
class Binding:
    folder: Path
    vault: Path
    project: str
    program: str
    events: tuple[str, ...]
    everywhere: bool = False
    """Whether the hooks are in the user's own settings."""


def claude_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def user_settings() -> Path:
    return claude_folder() / "settings.json"


def is_left_out(folder: Path) -> bool:
    return any(os.path.exists(place / LEFT_OUT) for place in places_above(folder))  # noqa: PTH110  # never raises


def binding_in(folder: Path) -> Binding | None:
    return _binding(folder, folder / LOCAL_SETTINGS)


def user_binding() -> Binding | None:
    return _binding(Path.home(), user_settings())


def _binding(folder: Path, file: Path) -> Binding | None:
    found = {
        event: hook
        for event, groups in as_table(read_json(file).get("hooks")).items()
        for group in as_list(groups)
        for hook in as_list(as_table(group).get("hooks"))
        if _target(hook)
    }
    for hook in found.values():
        vault, project = _target(hook)
        return Binding(folder, Path(vault), project, as_text(hook.get("command")), tuple(found), project == EVERYWHERE)
    return None


def binding_of(folder: Path) -> Binding | None:
    """The nearest project binding at or above `folder`, worktrees included; else the user-level one, if any."""
    if is_left_out(folder):
        return None
    if (own := _nearest(folder)) or not (shared := user_binding()):
        return own
    project = Projects(Vault(shared.vault)).of(folder)
    return Binding(Path(project.root), shared.vault, project.name, shared.program, shared.events, shared.everywhere)


def _nearest(folder: Path) -> Binding | None:
    return next(filter(None, map(binding_in, places_above(folder))), None)


def bound_project(vault: Vault, folder: Path, *, own_hooks: bool = False) -> str:
    """The folder's project name if it is bound to this vault, else empty. `own_hooks` ignores user-level hooks."""
    binding = _nearest(folder) if own_hooks else binding_of(folder)
    if binding and binding.everywhere and (is_no_project(str(folder)) or folder.is_relative_to(vault.root)):
        return ""  # a note that is written there is meant for every project
    return binding.project if binding and binding.vault == vault.root else ""


def install(vault: Vault, given: Path | None, *, on_prompt: bool | None = None, on_file: bool = True) -> Binding:
    folder = _project_folder(given)
    if is_left_out(folder):
        raise UsageError(f"Memory is off in {folder}. Delete the file {LEFT_OUT}, there or above, to turn it on.")
    before = binding_in(folder)
    name = before.project if before and before.vault == vault.root else Projects(vault).of(folder).name
    binding = Binding(folder, vault.root, name, sys.executable, _events(before, on_prompt, on_file))
    _put(folder / LOCAL_SETTINGS, binding, before)
    if before and before.vault != vault.root:
        _forget(before)
    register(vault, binding)
    return binding


def install_for_user(vault: Vault, *, on_prompt: bool | None = None, on_file: bool = True) -> Binding:
    before = user_binding()
    events = _events(before, on_prompt, on_file)
    binding = Binding(Path.home(), vault.root, EVERYWHERE, sys.executable, events, everywhere=True)
    _put(user_settings(), binding, before)
    if not before or before.vault != vault.root:
        (state_folder(vault) / _SINCE).unlink(missing_ok=True)
    everywhere_since(vault)
    return binding


def everywhere_since(vault: Vault) -> float | None:
    """When user-level hooks were bound to this vault, or None. Uses a marker, as Claude Code rewrites its settings."""
    if not (binding := user_binding()) or binding.vault != vault.root:
        return None
    if not (mark := state_folder(vault) / _SINCE).exists():
        mark.touch()
    return mark.stat().st_mtime


def uninstall(given: Path | None) -> Binding | None:
    """Remove a project's hooks, and return the binding that they made, if any."""
    binding = None if given else _nearest(Path.cwd().resolve())
    folder = binding.folder if binding else _project_folder(given)
    binding = binding_in(folder)
    _put(folder / LOCAL_SETTINGS, None, binding)
    if binding:
        _forget(binding)
    return binding


def uninstall_for_user() -> Binding | None:
    _put(user_settings(), None, binding := user_binding())
    return binding


def leave_out(given: Path | None, *, is_out: bool) -> Path:
    """Turn memory off or on in a project, and return its folder."""
    folder = _project_folder(given)
    if is_out:
        write_whole(folder / LEFT_OUT, b"wikimake captures and recalls nothing in this folder or below it.\n")
    else:
        (folder / LEFT_OUT).unlink(missing_ok=True)
        if is_left_out(folder):
            raise UsageError(f"Memory stays off in {folder}, because a folder above it has the file {LEFT_OUT}.")
    return folder


def _events(before: Binding | None, on_prompt: bool | None, on_file: bool) -> tuple[str, ...]:
    if on_prompt is None:
        on_prompt = before is not None and ON_PROMPT in before.events
    return (*EVENTS, *[ON_FILE] * on_file, *[ON_PROMPT] * on_prompt)


def _put(file: Path, binding: Binding | None, before: Binding | None) -> None:
    settings = load_hooks(file)
    if binding == before:
        return
    remove_hooks(settings, _target)
    if binding:
        arguments = [*AS_MODULE, "-C", str(binding.vault), "hook", f"--name={binding.project}"]
        hook = {"type": "command", "command": binding.program, "args": arguments, "timeout": _TIMEOUT_SECONDS}
        for event in binding.events:
            only = {"matcher": _FILE_TOOLS} if event == ON_FILE else {}
            settings.setdefault("hooks", {}).setdefault(event, []).append({**only, "hooks": [hook]})
    save_hooks(file, settings)


def register(vault: Vault, binding: Binding) -> None:
    """Record the project in the vault, for the transcript sweep and for `doctor`."""
    projects = Projects(vault)
    project = projects.of(binding.folder)
    if binding.everywhere:
        if not projects.is_saved(project):  # or another folder of the same name could take the project name
            projects.save(project)
    elif str(binding.folder) not in project.folders:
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
