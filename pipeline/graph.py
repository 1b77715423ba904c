"""What a vault's dodo.py holds. It imports the engine only if there is something to build."""

import ast
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from pipeline.core.errors import BuildError, printable
from pipeline.core.locale import restart_in_utf8
from pipeline.engine.last_build import stored_report
from pipeline.engine.steps import NO_DATABASE, PLAIN_OUTPUT
from pipeline.lint.checks import lint_if_linked
from pipeline.store.files import Files, peek
from pipeline.vault.layout import Vault


def dodo(file: str) -> dict[str, Any]:
    """The graph of the vault that holds `file`, for plain `doit`."""
    restart_in_utf8()
    vault, is_doit = Vault(Path(file).resolve().parent), "doit" in sys.argv[0]
    tasks, seen = None, None
    with suppress(BuildError, OSError):  # the full graph reports it
        if is_doit and not sys.argv[1:] and _is_ours_alone(Path(file)):
            tasks, seen = peek(vault, lambda files: (_if_built(vault, files), files), keeps=True) or (None, None)
    if tasks:
        return tasks
    from pipeline.engine.build_graph import doit_graph

    return doit_graph(vault, sys.argv[1:] if is_doit else [], seen)


def _is_ours_alone(dodo_file: Path) -> bool:
    """Whether it has only the two statements that `init` writes. The owner's own tasks may need any stage."""
    module = ast.parse(dodo_file.read_bytes())
    return len(module.body) - bool(ast.get_docstring(module)) == 2


def _if_built(vault: Vault, files: Files) -> dict[str, Any] | None:
    """A task that only reports, if no stage has any work."""
    if not (report := stored_report(vault, files.store)) or not (verdict := lint_if_linked(vault, files)):
        return None

    def say() -> bool:
        for line in report.notices():
            print(printable(line), file=sys.stderr)
        print(printable(f"{report.summary()}\n{verdict.as_text()}"))
        return not (report.failed or verdict.fails())

    config = {"default_tasks": ["lint"], "reporter": "zero", **NO_DATABASE}
    return {"task_lint": lambda: {"actions": [say], **PLAIN_OUTPUT}, "DOIT_CONFIG": config}
