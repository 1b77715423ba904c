"""Render statements and claims as Markdown, with their links, footnote marks and snippets."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from pipeline.core.data_model import OPINION, Claim, is_retired
from pipeline.link.statements import Statement, as_it_stands
from pipeline.pages import safe
from pipeline.pages.citations import CORRECTED, CitationWriter, Linkable

_KIND_LABELS = {
    "decision": "Decision",
    "lesson": "Lesson",
    "preference": "Preference",
    "proposal": "Proposal",
    "task": "Task",
}


class NamesBySource(Protocol):
    def __getitem__(self, source: str, /) -> Linkable: ...


class Prose:
    def __init__(self, pen: CitationWriter, names_by_source: NamesBySource) -> None:
        self.writer = self.pen = pen  # `pen` is its released name
        self._names = names_by_source
        self._printed: set[str] = set()
        self.said: dict[str, Statement] = {}
        """Each statement rendered so far, keyed by its Markdown."""

    def linked(self, text: str, source: str) -> str:
        return self.writer.prose(text, self._names[source])

    def names_in(self, statement: Statement) -> Linkable:
        return self._names[statement.claims[0].source]

    def alone(self, claim: Claim) -> Statement:
        return as_it_stands(claim)

    def statement(self, statement: Statement, most_marks: int | None = None) -> str:
        text = self.writer.prose(statement.text, self.names_in(statement))
        if any(claim.is_corrected for claim in statement.claims):
            text += f" *({self.writer.label(CORRECTED)})*"
        elif all(claim.trust == OPINION for claim in statement.claims):
            text += f" *({self.writer.label(OPINION)})*"
        # Directly after `!` or `^`, a footnote mark would read as an image or as an inline footnote.
        text += " " * text.endswith(("!", "^")) + "".join(
            dict.fromkeys(map(self.writer.cite, statement.claims[:most_marks]))
        )
        self.said[text] = statement
        return text

    def paragraph(self, statements: Sequence[Statement], most_marks: int | None = None) -> str:
        return safe.at_line_start(" ".join(self.statement(statement, most_marks) for statement in statements))

    def snippets(self, statements: Iterable[Statement]) -> list[str]:
        """The snippets that `statements` cite and that the page does not show yet."""
        new = {c.id: c for s in statements for c in s.claims if c.kind == "snippet" and c.id not in self._printed}
        self._printed.update(new)
        return [safe.snippet(claim.quote) for claim in new.values()]

    def claim(self, claim: Claim, *, dated: bool = False, labelled: bool = True) -> str:
        """Render a claim, prefixed with its kind and, if `dated`, its status, date and project."""
        tags = [self.writer.label(_KIND_LABELS[claim.kind])] if labelled and claim.kind in _KIND_LABELS else []
        if dated:
            tags += [
                safe.inline(tag)
                for tag in (claim.status if is_retired(claim.status) else "", claim.date, claim.project)
                if tag
            ]
        text = self.statement(self.alone(claim))
        return f"**{', '.join(tags)}:** {text}" if tags else safe.at_line_start(text)

    def attribution(self, claim: Claim) -> str:
        status = claim.status.lower() if is_retired(claim.status) else ""
        tags = (safe.inline(tag) for tag in (claim.project, status) if tag)
        kind = [self.writer.label("Proposal").lower()] * (claim.kind == "proposal" and not claim.status)
        return ", ".join([self.writer.source(claim), *tags, *kind])

    def listing(self, claims: Iterable[Claim], *, dated: bool = False) -> str:
        lines = []
        for claim in claims:
            is_choice = claim.kind in ("decision", "preference") or is_retired(claim.status)
            lines.append(f"- {self.claim(claim, dated=dated and is_choice)}")
            lines += [f"\n{block}\n" for block in self.snippets([as_it_stands(claim)])]
        return "\n".join(lines).rstrip()
