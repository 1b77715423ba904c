"""Run every rule that needs no model, on a vault of ours or on any folder of Markdown."""

from collections.abc import Collection, Iterator, Mapping
from datetime import date, timedelta

from pipeline.core.digests import digest_texts
from pipeline.core.phrasing import count, shorten
from pipeline.lint.expected import Expected, is_linked, load_expected
from pipeline.lint.findings import Finding, Health, Verdict, judge
from pipeline.lint.freshness import stale_findings
from pipeline.lint.leaks import is_allowed
from pipeline.lint.links import Links, is_markdown
from pipeline.lint.parsed_files import Notes
from pipeline.pages.questions import open_questions
from pipeline.store.database import fact, set_fact
from pipeline.store.files import ANY_FILE, Files
from pipeline.store.nodes import FILE, Recorder
from pipeline.store.queries import Table
from pipeline.store.results import DEEP_REMARKS
from pipeline.vault.layout import QUESTIONS, Vault

Edges = Mapping[str, Mapping[str, int]]
_VERDICT = Table[Verdict]("lint verdict")


def orphans(edges: Edges) -> list[str]:
    return sorted(edges.keys() - {target for targets in edges.values() for target in targets})


def reachable(edges: Mapping[str, Collection[str]], start: str) -> set[str]:
    seen, ahead = {start}, [start]
    while ahead:
        new = set(edges.get(ahead.pop(), ())) - seen
        seen |= new
        ahead += new
    return seen


def shape_findings(edges: Edges) -> Iterator[Finding]:
    for path in orphans(edges):
        yield Finding("orphan", path, 1, "No other page links here. Link to it from a related page's Notes.")
    for path, targets in edges.items():
        for target, line in targets.items():
            if path not in edges[target]:
                yield Finding("missing-backlink", path, line, f"{target} does not link back. Add a link to its Notes.")


def health(edges: Edges, covered: float | None = None) -> Health:
    either_way = {path: set(targets) for path, targets in edges.items()}
    for path, targets in edges.items():
        for target in targets:
            either_way[target].add(path)
    unseen, components = set(edges), 0
    while unseen:
        unseen -= reachable(either_way, unseen.pop())
        components += 1
    links = sum(map(len, edges.values())) / (len(edges) or 1)
    return Health(len(edges), round(links, 2), len(orphans(edges)), components, covered)


def open_links(vault: Vault, notes: Notes, folder: str = "") -> Links:
    """A link checker for the Markdown files below `folder`."""
    files = vault.files("")
    if folder and (vault.root / folder).is_symlink():  # such as a wiki on another drive
        files += vault.files(folder.rstrip("/"))
    checked = [path for path in files if path.startswith(folder) and is_markdown(path) and vault.is_file(path)]
    return Links(files, checked, notes, vault.holds)


def lint_folder(vault: Vault) -> Verdict:
    """Check only the links and front matter of a folder. Nothing is written."""
    notes = Notes(vault, is_vault=False)
    links = open_links(vault, notes)
    return judge([*links.check(), *_faults(links, notes)], {}, health(links.edges))


def lint_if_linked(vault: Vault, files: Files) -> Verdict | None:
    """Lint a vault without running a query. None if the store does not know what the pages should be."""
    is_known = is_linked(files.store, vault) and not load_expected(files.store, whole=False).lacks_verdicts
    return lint_stored(vault, files) if is_known else None


def lint_stored(vault: Vault, files: Files) -> Verdict:
    """Lint a vault, reusing today's verdict unless a file has been added, removed or changed."""
    store, notes = files.store, Notes(vault, is_vault=True, files=files)
    mark = digest_texts(date.today().isoformat(), fact(store.db, "expected"), *vault.files(""))

    def look(node: Recorder) -> Verdict:
        node.depend(FILE, ANY_FILE)
        node.depend(DEEP_REMARKS)
        verdict = lint_vault(vault, load_expected(store), notes)
        node.is_provisional = notes.has_unwatched
        return verdict

    if fact(store.db, "linted") != mark:
        store.mark(_VERDICT.name, [""], "")
        set_fact(store.db, "linted", mark)
    return store.remembered(_VERDICT, "", look)


def lint_vault(vault: Vault, expected: Expected, notes: Notes | None = None) -> Verdict:
    notes = notes or Notes(vault, is_vault=True)
    links = open_links(vault, notes, f"{vault.wiki}/")
    pages = {path: notes.get(path) for path in links.edges}
    indexes = {path for path, note in pages.items() if path == vault.index or (note.stamp and note.kind == "index")}
    # The overview lists the open questions, and asking one must not fail the next commit.
    overviews = {path for path, note in pages.items() if note.stamp and note.kind == "overview"}
    judged = {path: note for path, note in pages.items() if path not in overviews}
    findings = [*links.check(), *_faults(links, notes), *stale_findings(vault, judged, notes, expected)]
    lists = {path for path, note in pages.items() if note.stamp and note.kind in ("timeline", "disagreements")}
    listed = reachable({path: links.edges[path] for path in indexes | lists}, vault.index)
    findings += (
        Finding("not-in-index", path, 1, "The index does not lead here. Run `wikimake build`.")
        for path in (pages.keys() & expected.stamps.keys()) - listed
    )
    # Every page is in the index, so its links say nothing about the wiki's shape.
    aside = indexes | overviews | lists | {vault.log, *(path for path, note in pages.items() if note.kind == "pointer")}
    edges = {
        p: {t: line for t, line in to.items() if t not in aside} for p, to in links.edges.items() if p not in aside
    }
    findings += [*shape_findings(edges), *_remarks(vault, expected), *_old_claims(expected), *_open_questions(vault)]
    findings = [
        f for f in findings if f.rule != "secret" or not is_allowed(vault, f.path, f.line, expected.not_secrets)
    ]
    return judge(findings, expected.severities, health(edges, expected.passages_covered))


def _faults(links: Links, notes: Notes) -> Iterator[Finding]:
    for path in links.edges:
        yield from (Finding(rule, path, line, message) for rule, line, message in notes.get(path).faults)


def _remarks(vault: Vault, expected: Expected) -> Iterator[Finding]:
    for rule, path, place, message in expected.remarks:
        if isinstance(place, str):
            data = vault.read_bytes(path) if vault.is_file(path) else b""
            start = next((data.find(text) for text in place.encode().split(b"\n") if text in data), 0)
            place = data.count(b"\n", 0, start) + 1
        yield Finding(rule, path, place, message)


def _old_claims(expected: Expected) -> Iterator[Finding]:
    limit = (date.today() - timedelta(days=expected.max_age_days)).isoformat()
    for path, dates in expected.dates.items():
        if old := {day: claims for day, claims in dates.items() if day < limit[: len(day)]}:
            message = f"The page has {count(sum(old.values()), 'claim')} from before {limit}, the oldest of {min(old)}."
            yield Finding("old-claims", path, 1, f"{message} Check that they still hold.")


def _open_questions(vault: Vault) -> Iterator[Finding]:
    for line, text in open_questions(vault):
        message = f"The wiki could not answer “{shorten(text, 200)}” Add a source that does, and tick it off."
        yield Finding("gap", QUESTIONS, line, message)
