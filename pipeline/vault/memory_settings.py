"""The settings under [memory]: how conversations are captured and recalled."""

from typing import Annotated

from pydantic import Field

from pipeline.vault.memory_choices import START_CHARS, START_CHARS_RANGE
from pipeline.vault.tables import Table


class Memory(Table):
    build_every_hours: Annotated[float, Field(ge=0, le=24)] = 1
    start_chars: Annotated[int, Field(ge=START_CHARS_RANGE[0], le=START_CHARS_RANGE[-1])] = START_CHARS
