"""Group the passages of an article under their headings."""

from collections.abc import Sequence
from dataclasses import replace

from pipeline.backends import is_offline
from pipeline.core.words import terms
from pipeline.link.articles import Article, Passage
from pipeline.link.prose import Prose
from pipeline.model.build_requests import GROUPS
from pipeline.pages import safe

_FLAT_SECTIONS = 10
"""With more sections than this, an article files them under their groups' headings."""


def section_blocks(article: Article, title: str, prose: Prose) -> list[str]:
    """The article's sections as Markdown. Parts are written separately, so equal headings are merged here."""
    sections: dict[tuple[str, str], list[Passage]] = {}
    nested = article.parts > 1 and len({passage.heading for passage in article.passages}) > _FLAT_SECTIONS
    passages = article.passages
    if nested or not any(passage.heading for passage in passages):  # otherwise keep the model's order
        passages = sorted(passages, key=lambda passage: list(GROUPS).index(passage.group))
    for passage in passages:
        group = prose.writer.label(GROUPS[passage.group])
        heading = safe.heading(passage.heading) if passage.heading else group
        sections.setdefault((group if nested else "", heading.casefold()), []).append(passage)
    blocks, last_group = [], ""
    for (group, _), members in sections.items():
        heading = (
            safe.heading(members[0].heading) if members[0].heading else prose.writer.label(GROUPS[members[0].group])
        )
        if group != last_group:
            blocks.append(f"## {group}")
        if not nested:
            blocks.append(f"## {heading}")
        elif heading != group or group == last_group:
            blocks.append(f"### {heading if heading != group else prose.writer.label('Further points')}")
        last_group = group
        for passage in _home_first(members, title):
            blocks += passage_blocks(passage, prose)
    return blocks


def _home_first(passages: Sequence[Passage], title: str) -> Sequence[Passage]:
    """Put the paragraphs from the source named after the topic first. Only offline paragraphs can be reordered."""
    if not all(is_offline(passage.maker) for passage in passages):
        return passages
    paragraphs = sorted(
        (paragraph for passage in passages for paragraph in passage.paragraphs),
        key=lambda paragraph: (not terms(title) <= terms(paragraph[0].claims[0].title), paragraph[0].claims[0].order),
    )
    return [replace(passages[0], paragraphs=paragraphs)]


def passage_blocks(passage: Passage, prose: Prose) -> list[str]:
    if not passage.maker:
        return [prose.listing((paragraph[0].claims[0] for paragraph in passage.paragraphs), dated=True)]
    blocks, speaker = [], ""
    for paragraph in passage.paragraphs:
        # Verbatim sentences say "we" and "now", so name their source and date first.
        said_by = prose.attribution(paragraph[0].claims[0]) if is_offline(passage.maker) else ""
        opening, speaker = f"**{said_by}:** " if said_by != speaker else "", said_by
        blocks += [opening + prose.paragraph(paragraph), *prose.snippets(paragraph)]
    return blocks
