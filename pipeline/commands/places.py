"""Say where in a source a passage stands."""

from pipeline.vault.formats import PLAIN, kind_of


def is_converted(source: str) -> bool:
    """Whether its lines are those of the text made from it, as a PDF's are, and not the file's own."""
    return kind_of(source) not in (*PLAIN, "code", "")


def file_and_line(source: str, line: int) -> str:
    """As an editor takes it. A line of 0 is one that was not found."""
    return source if is_converted(source) else f"{source}:{line or '?'}"
