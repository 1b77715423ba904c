"""`why`: where each statement of a page comes from, who wrote it, and whether it is stale."""

import argparse
import json
import os
import posixpath
from collections.abc import Callable, Iterable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from pipeline.commands.options import file_and_line, vault_of, with_json
from pipeline.core.data_model import Claim
from pipeline.core.errors import Halted, UsageError, printable
from pipeline.core.markup import plain
from pipeline.core.phrasing import shorten
from pipeline.lint.checks import open_links
from pipeline.lint.expected import Expected, is_linked, load_expected
from pipeline.lint.footnotes import Citation, Citations
from pipeline.lint.freshness import is_current
from pipeline.lint.parsed_files import Note, Notes
from pipeline.store.files import Files, peek
from pipeline.store.nodes import Store
from pipeline.store.results import CALLED, DROPS, PAGE_OF_SOURCE, SAID, STAMP, WRITE, name_key
from pipeline.vault.layout import PROMPTS, SETTINGS, Vault


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("page", nargs="?", metavar="PAGE", help="its path, name or title, or the path of a source")
    parser.add_argument("--dropped", action="store_true", help="list the dropped claims of PAGE's sources, or of all")
    with_json(parser)


def run(options: argparse.Namespace) -> int:
    if not (options.page or options.dropped):
        raise UsageError("Name a page, or use --dropped.")
    vault = vault_of(options)
    answer = dropped(vault, options.page) if options.dropped else why(vault, options.page)
    show = dropped_as_text if options.dropped else as_text
    print(json.dumps(answer) if options.json else printable(show(answer)))
    return 0


class _Said(NamedTuple):
    """A copy of the fields of `Statement`, whose module is slow to import."""

    text: str
    claims: tuple[Claim, ...]
    maker: str
    prompt: str
    is_inference: bool


def why(vault: Vault, name: str) -> dict[str, Any]:
    return _when_linked(vault, partial(_why, vault, name))


def _why(vault: Vault, name: str, files: Files) -> dict[str, Any]:
    store, notes = files.store, Notes(vault, is_vault=True, files=files)
    path, expected = _find_page(vault, notes, name), load_expected(store, whole=False)
    citations = Citations(vault, notes)
    cited = citations.of(path)
    # The statements a build would write now, keyed by bare text: other links or footnote marks do not make one stale.
    current = {_bare(markdown): _Said(*fields) for found in store.rows(SAID, path) for markdown, *fields in found}
    statements = []
    for line, markdown, marks in citations.statements(path):
        bare, sources = _bare(markdown), [cited[mark] for mark in marks if mark in cited]
        known = current.get(bare) or next((found for text, found in current.items() if bare.endswith(text)), None)
        is_quote = len(sources) == 1 and bare.endswith(f"“{_bare(sources[0].quote)}”")  # one side of a conflict
        statements.append(
            {
                "line": line,
                "text": known.text if known else f"“{sources[0].quote}”" if is_quote else bare,
                "sources": [
                    {"path": s.source, "line": s.line or None, "locator": s.locator, "quote": s.quote} for s in sources
                ],
                "model": known.maker if known else None,
                "prompt": f"{PROMPTS}/{known.prompt}.md.j2" if known else None,
                "inference": bool(known and known.is_inference),
                "footnotes": marks,
                "corrections": [claim.text for claim in known.claims if claim.is_corrected] if known else [],
                "stale": _why_stale(sources, expected, is_known=bool(known or is_quote)),
            }
        )
    reasons = _page_reasons(path, notes.get(path), list(cited.values()), expected, store)
    answer = {"page": path, "stale": bool(reasons), "reasons": reasons, "statements": statements}
    return answer | {"dropped": _drops(store, [notes.get(path).resource])}


def dropped(vault: Vault, name: str | None) -> dict[str, Any]:
    """The draft claims that failed the checks, in one page's sources or in all."""
    from pipeline.vault.settings import load_settings  # slow to import

    if load_settings(vault).format == 1:
        raise UsageError("Format 1 only counts the claims that it drops. `wikimake upgrade` moves on to format 2.")

    def find(files: Files) -> dict[str, Any]:
        notes = Notes(vault, is_vault=True, files=files)
        path = _find_page(vault, notes, name) if name else ""
        cited = Citations(vault, notes).of(path).values() if path else ()
        sources = {notes.get(path).resource, *(each.source for each in cited)} if path else files.store.keys(DROPS)
        return {"dropped": _drops(files.store, sources)}

    return _when_linked(vault, find)


def dropped_as_text(answer: dict[str, Any]) -> str:
    blocks = (
        f"{file_and_line(d['path'], d['line'])}: dropped: {d['reason']}\n  claim: {d['text']}\n  quote: {d['quote']}"
        for d in answer["dropped"]
    )
    return "\n\n".join(blocks) or "No claim was dropped."


def as_text(answer: dict[str, Any]) -> str:
    lines = [f"{answer['page']} is {'stale:' if answer['stale'] else 'up to date.'}"]
    lines += [f"  {reason}" for reason in answer["reasons"]]
    for statement in answer["statements"]:
        lines += ["", f"Line {statement['line']}: {statement['text']}"]
        lines += [f"  written by {statement['model']} from {statement['prompt']}"] * bool(statement["model"])
        lines += ["  the wiki's own inference from:"] * statement["inference"]
        for source in statement["sources"]:
            where = ", ".join(filter(None, (file_and_line(source["path"], source["line"]), source["locator"])))
            lines.append(f"  {where}: “{shorten(source['quote'], 200)}”")
        lines += [f"  corrected by the owner in {SETTINGS}: {text}" for text in statement["corrections"]]
        lines += [f"  stale: {statement['stale']}"] * bool(statement["stale"])
    return "\n".join(lines + ["", dropped_as_text(answer)] * bool(answer["dropped"]))


def _when_linked(vault: Vault, use: Callable[[Files], dict[str, Any]]) -> dict[str, Any]:
    """Call `use` with the store, first updating it from the cache alone if anything has changed."""
    if answer := peek(vault, lambda files: use(files) if is_linked(files.store, vault) else None):
        return answer
    from pipeline.commands.builder import build
    from pipeline.engine.session import SURVEY

    answers: list[dict[str, Any]] = []
    session = build(vault, mode=SURVEY, then=lambda files: answers.append(use(files)))
    if not answers:
        raise Halted(session.exit_code or 1)
    return answers[0]


def _drops(store: Store, sources: Iterable[str]) -> list[dict[str, Any]]:
    found = ((path, drop) for path in sorted(sources) for drops in store.rows(DROPS, path) for drop in drops)
    return [{"path": path, **asdict(drop)} for path, drop in found]


def _find_page(vault: Vault, notes: Notes, name: str) -> str:
    """Find a page by its path (relative to here, the vault or wiki/), else by its source, name, title or alias."""
    from_here = Path(os.path.relpath(Path(name).resolve(), vault.root)).as_posix() if Path(name).is_file() else ""
    paths = (f"{folder}{name}{suffix}" for folder in ("", f"{vault.wiki}/") for suffix in ("", ".md"))
    pages = (path for path in (from_here, *paths) if path.startswith(f"{vault.wiki}/") and path.endswith(".md"))
    found = [path for path in pages if posixpath.normpath(path) == path and vault.holds(path)][:1]
    if not found and notes.files:
        store = notes.files.store
        found = [row[0] for row in store.rows(PAGE_OF_SOURCE, from_here or name) if vault.holds(row[0])]
        found = found or [path for path in store.rows(CALLED, name_key(name)) if vault.holds(path)]
    if not found:  # a page that the next build would remove, or one of the user's
        links = open_links(vault, notes, f"{vault.wiki}/")
        if from_here or vault.is_file(name):
            found = [path for path in links.edges if notes.get(path).resource in {from_here or name, name}]
        found = found or links.meant(name)
    found = [path for path in found if not path.startswith(f"{vault.wiki}/sources/")] or found
    if len(found) != 1:
        raise UsageError(f"`{name}` could be {' or '.join(found)}." if found else f"There is no page `{name}`.")
    if not notes.get(found[0]).stamp:
        raise UsageError(f"{found[0]} is not a generated page.")
    return found[0]


def _bare(markdown: str) -> str:
    return plain(markdown).replace("\\", "").replace("`", "").replace("&lt;", "<").removeprefix("- ")


def _why_stale(sources: list[Citation], expected: Expected, *, is_known: bool) -> str | None:
    for source in sources:
        if not source.line:
            return f"its quote is no longer in {source.source or 'any source'}"
        if source.source in expected.uncompiled and not is_known:
            return f"{source.source}: {expected.uncompiled[source.source]}"
    return None if is_known else "the next build will word it differently, or leave it out"


def _stamp_due(store: Store, path: str, note: Note) -> str | None:
    if note.kind != "overview":
        return next(iter(store.rows(STAMP, path)), None)
    from pipeline.link.tables import GUIDE, PAGE  # slow to import; lint leaves the overview out, so it is not in STAMP

    return next((page.own_stamp for table in (PAGE, GUIDE) for page in store.rows(table, path)), None)


def _page_reasons(path: str, note: Note, cited: list[Citation], expected: Expected, store: Store) -> list[str]:
    reasons = [message for rule, _, message in note.faults if rule in ("edited-page", "conflict-markers")]
    for source in sorted({note.resource, *(citation.source for citation in cited)} - {""}):
        if not store.has(PAGE_OF_SOURCE, source):
            reasons.append(f"{source} is gone, or cannot be read.")
        elif source in expected.uncompiled:
            reasons.append(f"{source}: {expected.uncompiled[source]}.")
    if not reasons and path in expected.waiting:
        reasons.append(f"The page waits for a model call: {expected.waiting[path]}.")
    if not reasons and not is_current(note, _stamp_due(store, path, note)):
        cause = store.stale(WRITE).get(path, "")
        cause = "" if cause.startswith(path) else cause and f": {cause}"
        reasons.append(f"Its claims, its links or the settings have changed since it was written{cause}.")
    return reasons
