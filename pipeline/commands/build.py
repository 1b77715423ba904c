"""`build`: bring the wiki up to date."""

import argparse
import json

from pipeline.commands.options import say, vault_of, with_json, with_max_cost, within
from pipeline.core.errors import printable, suggest
from pipeline.vault.choices import BACKENDS, MAX_JOBS, TARGETS
from pipeline.vault.layout import SETTINGS


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "targets",
        nargs="*",
        type=_target,
        metavar="TARGET",
        help=f"{', '.join(TARGETS)}, or the path of a page or a source; default: index",
    )
    parser.add_argument("-j", "--jobs", type=within(int, 1, MAX_JOBS), metavar="N", help="calls in flight")
    parser.add_argument("--dry-run", action="store_true", help="say what is stale and why; send and write nothing")
    parser.add_argument("--frozen", action="store_true", help="use the cache only; a missing reply fails")
    with_max_cost(parser, "the cap for this build")
    parser.add_argument(
        "--batch", action="store_true", help="use Anthropic's batches: half the price, up to a day each"
    )
    parser.add_argument("--backend", choices=BACKENDS, help=f"use this one, whatever {SETTINGS} says")
    with_json(parser)


def plain_options() -> argparse.Namespace:
    """The options of `wikimake build` alone. Making a parser would slow a build that has nothing to do."""
    unset = dict.fromkeys(("vault", "vault_name", "jobs", "max_cost", "backend"))
    return argparse.Namespace(run=run, targets=[], dry_run=False, frozen=False, batch=False, json=False, **unset)


def run(options: argparse.Namespace) -> int:
    from pipeline.engine.last_build import report_if_untouched

    vault, is_plain = vault_of(options), not (options.dry_run or options.backend or options.batch)
    report, seen = report_if_untouched(vault) if is_plain and options.targets in ([], ["index"]) else (None, None)
    if report:
        for line in report.notices():
            say(line)
        print(json.dumps(report.as_json()) if options.json else report.summary())
        return int(bool(report.failed))
    from pipeline.commands.builder import build, warn_if_over_cap
    from pipeline.engine.session import BUILD, DRY_RUN, FROZEN, Mode

    mode = FROZEN if options.frozen else DRY_RUN if options.dry_run else BUILD
    if mode == BUILD and not options.targets:
        warn_if_over_cap(vault, say, backend=options.backend, max_cost=options.max_cost, batch=options.batch)
    session = build(
        vault,
        options.targets,
        Mode(mode.on_miss, writes=not options.dry_run),
        backend=options.backend,
        jobs=options.jobs,
        max_cost=options.max_cost,
        batch=options.batch,
        seen=seen,
    )
    if options.json and session.exit_code != 2:
        findings = {"findings": [vars(finding) for finding in session.verdict.findings]} if session.verdict else {}
        print(json.dumps(session.report.as_json() | findings))
    elif not session.halted:
        print(printable(session.report.plan()) if options.dry_run else session.summary())
    return session.exit_code


def _target(text: str) -> str:
    if text == "backfill":
        raise argparse.ArgumentTypeError("run it as `wikimake backfill` or `doit backfill`; it builds afterwards")
    if text not in TARGETS and "." not in text.rpartition("/")[2]:
        raise argparse.ArgumentTypeError(f"there is no target `{text}`. {suggest(text, TARGETS)}")
    return text
