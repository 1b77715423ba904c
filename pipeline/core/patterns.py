"""Regular expressions that are compiled on first use. Compiling them all would take a sixth of a hook's time."""

import re
from typing import Any, cast


class _Uncompiled:
    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> Any:
        found = vars(self)[name] = getattr(re.compile(self.pattern, self._flags), name)
        return found


def on_first_use(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Use the result's own methods: it cannot be passed to the functions of `re`."""
    return cast("re.Pattern[str]", _Uncompiled(pattern, flags))
