"""Work out, from the linked wiki, what its pages should be and where its knowledge is weak."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from pipeline.core.data_model import Claim, is_retired
from pipeline.core.phrasing import count, shorten
from pipeline.core.words import opens_with, singular
from pipeline.explain.plan import view_of
from pipeline.explain.subjects import Subject
from pipeline.link import tables
from pipeline.link.linker import Linked
from pipeline.link.shared_queries import GAP
from pipeline.link.topics import Topic
from pipeline.link.view import View, topic_settings
from pipeline.lint.expected import Expected, Remark
from pipeline.pages.names import PageRef
from pipeline.pages.page import Page
from pipeline.store.queries import Node, Table, query
from pipeline.store.results import DATES, PAGE_OF_SOURCE, REMARKS
from pipeline.vault.file_types import BINARY, is_converted, kind_of
from pipeline.vault.layout import RAW, SETTINGS
from pipeline.vault.settings import Settings
from pipeline.vault.settings import Topics as TopicSettings

_UNCOMPARED = "names or claims have not been compared"
_GAP_SOURCES = 3
_THIN_CLAIMS = 3
_SHARED_CLAIMS = 0.6
"""Two topics that have this share of their claims in common are probably one."""
_TITLED = Table[PageRef]("titled")  # a title, however it is spelled


def review(
    linked: Linked,
    pages: Sequence[Page],
    owed: Mapping[str, str],
    unreadable: Mapping[str, str],
    settings: Settings,
    unexplained: Sequence[Topic] | None = None,
) -> Expected:
    """Compute the expected state. `owed` maps files that await a reply to reasons; `unexplained` reuses `gaps`."""
    unexplained = gaps(linked) if unexplained is None else unexplained
    sources = [source for source, _ in linked.sources.values()]
    passages = sum(source.coverage.passages for source in sources)
    waiting = {linked.pages[t].path: "its claims changed" for t, article in linked.articles.items() if article.waiting}
    return replace(
        of_this_run(owed, linked.sources, unreadable, settings),
        stamps={page.path: page.own_stamp for page in pages},
        sources={path: named.path for path, (_, named) in linked.sources.items()},
        waiting=waiting | of_this_run(owed, linked.sources, unreadable, settings).waiting,
        dates={named.path: _dates(topic, linked) for topic, named in linked.pages.items()},
        remarks=[
            *_of_sources(linked),
            *_of_topics(linked),
            *dict.fromkeys(_duplicates(linked, settings.topics)),
            *_gaps(linked, unexplained),
        ],
        passages_covered=round(sum(source.coverage.covered for source in sources) / passages, 3) if passages else None,
    )


def of_this_run(
    owed: Mapping[str, str], sources: Container[str], unreadable: Mapping[str, str], settings: Settings
) -> Expected:
    """The part of the expected state that comes from this run and the settings, not from a stored query."""
    waiting = {path: why for path, why in owed.items() if path.startswith(f"{settings.output}/")}
    return Expected(
        uncompiled={path: why for path, why in owed.items() if path in sources or kind_of(path) in BINARY},
        waiting=waiting | ({f"{settings.output}/index.md": _UNCOMPARED} if settings.output in owed else {}),
        unreadable=dict(unreadable),
        severities=dict(settings.lint.severity),
        not_secrets=settings.lint.not_secrets,
        max_age_days=settings.lint.max_age_days,
    )


@query(tables.HINTED)
def review_source(node: Node) -> None:
    view = View(node, sources=[node.key])
    source, named = view.sources[node.key]
    node.add(PAGE_OF_SOURCE, node.key, (named.path, source.coverage.passages, source.coverage.covered))
    _add_remarks(node, _of_sources(view))


@query(tables.TOPIC)
def review_topic(node: Node) -> None:
    view = view_of(node, topics=[node.key])
    topic, unexplained = view.topic(node.key), gaps(view)
    if unexplained:
        node.add(GAP, f"{10**9 - len(topic.sources):010} {node.key}", (node.key, topic.names[0]))
    _add_remarks(node, [*_of_topics(view), *_gaps(view, unexplained)])
    if named := view.pages.get(topic):
        node.add(DATES, named.path, _dates(topic, view))
        node.add(_TITLED, _spelled(named), named)
        _add_remarks(node, _as_duplicates(_sharing_claims(topic, view), topic_settings(node)))


@query(_TITLED)
def review_title(node: Node) -> None:
    _add_remarks(node, _as_duplicates(_neighbours(node.rows(_TITLED, node.key)), topic_settings(node)))


def _add_remarks(node: Node, remarks: Iterable[Remark]) -> None:
    for remark in remarks:
        node.add(REMARKS, node.key, remark)


def quoted(claim: Claim) -> str:
    where = f", {claim.locator}" if claim.locator else f":{claim.line}"
    said = claim.correction if claim.is_corrected else claim.quote
    return f"“{shorten(said, 300)}” ({claim.source}{where}, {claim.date or 'undated'})"


def mark_of(claim: Claim) -> str:
    """The prefix of a claim's footnote mark, used to find its line on a page."""
    return f"[^{claim.id[:4]}"


def gaps(linked: Linked) -> list[Topic]:
    """The topics that several sources name and none explains, most named first."""

    def is_explained(topic: Topic) -> bool:
        if _is_story_or_theme(topic):
            return True
        overviews = (claim for claim in topic.claims if claim.aspect == "overview")
        return any(linked.topics.of(c)[0] is topic or opens_with(c.text, topic.names[0]) for c in overviews)

    unexplained = (t for t in linked.topics.topics if len(t.sources) >= _GAP_SOURCES and not is_explained(t))
    named = (topic for topic in unexplained if len({claim.source for claim in topic.claims}) >= _GAP_SOURCES)
    return sorted(named, key=lambda topic: -len(topic.sources))


def _is_story_or_theme(topic: Topic) -> bool:
    """Stories and themes draw their claims from other subjects, so no source is expected to define them."""
    return isinstance(topic, Subject) and topic.sort in ("story", "theme")


def _line_in(path: str, line: int) -> int:
    return 1 if is_converted(path) else line


def _dates(topic: Topic, linked: Linked) -> dict[str, int]:
    ended = linked.standing.ended_by
    return dict(Counter([c.date for c in topic.claims if c.date and c.id not in ended and not is_retired(c.status)]))


def _of_sources(linked: Linked) -> Iterator[Remark]:
    for source, named in linked.sources.values():
        for line in source.faults.secret_lines:
            advice = "No request or page has it, but git would: remove it, and revoke it if it was ever committed"
            yield "secret", source.path, line, f"This looks like a credential. {advice}."
        if line := source.faults.conflict_line:
            yield "conflict-markers", source.path, line, "A merge left conflict markers. Resolve the conflict."
        if source.waiting:
            continue
        for line, size in source.coverage.uncovered:
            advice = "If they matter, say so under `What matters` in prompts/schema.md"
            yield (
                "uncovered",
                source.path,
                _line_in(source.path, line),
                f"No claim rests on these {size:,} characters. {advice}.",
            )
        if not (source.claims or source.set_aside):
            yield "thin-page", named.path, 1, f"{source.path} gave no claims. Remove it if it holds nothing to keep."


def _of_topics(linked: Linked) -> Iterator[Remark]:
    told = set()
    for topic, named in linked.pages.items():
        if len(topic.claims) <= _THIN_CLAIMS and len(topic.sources) == 1:
            rests = f"The page rests on {count(len(topic.claims), 'claim')} of one source"
            yield "thin-page", named.path, 1, f"{rests}. Add a source, or raise `min_claims` in {SETTINGS}."
        for one, other in linked.standing.conflicts_of([claim.id for claim in topic.claims]):
            if (one.id, other.id) not in told:
                told.add((one.id, other.id))
                # By which to find it on the page.
                place = f"{mark_of(one)}\n{mark_of(other)}\ndisagreements" if isinstance(topic, Subject) else "| “"
                advice = f"Correct a source, or settle it in a dated note under {RAW}/"
                yield "open-conflict", named.path, place, f"{quoted(one)} conflicts with {quoted(other)}. {advice}."


def _duplicates(linked: Linked, settings: TopicSettings) -> Iterator[Remark]:
    spelled = defaultdict(list)
    for named in linked.pages.values():
        spelled[_spelled(named)].append(named)
    yield from _as_duplicates((pair for pages in spelled.values() for pair in _neighbours(pages)), settings)
    yield from _as_duplicates((pair for topic in linked.pages for pair in _sharing_claims(topic, linked)), settings)


def _spelled(named: PageRef) -> str:
    return singular(re.sub(r"[ _-]", "", named.title.lower()))


def _neighbours(pages: Iterable[PageRef]) -> Iterable[tuple[PageRef, PageRef]]:
    return pairwise(sorted(pages, key=lambda page: page.path))


def _sharing_claims(topic: Topic, linked: Linked) -> Iterator[tuple[PageRef, PageRef]]:
    named, size = linked.pages[topic], len(topic.claims)
    for other, both in Counter(other for claim in topic.claims for other in linked.topics.of(claim)).items():
        is_near = both >= _SHARED_CLAIMS * size and other in linked.pages and named.path < linked.pages[other].path
        is_alike = is_near and _is_story_or_theme(topic) == _is_story_or_theme(other)
        if is_alike and both >= _SHARED_CLAIMS * (size + other.counts[0] - both):
            yield named, linked.pages[other]


def _as_duplicates(pairs: Iterable[tuple[PageRef, PageRef]], settings: TopicSettings) -> Iterator[Remark]:
    for one, other in pairs:
        names = [one.title, other.title]
        if not any({*map(str.lower, names)} <= {*map(str.lower, apart)} for apart in settings.separate):
            advice = f"Add {names} to `merge` or to `separate` in {SETTINGS}"
            yield "duplicate-topic", one.path, 1, f"The page may be the same topic as {other.path}. {advice}."


def _gaps(linked: Linked, topics: Sequence[Topic]) -> Iterator[Remark]:
    for topic in topics:
        first, page = topic.claims[0], linked.pages.get(topic)
        message = f"{len(topic.sources)} sources name “{topic.names[0]}”, and none explains it. Add one that does."
        yield (
            ("gap", page.path, 1, message)
            if page
            else ("gap", first.source, _line_in(first.source, first.line), message)
        )
