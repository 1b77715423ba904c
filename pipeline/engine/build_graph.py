"""The build graph. `doit` and `wikimake build` both run exactly this."""

import re
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from doit.cmd_base import DodoTaskLoader, DoitCmdBase, ModuleTaskLoader
from doit.cmd_run import Run
from doit.cmdparse import CmdOption, CmdParse
from doit.doit_cmd import DoitMain
from doit.task import Task

from pipeline.core.errors import WAITING, BuildError, UsageError
from pipeline.engine.page_writer import clean
from pipeline.engine.selection import selection_of
from pipeline.engine.session import DRY_RUN, Session
from pipeline.engine.stages import Stages
from pipeline.engine.steps import NO_DATABASE
from pipeline.engine.tasks import item_tasks, reporter, target
from pipeline.store.files import Files
from pipeline.vault.layout import Vault
from pipeline.vault.settings import load_settings

_LOADER_OPTIONS = DodoTaskLoader.cmd_options
_ASK_AGAIN = "To ask the model again, delete its reply from .build-cache/replies/."


def graph(session: Session, finished: Callable[[], None] = lambda: None) -> dict[str, Any]:
    """What a dodo.py holds."""
    stages = Stages(session)

    def remove_generated_pages(dryrun: bool) -> None:
        clean(session, dry_run=dryrun)

    def task_wiki() -> Iterator[object]:
        yield target(session, "read", stages.run, None, doc="Cut each source in raw/ into sections")
        yield target(session, "summarize", stages.run, "read", doc="Extract cited claims; write source pages")
        yield target(session, "link", stages.run, "summarize", doc="Write topic articles, connections and links")
        yield target(session, "index", stages.run, "link", doc="Write the indexes; remove pages no source supports",
                     clean=[remove_generated_pages])  # fmt: skip
        yield target(session, "lint", stages.run, "index", doc="Check links, citations and freshness; fail on errors")

    config = {
        "default_tasks": ["lint"],
        "num_process": session.settings.jobs,
        "par_type": "thread",
        "continue": True,
        "reporter": reporter(session, finished),
        **NO_DATABASE,
    }
    return {"task_wiki": task_wiki, "DOIT_CONFIG": config}


def run_graph(session: Session, targets: Sequence[str]) -> Session:
    doit = DoitMain(ModuleTaskLoader(graph(session)), config_filenames=())
    if doit.run(["run", *targets]) and not session.exit_code:
        session.fail(BuildError("The build stopped on an internal error. Please report the message above."))
    return session


def doit_graph(vault: Vault, arguments: list[str], seen: Files | None) -> dict[str, Any]:
    """The graph for a command line of doit's, with the tasks that only doit has. `seen` is an earlier scan."""
    try:
        settings = load_settings(Vault.find(vault.root))
        command, names, jobs = _doit_command(arguments)
        settings = settings.model_copy(update={"jobs": jobs or settings.jobs})
        session = Session(vault, settings, selection=selection_of(names, vault.wiki), seen=seen)
    except UsageError as error:
        print(f"error: {error}", file=sys.stderr)
        raise SystemExit(error.exit_code) from None

    def task_backfill() -> dict[str, object]:
        """Research gaps on the web, then build; never run unless named"""
        # It needs one build before it and another after, which one run of a graph cannot be.
        backfill = [sys.executable, "-m", "pipeline", "-C", str(vault.root), "backfill"]
        return {"actions": [lambda: subprocess.run(backfill, check=False).returncode == 0], "io": {"capture": False}}

    def finished() -> None:
        if session.caller and not session.halted:
            print(session.summary())
        if session.exit_code == WAITING:
            raise SystemExit(WAITING)

    def find_stale() -> dict[str, str]:
        report = run_graph(Session(vault, session.settings, DRY_RUN), ["index"]).report
        return report.stale | report.failed

    def task_wiki() -> Iterator[Task]:
        """The stages, and under them the task of each source and page that the command shows or runs."""
        tasks = {task.name: task for stage in stages["task_wiki"]() for task in stage}
        yield from tasks.values()
        for task in item_tasks(vault, find_stale) if command in ("info", "list --all") else ():
            tasks[task.subtask_of].task_dep.append(task.name)
            yield task
        if session.selection:
            yield from (Task(name, None, task_dep=[session.selection.goal]) for name in dict.fromkeys(names))

    stages = graph(session, finished)
    return stages | {"task_wiki": task_wiki, "task_backfill": task_backfill}


def _doit_command(arguments: list[str]) -> tuple[str, list[str], int]:
    """A command line's doit command and, for `run`, its tasks and its `-n`. Refuses what cannot be honoured."""
    commands = {command.get_name() for command in DoitMain.DOIT_CMDS}
    command = next((argument for argument in arguments if argument in commands), "run")
    if command in ("forget", "ignore", "reset-dep"):
        raise UsageError(f"`doit {command}` has no effect, since doit keeps no record here. {_ASK_AGAIN}")
    if command != "run":
        return "list --all" if command == "list" and "--all" in arguments else command, [], 0
    parser = CmdParse([CmdOption(option) for option in (*DoitCmdBase.base_options, *Run.cmd_options, *_LOADER_OPTIONS)])
    options, names = parser.parse([argument for argument in arguments if not re.fullmatch(r"run|\w+=.*", argument)])
    if options["single"]:
        raise UsageError("`doit --single` cannot work, since each stage needs the one before. Leave the flag out.")
    if options["always"]:
        raise UsageError(f"`doit --always-execute` has no effect, since replies are cached. {_ASK_AGAIN}")
    if "par_type" in options._non_default_keys and options["par_type"] != "thread":
        raise UsageError("A build runs in threads, and not in processes. Leave out `-P`.")
    return command, names, max(0, options["num_process"])
