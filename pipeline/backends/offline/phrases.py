"""Find the key phrases of a section, and which of them each sentence is about."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from urllib.parse import unquote

from pipeline.backends.offline.lexicon import Lexicon
from pipeline.backends.offline.passages import Passage
from pipeline.core.markup import CODE, LINK, MATHS, WIKILINK, plain
from pipeline.core.words import CJK, singular
from pipeline.model.replies import NamedTopic

_LETTER = rf"[^\W{CJK}]"
_TOKEN = re.compile(
    rf"{CODE}|{MATHS}|[\u30a0-\u30ff]+|[\u3400-\u9fff]+|{_LETTER}+(?:[-.'’/]{_LETTER}+)*(?:\+\+|#|\(\))?|\S"
)
_IDENTIFIER = re.compile(r"[A-Za-z_][\w]*(?:[.-][A-Za-z_]\w*)*")
_DETERMINERS = frozenset("a an the each every its their our this any no".split())
_NOT_TOPICS = frozenset(
    """abstract acknowledgement acknowledgment addition advantage alternative answer appendix approach article
    aspect author background bar baz benefit case change chapter comment conclusion context copyright day
    definition description detail difference disadvantage discussion document draft effect end example fact faq
    figure foo footnote form goal idea implementation index introduction issue item kind log meeting motivation
    note number objection option overview page paper part people place point post problem proposal purpose question
    rationale readme reason reference result scope section sense session situation solution sort source spam
    specification status step suggestion summary support table term time todo topic type use usage user value
    version week work year self true false none null must should shall may ok
    monday tuesday wednesday thursday friday saturday sunday january february march april june july august
    september october november december""".split()
)
_SUBJECT_WORDS = 7
_ENOUGH = 3.0


@dataclass(frozen=True)
class _Use:
    name: str
    at: int
    """Tokens before it in its sentence."""
    size: int
    form: str
    """code, name (capitalised where no rule demands it) or phrase."""

    @property
    def key(self) -> str:
        return singular(self.name.lower())


class KeyPhrases:
    def __init__(
        self, passages: Sequence[Passage], title: str, headings: Sequence[str], lexicon: Lexicon
    ) -> None:
        self._lexicon = lexicon
        series, _, rest = title.partition(": ")
        numbered = bool(rest and re.fullmatch(r"\S+ \d+", series))
        self._series = series.split()[0].lower() if numbered else ""
        self._uses = {passage.text: list(self._find(passage.text)) for passage in passages}
        self._counts = Counter(key for uses in self._uses.values() for key in {use.key for use in uses})
        self._best = {
            use.key: use
            for form in ("phrase", "name", "code")
            for uses in self._uses.values()
            for use in uses
            if use.form == form
        }
        self._in_title = {use.key for use in self._find(rest if numbered else title, heading=True)}
        self._in_heading = {use.key for heading in headings for use in self._find(heading, heading=True)}
        self._subject = None if numbered else self._whole_title(title)

    def topics(self, passage: Passage, *, eager: bool) -> list[NamedTopic]:
        """At most two. With `eager`, as for a decision, a name counts wherever in the sentence it stands."""
        stressed = {
            singular(plain(text).lower()) for text in re.findall(r"\*\*(.{3,40}?)\*\*", passage.quote)
        }
        scored = []
        for use in self._uses[passage.text]:
            is_subject = eager or use.at < _SUBJECT_WORDS
            score = self._score(use) + (use.key in stressed) + (0.5 if is_subject else -1.5)
            if score >= _ENOUGH and use.key not in _NOT_TOPICS and use.key != self._series:
                scored.append((score + use.size, -use.at, use))
        chosen: list[_Use] = []
        for *_, use in sorted(scored, key=lambda item: item[:2], reverse=True):
            if not any(use.at < other.at + other.size and other.at < use.at + use.size for other in chosen):
                chosen.append(use)
        found = [*self._linked(passage), *(self._topic(self._best[use.key]) for use in chosen)]
        if self._subject:  # a note named for a thing is about that thing throughout
            own = set(re.findall(r"\w+", singular(self._subject.name.lower())))
            found = [
                self._subject,
                *(t for t in found if not own.issuperset(singular(t.name.lower()).split())),
            ]
        return list({singular(topic.name.lower()): topic for topic in reversed(found)}.values())[::-1][:2]

    def _score(self, use: _Use) -> float:
        repeats, form = min(self._counts[use.key], 4) - 1, self._best[use.key].form
        placed = 2.5 * (use.key in self._in_title) + 1.5 * (use.key in self._in_heading)
        commonness = min(self._lexicon.zipf(word) for word in re.split(r"[ -]", use.key))
        if form == "code":
            return (
                placed
                + repeats
                + (2.5 if re.search(r"__|\w\.\w|[a-z][A-Z]", use.name) else 1 if commonness < 4.5 else 0)
            )
        if form == "name":
            is_everyday = use.size == 1 and commonness > 3.9 and not use.name.isupper()
            return placed + (min(repeats, 1) + 1.5 if is_everyday else repeats + 2.5)
        if use.size > 1:
            return placed + 1.25 * repeats + (commonness < 4.3) * 0.5 + 0.75
        if commonness > 4.6:
            return min(placed + repeats - 2, 2 + (placed > 2 and commonness < 5) * 0.5)
        return placed + (repeats if commonness < 3.7 else 0.6 * repeats) + (commonness == 0) * 0.5

    def _topic(self, use: _Use) -> NamedTopic:
        if use.form == "phrase":
            return NamedTopic(name=singular(use.name) if self._lexicon.english else use.name, kind="concept")
        return NamedTopic(name=use.name, kind="entity")

    def _linked(self, passage: Passage) -> Iterator[NamedTopic]:
        """The notes that the author linked to."""
        for link in re.finditer(rf"(?<!!)(?:{WIKILINK}|{LINK})", re.sub(CODE, "", passage.quote)):
            target = link["target"] or unquote(link["url"]).strip("<>")
            name = target.partition("#")[0].rpartition("/")[2].removesuffix(".md").strip()
            is_note = link["target"] or (":" not in target and ".md" in target)
            if (
                is_note
                and re.search(r"[^\W\d]{2}", name)
                and not re.search(r"\.\w{2,4}$", name)
                and name.lower() not in _NOT_TOPICS
            ):
                yield self._named(name if " " in name or not name.islower() else name.replace("-", " "))

    def _whole_title(self, title: str) -> NamedTopic | None:
        name = re.sub(r" \([^()]+\)$", "", title)
        found = name.lower().split()
        is_phrase = 0 < len(found) <= 4 and not any(
            self._lexicon.is_filler(w) and w not in ("of", "and") for w in found
        )
        if (
            not is_phrase
            or re.search(r"\d{4}|[:?!,`]", name)
            or singular(found[-1]) in _NOT_TOPICS
            or len(name) > 50
        ):
            return None
        return self._named(title)

    def _named(self, name: str) -> NamedTopic:
        """Titles are capitalised anyway, so only an uncommon word or the sentences can show a proper name."""
        use = self._best.get(singular(name.lower()))
        is_coined = (
            " " not in name
            and name[0].isupper()
            and not name.rstrip("s").isupper()
            and not self._lexicon.zipf(name.lower())
        )
        return NamedTopic(
            name=name, kind="entity" if (use.form != "phrase" if use else is_coined) else "concept"
        )

    def _find(self, text: str, *, heading: bool = False) -> Iterator[_Use]:
        tokens = _TOKEN.findall(text.replace("’", "'"))
        classes = [self._classify(tokens, at, heading) for at in range(len(tokens))]
        for form, run in groupby(range(len(tokens)), classes.__getitem__):
            span = list(run)
            found = [tokens[at].strip("`").removesuffix("()").removesuffix("'s") for at in span]
            if form == "code":
                yield from (_Use(name, at, 1, form) for name, at in zip(found, span, strict=True))
            elif form == "han":
                yield from (
                    _Use(name[i : i + n], span[0], 1, "phrase")
                    for name in found
                    for n in (4, 3, 2)
                    for i in range(len(name) - n + 1)
                )
            elif form == "name" and len(span) <= 4:
                yield _Use(" ".join(found), span[0], len(span), form)
            elif form == "phrase":
                yield from self._noun_phrases([word.lower() for word in found], span[0], heading)

    def _noun_phrases(self, found: list[str], at: int, heading: bool) -> Iterator[_Use]:
        while found and not self._lexicon.is_noun(found[-1]):
            found = found[:-1]
        for stop in range(
            len(found), 0 if heading or not self._lexicon.english else max(0, len(found) - 2), -1
        ):
            if self._lexicon.is_noun(found[stop - 1]) and singular(found[stop - 1]) not in _NOT_TOPICS - {
                "type",
                "time",
                "value",
                "number",
            }:
                for start in range(max(0, stop - 3), stop):
                    is_bare_gerund = (
                        stop - start == 1
                        and found[start].endswith("ing")
                        and self._lexicon.zipf(found[start]) > 3.6
                    )
                    if not is_bare_gerund and not any(
                        singular(word) != word for word in found[start : stop - 1] if self._lexicon.english
                    ):
                        yield _Use(" ".join(found[start:stop]), at + start, stop - start, "phrase")

    def _classify(self, tokens: list[str], at: int, heading: bool) -> str:
        token, lexicon = tokens[at].removesuffix("'s"), self._lexicon
        word, before, after = token.lower(), tokens[at - 1] if at else "", "".join(tokens[at + 1 : at + 2])
        bare = token.strip("`").removesuffix("()")
        if (
            token[0] == "`"
            or "_" in token
            or token.endswith("()")
            or re.fullmatch(r"[a-z]{2,}\.[a-z]{2,}", token)
        ):
            return (
                "code"
                if _IDENTIFIER.fullmatch(bare) and 2 < len(bare) <= 40 and not lexicon.is_filler(bare.lower())
                else ""
            )
        if re.match(f"[{CJK}]", token):
            return "" if len(token) < 2 else "name" if token[0] < "\u3400" else "han"
        if not token[0].isalpha() or "/" in token or (len(token) == 1 and token not in "CR"):
            return ""
        if lexicon.is_filler(word) and len(token) > 1:
            return ""
        if (
            token[1:] != word[1:]
            and "-" not in token
            or len(token.rstrip("+#")) == 1
            or re.search(r"[A-Z]{2}", token)
        ):
            is_reference = after.isdigit() or before.lower() == "this" or word.rstrip("s") == self._series
            is_shouted = len(token) > 3 and token.isupper() and lexicon.zipf(word) > 4.6
            return "" if is_reference or is_shouted else "name"
        if token[0].isupper() and not heading:
            opens = before in ("", ":", '"', "“", "(", "-", "—", ".")
            is_unknown = (
                not lexicon.zipf(word)
                and not word.endswith(("s", "ed", "ing", "ion", "ity", "ly"))
                and lexicon.is_noun(word)
            )
            starts_name = (
                after[:1].isupper()
                and after[1:].islower()
                and lexicon.zipf(word) < 5
                and not lexicon.is_verb(word)
                and not word.endswith(("ed", "ing"))
            )
            if not opens or is_unknown or starts_name:
                return "" if after.isdigit() and lexicon.zipf(word) > 4.5 else "name"
        if lexicon.is_verb(word) and before.lower() not in _DETERMINERS and not (heading and at):
            return ""
        return "phrase"
