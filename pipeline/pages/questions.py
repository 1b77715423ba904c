"""questions.md: the list of what the wiki could not answer, which people and `query` both write."""

import re
from collections.abc import Iterator

from pipeline.core.secrets import redact
from pipeline.core.words import words
from pipeline.pages import safe
from pipeline.vault.layout import QUESTIONS, Vault

_OPEN = re.compile(rb"(?m)^(?:\xef\xbb\xbf)?[-*+] (?!\[[xX]\])(?:\[(?P<box> )\] )?(?P<text>\S[^\r\n]*)")
_HEAD = (
    "# Questions\n\nThe wiki could not answer these. `wikimake backfill` sends the unticked ones to a web search.\n\n"
)


def open_questions(vault: Vault) -> list[tuple[int, str]]:
    """The line and the text of each unticked item."""
    return [(item.string.count(b"\n", 0, item.start()) + 1, text) for item, text in _items(vault)]


def add_question(vault: Vault, question: str) -> None:
    if words(question) not in (words(text) for _, text in _items(vault)):
        old = _read(vault)
        lead = _HEAD if not old else "" if old.endswith(b"\n") else "\n"
        with (vault.root / QUESTIONS).open("ab") as file:
            file.write(f"{lead}- [ ] {safe.at_line_start(safe.inline(question))}\n".encode())


def tick_question(vault: Vault, question: str) -> None:
    """In place, so that an item which another process is adding is not lost."""
    for item, text in _items(vault):
        if item["box"] and words(text) == words(question):
            with (vault.root / QUESTIONS).open("r+b") as file:
                file.seek(item.start("box"))
                file.write(b"x")


def _items(vault: Vault) -> Iterator[tuple[re.Match[bytes], str]]:
    data = _read(vault)
    # Redacted as a whole, since a private passage may span items.
    public = redact(data.decode(errors="replace")).encode().split(b"\n")
    for item in _OPEN.finditer(data):
        if shown := _OPEN.match(public[data.count(b"\n", 0, item.start())]):
            yield item, safe.unescape(shown["text"].decode()).strip()


def _read(vault: Vault) -> bytes:
    return vault.read_bytes(QUESTIONS) if vault.holds(QUESTIONS) else b""
