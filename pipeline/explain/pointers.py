"""The queries that leave a pointer at the old path of a page which was renamed or merged into another."""

from pipeline.explain.link_targets import prose_for
from pipeline.explain.page_queries import FILING, Filing
from pipeline.explain.plan import Wiki
from pipeline.explain.subjects import FORMER_KEYS
from pipeline.link import tables
from pipeline.link.drafts import Draft
from pipeline.link.view import add_draft
from pipeline.pages import safe
from pipeline.pages.names import PageRef
from pipeline.pages.templating import fill
from pipeline.store.queries import Node, Table, query
from pipeline.store.results import DATES

_MOVED = Table[str]("moved")  # by old path: the subject's id


@query(FORMER_KEYS)
def find_old_paths(node: Node) -> None:
    if node.has(tables.TOPIC_PAGES.names, node.key):
        for path in sorted({node.one(tables.LAST_PATH, key) for key in node.one(FORMER_KEYS, node.key)} - {""}):
            is_taken = node.has(DATES, path) or node.one(tables.IS_USERS, path)  # each subject's page has dates
            if not is_taken:
                node.add(_MOVED, path, node.key)


@query(_MOVED)
def lay_out_pointer(node: Node) -> None:
    wiki, old = Wiki(node), PageRef(node.key, node.key.rpartition("/")[2].removesuffix(".md"))
    subject, prose = wiki.subject(min(node.rows(_MOVED, node.key))), prose_for(wiki)(node.key)
    writer, new = prose.writer, wiki.pages[subject]
    blocks = [f"{writer.label('Moved to')} {writer.link(new)}."]
    body = fill("topic", title=safe.heading(old.title), label=writer.label, blocks=blocks, conflicts=[], lists=[])
    description = f"{node.one(tables.STYLE).words('Moved to')} {new.title}"
    draft = Draft(old, {"type": "pointer", "title": old.title, "description": description}, body, prose, [])
    add_draft(node, draft, has_backlinks=False)
    node.add(FILING, node.key, Filing(wiki.area_of(subject.claims), "pointer"))
