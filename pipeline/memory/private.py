"""Follow a private passage that the user opens in one turn and closes in a later one, or never."""

import re
from collections.abc import Sequence

from pipeline.core.secrets import REDACTED, has_unclosed_private
from pipeline.memory.turns import Turn

_ENDS_PRIVATE = re.compile(r"(?is)(?:(?!<private>).)*?(?<!`)</private>")


def close_private(turns: Sequence[Turn]) -> tuple[list[str], Turn | None]:
    """The texts, in which no passage runs past its turn, and the turn that opens one which is still open.

    Nothing is left of the turns after that one: the user may close it after they have been captured.
    """
    texts, opened = [turn.text for turn in turns], None
    for index, turn in enumerate(turns):
        if turn.speaker != "user":
            continue
        if opened is not None and _ENDS_PRIVATE.match(turn.text):
            texts[opened + 1 : index] = [REDACTED] * (index - opened - 1)
            texts[index], opened = f"<private>{turn.text}", None
        if has_unclosed_private(texts[index]):
            texts[index] += "</private>"
            opened = index if opened is None else opened
    if opened is None:
        return texts, None
    return texts[: opened + 1] + [""] * (len(texts) - opened - 1), turns[opened]
