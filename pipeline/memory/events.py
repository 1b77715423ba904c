"""Answer one of Claude Code's events. Nothing here may import anything slow."""

import json
import os
import time
from contextlib import suppress
from pathlib import Path

from pipeline.memory import queue
from pipeline.memory.files import as_table, as_text
from pipeline.memory.health import Health, is_capturing, seconds_since
from pipeline.memory.hooks import EVENTS, ON_PROMPT, binding_of, register
from pipeline.memory.projects import Projects
from pipeline.vault.layout import SETTINGS, Vault

MAX_EVENT_BYTES = 20_000_000
OWN_CALL = "WIKIMAKE_CALL"
"""Set for a Claude Code that answers one of our own requests."""
_SWEEP_SECONDS = 900
_CLEAR_SECONDS = 7


def answer(data: bytes, given_vault: Path | None, given_name: str | None) -> str:
    """What the hook prints. An installed hook is given both the vault and the project's name."""
    if os.environ.get(OWN_CALL):
        return ""
    event = as_table(json.loads(data.decode("utf-8-sig", errors="replace")))
    kind = as_text(event.get("hook_event_name"))
    folder = Path(as_text(event.get("cwd")) or ".").resolve()
    binding = binding_of(folder)
    if kind not in (*EVENTS, ON_PROMPT) or not (home := given_vault or (binding and binding.vault)):
        return ""
    if kind == "SessionStart" and given_name and not (home / SETTINGS).is_file():
        from pipeline.memory.frame import framed

        fix = "If it has moved, `wikimake -C VAULT hooks install` binds this project again."
        return _context(kind, framed(f"Memory is off, because there is no vault in {home}. {fix}"))
    vault = Vault.find(home)
    if binding and binding.vault.resolve() != vault.root:
        binding = None
    project = given_name or (binding.project if binding else _unbound_project(vault, folder))
    if kind == ON_PROMPT:
        from pipeline.memory.recall import recall

        wanted = given_name or (binding and ON_PROMPT in binding.events)
        return _context(kind, recall(vault, project, as_text(event.get("prompt")))) if wanted else ""
    if binding:
        with suppress(OSError):
            register(vault, binding)
    if kind == "SessionStart":
        # /clear ends one conversation and starts the next at once, and the next should know of it.
        deadline = time.monotonic() + _CLEAR_SECONDS * (event.get("source") == "clear")
        while time.monotonic() < deadline and is_capturing(vault):
            time.sleep(0.2)
        return _context(kind, _start(vault, project))
    if transcript := as_text(event.get("transcript_path")):
        queue.enqueue(vault, folder / Path(transcript).expanduser(), project)
        queue.start_worker(vault)
    return ""


def _start(vault: Vault, project: str) -> str:
    from pipeline.memory.briefing import briefing

    text, health = briefing(vault, project), Health.of(vault)
    # A conversation or a worker that was killed, and a build that has come due, have no event of their own.
    if is_capturing(vault) or health.building or health.capture_failure or seconds_since(health.ran) > _SWEEP_SECONDS:
        with suppress(OSError):
            queue.start_worker(vault)
    return text


def _unbound_project(vault: Vault, folder: Path) -> str:
    projects = Projects(vault)
    projects.save(project := projects.of(folder))
    return project.name


def _context(kind: str, text: str) -> str:
    return json.dumps({"hookSpecificOutput": {"hookEventName": kind, "additionalContext": text}}) if text else ""
