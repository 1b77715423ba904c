"""The request that turns a stretch of conversation into an entry of a daily log."""

from dataclasses import dataclass

from pipeline.model.replies import Reply
from pipeline.model.requests import Request


class Captured(Reply):
    context: str


@dataclass(frozen=True)
class Capture(Request[Captured]):
    name, role, shape = "capture", "extract", Captured

    text: str
