"""Check a question that the user has typed."""

from pipeline.core.errors import UsageError
from pipeline.core.phrasing import one_line
from pipeline.core.secrets import redact
from pipeline.core.words import WORD

MAX_QUESTION_CHARS = 1_500


def as_question(text: str) -> str:
    """It is sent to a model or a search engine, and may be written to a file."""
    question = one_line(redact(text.encode(errors="replace").decode()))
    if not WORD.search(question) or len(question) > MAX_QUESTION_CHARS:
        raise UsageError(f"Give a question in words, of at most {MAX_QUESTION_CHARS:,} characters.")
    return question
