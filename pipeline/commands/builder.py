"""Run the build graph for a command."""

from collections.abc import Callable, Sequence
from contextlib import redirect_stderr
from io import StringIO

from pipeline.backends import build_backends
from pipeline.core.errors import UsageError
from pipeline.engine.build_graph import run_graph
from pipeline.engine.report import dollars
from pipeline.engine.selection import selection_of
from pipeline.engine.session import BUILD, DRY_RUN, Mode, Session
from pipeline.store.files import Files
from pipeline.vault.choices import FORMAT
from pipeline.vault.layout import REPLIES, SETTINGS, Vault
from pipeline.vault.settings import load_settings
from pipeline.vault.source_files import find_sources

_MOST_DOLLARS_A_BYTE = 1e-4
"""Several times what a byte of source costs with the default models."""


def build(
    vault: Vault,
    targets: Sequence[str] = (),
    mode: Mode = BUILD,
    *,
    backend: str | None = None,
    jobs: int | None = None,
    max_cost: float | None = None,
    batch: bool = False,
    seen: Files | None = None,
    then: Callable[[Files], None] = lambda files: None,
) -> Session:
    """Run the graph, and return the session with its report and exit code.

    `seen` is an earlier scan of the vault, to reuse. `then` is called with the open store before it is closed.
    """
    settings = load_settings(vault).with_cap(max_cost)
    changed: dict[str, object] = {"backend": backend or settings.backend, "jobs": jobs or settings.jobs}
    changed["format"] = FORMAT if mode.trial else settings.format
    if backend:  # overrides every stage, so drop stage settings that name another backend
        changed["stages"] = {name: stage for name, stage in settings.stages.items() if stage.backend in (None, backend)}
    settings = settings.model_copy(update=changed)
    if batch and "anthropic" not in build_backends(settings):
        raise UsageError(f"--batch needs the anthropic backend. Leave it out, or change `backend` in {SETTINGS}.")
    session = Session(
        vault, settings, mode, batch=batch, selection=selection_of(targets, vault.wiki), seen=seen, then=then
    )
    return run_graph(session, [session.selection.goal] if session.selection else targets or ["index"])


def warn_if_over_cap(
    vault: Vault, say: Callable[[str], None], *, backend: str | None, max_cost: float | None, batch: bool
) -> None:
    """Warn before a first build that would exceed the cap. The slow estimate runs only for large sources."""
    settings = load_settings(vault).with_cap(max_cost)
    cap = min(settings.max_cost.build, settings.max_cost.day)
    if ({backend} if backend else build_backends(settings)) <= {"offline", "agent"} or (vault.root / REPLIES).exists():
        return
    size = sum(vault.stat(path).st_size for path in find_sources(vault).paths if vault.is_file(path))
    if size * _MOST_DOLLARS_A_BYTE > cap:
        with redirect_stderr(StringIO()):  # the build itself reports whatever is wrong
            plan = build(vault, mode=DRY_RUN, backend=backend, batch=batch).report
        if plan.planned_cost_usd > cap:
            say(
                f"warning: this build would cost about {dollars(plan.planned_cost_usd)}, and will stop at the cap of "
                f"{dollars(cap)} with part of the wiki. Raise [max_cost] in {SETTINGS}, or build again to go on."
            )
