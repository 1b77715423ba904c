"""The job that makes only the pages which could differ from the last build's, and knows the others by their facts."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from pipeline.core.digests import digest_bytes, digest_texts
from pipeline.link.answers import LiveAnswer
from pipeline.link.drafts import Draft
from pipeline.link.keys import PageKeys, named_mark, with_connections
from pipeline.link.linker import Linked, write_articles, write_connections
from pipeline.link.recall import Memo, Recall
from pipeline.link.render import Drafter, Vocabulary, backlinks, finish
from pipeline.link.statements import Statement
from pipeline.model.jobs import Job, together
from pipeline.pages.names import NameRecords
from pipeline.pages.page import KeptPage, Page
from pipeline.pages.pen import Style

_NAMES = "names"
_MOST_NEW_NAMES = 200


@dataclass
class Refreshed:
    made: list[Page] = field(default_factory=list)
    kept: list[Page] = field(default_factory=list)
    """On disk as they should be."""
    statements: dict[str, dict[str, Statement]] = field(default_factory=dict)
    """Of the pages that were made, by their Markdown."""


def refresh_pages(
    linked: Linked,
    records: NameRecords,
    style: Style,
    answers: Sequence[LiveAnswer],
    recall: Recall,
    on_disk: Callable[[str], bytes],
    limit: int,
    *,
    traced: bool,
    hash_on_disk: Callable[[str], str] | None = None,
) -> Job[Refreshed]:
    """`traced` asks for the statements too. `hash_on_disk` spares reading the pages."""
    hash_on_disk = hash_on_disk or (lambda path: digest_bytes(on_disk(path)))
    vocabulary = Vocabulary(linked)
    hashes, has_new_name = PageKeys(linked, vocabulary, recall), _renamed(vocabulary, recall, on_disk)
    article_keys = {topic: hashes.article(topic) for topic in linked.pages}
    # In one wave with the connections, since with batches a wave may take a day.
    stale = [topic for topic, key in article_keys.items() if not recall.get(key)]
    yield from together([write_articles(linked, stale, limit), write_connections(linked, records, limit, recall)])

    drafter = Drafter(linked, vocabulary, style, answers)
    keys = {named.path: hashes.sources[path] for path, (_, named) in linked.sources.items()}
    keys |= {named.path: hashes.connection(connection, named) for connection, named in linked.connections}
    keys |= {linked.pages[t].path: with_connections(key, drafter.connections[t]) for t, key in article_keys.items()}
    known: dict[str, Memo] = {}
    for path, key in keys.items():
        memo = recall.get(f"page {key}")
        if memo and hash_on_disk(path) == memo[1]["text"] and not has_new_name(path):
            known[path] = memo
    drafts: dict[str, Draft] = {}

    def draft(paths: Iterable[str]) -> Job[None]:
        wanted = set(paths)
        unwritten = [t for t, named in linked.pages.items() if named.path in wanted and t not in linked.articles]
        yield from write_articles(linked, unwritten, limit)
        for path in (path for path in drafter.pages if path in wanted):
            drafts[path] = drafter.draft(path)
            if not traced:
                drafts[path].prose.said.clear()

    yield from draft(drafter.pages.keys() - known.keys())
    links = {path: memo[1]["links"] for path, memo in known.items()} | {p: each.links for p, each in drafts.items()}
    unseen = backlinks(drafter.pages, links)
    marks = {path: digest_texts(*map(named_mark, pages)) for path, pages in unseen.items()}
    yield from draft(path for path, memo in known.items() if memo[1]["backlinks"] != marks[path])

    result = Refreshed(statements={path: each.prose.said for path, each in drafts.items() if traced})
    result.kept += (KeptPage(p, memo[1]["front"], "", memo[1]["stamp"]) for p, memo in known.items() if p not in drafts)
    entries = {linked.pages[topic].path: article.entries for topic, article in linked.articles.items()}
    for path in list(drafts):
        each = drafts.pop(path)  # all drafts beside all pages would be most of a cold build's memory
        result.made.append(page := finish(each, unseen[path]))
        if path in keys:
            recall.put(f"page {keys[path]}", _facts(page, each, marks[path]), entries.get(path, ()))
    for topic, article in linked.articles.items():
        recall.put(article_keys[topic], None, article.entries)
    return result


def _facts(page: Page, draft: Draft, inbound: str) -> dict[str, Any]:
    text = digest_bytes(page.own_text.encode())
    return {"front": page.front, "stamp": page.own_stamp, "text": text, "links": draft.links, "backlinks": inbound}


def _renamed(vocabulary: Vocabulary, recall: Recall, on_disk: Callable[[str], bytes]) -> Callable[[str], bool]:
    """Whether a page may hold a name that has come to link elsewhere, or no longer links. It errs towards yes."""
    now = {"\n".join(words): named_mark(named) for words, named in vocabulary.anywhere.items()}
    before = memo[1] if (memo := recall.get(_NAMES)) else {}
    recall.put(_NAMES, now)
    changed = {name for name, _ in now.items() ^ before.items()}
    # What each form of a word has in it, however the page escapes it: "policies" has "polic".
    needles = [[run.removesuffix("y") for run in re.findall(r"[^\W_]+", name.casefold())] for name in changed]

    def has_one(path: str) -> bool:
        if not needles or len(needles) > _MOST_NEW_NAMES:
            return bool(needles)
        text = on_disk(path).decode(errors="replace").casefold()
        return any(all(needle in text for needle in name) for name in needles)

    return has_one
