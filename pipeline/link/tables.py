"""The store tables that both formats use. The comments say what each table is keyed by."""

from dataclasses import dataclass
from typing import Any

from pipeline.core.data_model import Claim, Source
from pipeline.link.articles import Article
from pipeline.link.claim_statuses import Pair
from pipeline.link.drafts import LaidOutPage
from pipeline.link.topics import Topic
from pipeline.pages.citations import Style
from pipeline.pages.names import NameRequest, PageRef
from pipeline.pages.page import Page, Value
from pipeline.store.queries import Table
from pipeline.summarize.summaries import Summarized
from pipeline.vault.saved_answers import SavedAnswer

# What comes from outside the store.
STYLE = Table[Style]("style")
TOPIC_SETTINGS = Table[str]("topic settings")  # as JSON
OWNERS_WORD = Table[str]("trust and corrections")  # as JSON
PART_CHARS = Table[int]("part size")
PROMPT = Table[str]("prompt")  # by request name: a hash of its template, rules and model
FOLDER = Table[str]("wiki folder")
IS_USERS = Table[bool]("is the user's")  # by path
LAST_PATH = Table[str]("last path")  # by name record key
HAS_OVERVIEW = Table[bool]("has overview")  # by the overview's path
QUESTIONS = Table[list[str]]("questions")
SAVED_ANSWER = Table[SavedAnswer]("saved answer")  # by the saved answer's path


@dataclass(frozen=True)
class PageFamily:
    """A family of pages. Between two queries, each row of `requests` gets a row in `names` with the same key."""

    requests: Table[NameRequest]
    names: Table[PageRef]


def _naming(family: str) -> PageFamily:
    return PageFamily(Table(f"name request of {family}"), Table(f"name of {family}"))


SOURCE_PAGES, TOPIC_PAGES, CONNECTION_PAGES, SUB_PAGES = map(_naming, ("source", "topic", "connection", "sub-page"))

# By a source's path.
SOURCE = Table[Source]("source")
OWN_PAGE = Table[Source]("own page")  # read like a source, but never evidence
SOURCE_MARK = Table[str]("source mark")  # changes whenever the SOURCE row could
SUMMARY = Table[Summarized]("summary")
HINTED = Table[Summarized]("hinted summary")
SOURCE_NAMES = Table[Any]("names in source")  # a dict from each name's words to its page, if it has one
CITED_AS = Table[PageRef]("cited as")

# By a topic's id.
TOPIC = Table[Topic]("topic")  # without its claims, and with every key's weight set to 1
CLAIMS_ON = Table[tuple[tuple[Claim, ...], list[str]]]("claims on")  # the topic's claims and source paths
COUNTS = Table[tuple[int, int]]("counts")
ARTICLE = Table[Article]("article")
CONNECTED = Table[tuple[Any, PageRef]]("connected")  # (sort key, connection page)

TOPIC_OF = Table[str]("topic of")  # by mention key: the topic's id


@dataclass(frozen=True)
class ClaimStatus:
    """How a claim relates to other claims."""

    ended_by: Claim | None
    conflicts: list[Pair]
    is_unjudged: bool
    ties: list[tuple[str, Claim]]


STATUS = Table[ClaimStatus]("claim status")  # by claim id
IN_CONFLICT = Table[list[str]]("in conflict")  # one row: the claims' ids, in order

# By a name's words: whether it is a source's number, the key of the node that added it, and its page.
NAME = Table[tuple[bool, str, PageRef | None]]("name")
OPENER = Table[bool]("opener")  # by the first word of a name, and by its first two

# By a page's path.
DRAFT = Table[tuple[LaidOutPage, bool]]("draft")  # and whether it has backlinks
LINKED_FROM = Table[PageRef]("linked from")
FIELDS = Table[dict[str, Value]]("fields")  # extra front matter from an owner-defined page kind
PAGE = Table[Page]("page")
GUIDE = Table[Page]("guide")  # the overview and the indexes, which the index stage writes
HEADING = Table[tuple[str, str, str]]("heading")  # the page's type, title and description
