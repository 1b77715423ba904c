"""Hash all that each page is made from, so that a page with the key that it had before need not be made again.

Whatever `drafts.py` or `articles.py` comes to read must be hashed here. A page's backlinks, and the names that any page
may link to, are seen to in `refresh.py`.
"""

from collections.abc import Iterator, Sequence

from pipeline.core.digests import digest_texts
from pipeline.link.connections import Connection
from pipeline.link.linker import Linked
from pipeline.link.recall import Recall
from pipeline.link.render import Vocabulary
from pipeline.link.topics import Topic
from pipeline.pages.names import Named
from pipeline.summarize.summaries import Summarized


def named_mark(named: Named) -> str:
    return f"{named.path}\n{named.title}"


class PageKeys:
    def __init__(self, linked: Linked, vocabulary: Vocabulary, recall: Recall) -> None:
        self._linked, standing = linked, linked.standing
        self._unsettled = {*standing.ended_by, *standing.conflicts, *standing.unjudged}
        self._topics = {
            t: digest_texts(named_mark(named), repr(sorted(vocabulary.phrases[t]))) for t, named in linked.pages.items()
        }
        self.sources = {
            path: digest_texts(recall.marks.get(path, path), named_mark(named), *self._filing(source))
            for path, (source, named) in linked.sources.items()
        }
        """Of its own page, and of how its claims are cited and linked on any other."""

    def article(self, topic: Topic) -> str:
        """All of a topic's page but its connections. Its sources' keys say which claims it has, and what they name."""
        sources = map(self.sources.__getitem__, sorted(topic.sources))
        return digest_texts(self._topics[topic], *topic.names, *sources, *self._standing(topic))

    def connection(self, connection: Connection, named: Named) -> str:
        said = (f"{s.text}{[c.id + self.sources[c.source] for c in s.claims]}" for s in connection.statements)
        return digest_texts(named_mark(named), connection.maker, *said, *(self._topics[end] for end in connection.ends))

    def _filing(self, source: Summarized) -> list[str]:
        """The pages of each of its claims."""
        of, marks = self._linked.topics.of, self._topics
        return [claim.id + marks[topic] for claim in source.claims for topic in of(claim) if topic in marks]

    def _standing(self, topic: Topic) -> Iterator[str]:
        standing = self._linked.standing
        for claim in [claim for claim in topic.claims if claim.id in self._unsettled]:
            others = [other for pair in standing.conflicts.get(claim.id, ()) for other in pair]
            if later := standing.ended_by.get(claim.id):
                yield f"{claim.id} ended {later.id in standing.ended_by} {later.id in standing.conflicts}"
                others.append(later)
            yield from (f"{claim.id} {other.id} {self.sources[other.source]}" for other in others)
            if claim.id in standing.unjudged:
                yield f"{claim.id} unjudged"


def with_connections(article_key: str, connections: Sequence[Named]) -> str:
    return digest_texts(article_key, *map(named_mark, connections))
