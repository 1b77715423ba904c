"""Take out of an assistant's words what only repeats the wiki, which must not come back as new evidence."""

from collections.abc import Iterable

from pipeline.core.words import figures, is_negated, sentences, terms

ECHO = "[recalled from the wiki]"
_REPORTING = terms(
    """according already before chose chosen conversation decided decision earlier last log memory noted notes
    previous previously project recall recorded remember reminder says session shows time wiki yes"""
)
_MIN_TERMS = 2


class Echoes:
    def __init__(self, recalled: Iterable[str]) -> None:
        # A tool's result may be JSON, in which a line ends in two characters.
        lines = {line for text in recalled for line in text.replace("\\n", "\n").splitlines()}
        said = {line[start:stop] for line in lines for start, stop in sentences(line)}
        self._known = [(terms(text), figures(text), is_negated(text)) for text in said | lines]

    def without(self, text: str) -> str:
        for start, stop in reversed(list(sentences(text)) if self._known else []):
            if self._is_echo(text[start:stop]):
                text = text[:start] + ECHO + text[stop:]
        return text

    def _is_echo(self, sentence: str) -> bool:
        """One new word, figure or negation may be a change of mind, so then the sentence stays."""
        said, numbers, negated = terms(sentence) - _REPORTING, figures(sentence), is_negated(sentence)
        return len(said) >= _MIN_TERMS and any(
            said <= known and numbers <= known_numbers and negated == known_negated
            for known, known_numbers, known_negated in self._known
        )
