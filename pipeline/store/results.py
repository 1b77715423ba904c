"""The tables that commands read when a build is over. It imports nothing slow."""

import re
import unicodedata
from typing import TYPE_CHECKING, Any

from pipeline.store.queries import Table

if TYPE_CHECKING:
    from pipeline.core.data_model import Dropped

Remark = tuple[str, str, int | str, str]
"""A finding's rule, path, place and message. A place that is text is looked for in the file, line by line."""

WRITE = "write page"
"""The name of the nodes that mark a page as needing to be checked against the disk."""

# By a page's path.
SAID = Table[list[tuple[Any, ...]]]("said")  # each statement's Markdown, and then its fields
STAMP = Table[str]("stamp")
DATES = Table[dict[str, int]]("dates")
WAITING = Table[str]("waiting")

# By a source's path.
PAGE_OF_SOURCE = Table[tuple[str, int, int]]("page of source")  # and its passages, all and covered
DROPS: "Table[tuple[Dropped, ...]]" = Table("drops")

CALLED = Table[str]("called")  # the `name_key` of a page's file name, title or alias
REMARKS = Table[Remark]("remarks")  # the topic or source that they are on
DEEP_REMARKS = Table[list[Remark]]("lint deep")
WARNINGS = Table[str]("warnings")
USED = Table[bool]("used")  # a file of the cache


def name_key(name: str) -> str:
    """A name less its case and word separators. C, C++ and C# stay three names."""
    return re.sub(r"[\s_'’-]", "", unicodedata.normalize("NFC", name).casefold())
