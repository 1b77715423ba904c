"""Arrange claims, unchanged, as summaries, articles and connections."""

import re
from collections.abc import Sequence
from itertools import groupby

from pipeline.backends.offline.cues import DEFINES
from pipeline.core.words import stem, terms, words
from pipeline.model.replies import (
    DraftArticle,
    DraftConnection,
    DraftParagraph,
    DraftSection,
    DraftStatement,
    Summary,
)
from pipeline.model.requests import GROUPS, RollUp, ShownClaim, WriteConnection, WriteLead, WritePart

_PARAGRAPH_CLAIMS = 4
_RELATES = re.compile(
    r"(?i)\b(?:us(?:es|ing)|depends?|requires?|rel(?:y|ies)|replac\w+|instead|unlike|than|enables?|causes?|prevents?|provides?"
    r"|implements?|guarantees?|based on|built on|calls?|returns?|raises?|needs?|powers?|feeds?|stores?|versus|vs)\b"
)


def roll_up(request: RollUp) -> Summary:
    """The opening, and the later sentence that has most in common with the title."""
    first, *rest = request.summaries
    title = terms(request.title)
    fitting = [summary for summary in rest if len(terms(summary) & title) >= min(2, len(title)) > 0]
    return Summary(summary=" ".join([first, *fitting[:1]]))


def write_part(request: WritePart) -> DraftArticle:
    opening = max(
        request.claims,
        key=lambda claim: _as_opening(claim.text, claim.group, request.topic) + _fitness(claim, request.topic),
    )
    rest = [claim for claim in request.claims if claim is not opening or not request.whole or claim.kind == "snippet"]
    sections = []
    for _, members in groupby(rest, lambda claim: claim.group):
        paragraphs = []
        for _, same in groupby(
            members, lambda claim: (claim.title, claim.date, claim.project, claim.kind == "proposal")
        ):
            paragraphs += _paragraphs(list(same))
        sections.append(DraftSection(heading="", paragraphs=paragraphs))
    return DraftArticle(lead=[DraftStatement(text=_sentence(opening), claims=[opening.number])], sections=sections)


def write_lead(request: WriteLead) -> DraftParagraph:
    groups = {heading: group for group, heading in GROUPS.items()}
    best = max(request.points, key=lambda point: _as_opening(point.text, groups[point.group], request.topic))
    return DraftParagraph(statements=[DraftStatement(text=best.text, claims=[best.number])])


def write_connection(request: WriteConnection) -> DraftConnection:
    relating = [claim for claim in request.claims if _relates(claim.text, request.first, request.second)]
    statements = [DraftStatement(text=_sentence(claim), claims=[claim.number]) for claim in relating]
    return DraftConnection(related=len(relating) > 1, statements=statements if len(relating) > 1 else [])


def _paragraphs(claims: Sequence[ShownClaim]) -> list[DraftParagraph]:
    paragraphs: list[list[DraftStatement]] = [[]]
    for claim in claims:
        paragraphs[-1].append(DraftStatement(text=_sentence(claim), claims=[claim.number]))
        if claim.kind == "snippet" or len(paragraphs[-1]) == _PARAGRAPH_CLAIMS:
            paragraphs.append([])
    return [DraftParagraph(statements=statements) for statements in paragraphs if statements]


def _sentence(claim: ShownClaim) -> str:
    """List items seldom end in a full stop, and need one to stand in a paragraph."""
    return claim.text if re.search(r"[.!?:。！？][\"')”]*$", claim.text) else f"{claim.text}."


def _as_opening(text: str, group: str, topic: str) -> float:
    """Highest for a short sentence that starts with the topic and says what it is."""
    name = terms(topic)
    defines = DEFINES.match(text)
    subject = terms(defines[0]) if defines else frozenset()
    early = name <= {stem(word) for word in words(text)[: len(name) + 2]}
    return (
        (4 if name == subject else 1) * (bool(name) and name <= subject and len(subject) <= len(name) + 1)
        + 2 * early
        + (name <= terms(text))
        + {"decisions": 1.5, "overview": 1.5, "retired": -4}.get(group, 0)
        - abs(len(text) - 130) / 250
    )


def _fitness(claim: ShownClaim, topic: str) -> float:
    is_home = terms(topic) <= terms(claim.title)
    opens_home = is_home and claim.group == "overview" and claim.number == 1
    return (
        1.5 * is_home + 2 * opens_home - 4 * (claim.kind == "snippet") - 4 * claim.disputed - (claim.kind == "proposal")
    )


def _relates(text: str, first: str, second: str) -> bool:
    """Whether a verb of relation stands between the two names."""
    found = words(text)
    stems = [stem(word) for word in found]
    wanted = [stem(words(name)[-1]) for name in (first, second) if words(name)]
    places = sorted(stems.index(word) for word in wanted if word in stems)
    return len(places) == 2 and bool(_RELATES.search(" ".join(found[places[0] + 1 : places[1]])))
