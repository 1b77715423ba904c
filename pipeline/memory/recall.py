"""Find the few claims that are relevant to a prompt or a file. Keep its imports fast."""

import math
import re
import sqlite3
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from importlib.machinery import PathFinder
from itertools import accumulate, islice, pairwise
from pathlib import Path

import msgpack  # type: ignore[import-untyped]

from pipeline.core.patterns import on_first_use
from pipeline.core.words import FUNCTION_WORDS, stem
from pipeline.memory.already_told import Shown
from pipeline.memory.frame import framed
from pipeline.memory.items import COLUMNS, Item, context_in
from pipeline.memory.named_files import NamedFiles, is_named
from pipeline.memory.project_memory import Remembered, with_memory
from pipeline.search.tokens import any_of, keywords, spoken, tokens
from pipeline.vault.layout import Vault

UNLISTED = 2.5
"""The Zipf frequency assumed for a word that wordfreq's list lacks. The list ends at 3."""
_COMMON = 4.5
_ONLY_ENGLISH = frozenset("and from how it our should that the this what why with you".split())
_MOST_CLAIMS, _MOST_CANDIDATES = 3, 60
_PROMPT_CHARS, _MOST_WORDS = 4_000, 60
_MOST_POSTINGS = 5_000
"""Bounds the search time: the commonest words are skipped, and no word's matches are counted past this."""
_ENOUGH = 2.5
"""The weight of shared words that makes a claim relevant to a short prompt. A word weighs 0.1 to about 3."""
_FOR_LENGTH = 0.06
"""Added to the threshold per word of the prompt, since a long prompt shares words with anything."""
_FOR_READING = 1.6
"""The threshold's multiplier for a claim that is not from the user's own logs or notes."""
_NEAR_BEST = 0.7
_CHATTER = frozenset(
    """again ahead cool fine good great hello hey hi just let lets look looks morning need nice now ok okay perfect
    please remind sorry sure thank thanks want yeah yep yes""".split()
)
_DEV_WORDS = """add branch bug build change check class code comment commit create debug delete diff docs docstring edit
    error explain fail file fix function help implement import issue line list make merge message method move new open
    push read readme refactor remove rename review run script show summarize test try typo update use variable work
    write"""
"""Words common in any request to a coding agent, though some are rare in English."""
_CODE = on_first_use(r"(?<![\w./-])(?:--)?\w[\w./-]*\w", re.ASCII)
_LOOKS_LIKE_CODE = on_first_use(r"^--|\w_\w|[A-Za-z]\w\.[A-Za-z]|[a-z][A-Z]|[A-Z]{2}[a-z]{2}|[A-Z]-?\d{3}|^E[A-Z]{5,}$")


def weights_of(words: Collection[str], prose: Sequence[str]) -> dict[str, float]:
    """Weigh each word by rarity, from 0.1 to 3.3. If `prose` is not English, length is the proxy for rarity."""
    zipf = zipf_of({*words, *prose})
    common = sum(zipf[word] >= _COMMON for word in prose)
    is_english = len(prose) < 3 or common >= len(prose) / 3 or not _ONLY_ENGLISH.isdisjoint(prose)

    def weight(word: str) -> float:
        if word.isdigit() or (
            len(word) < 3 and word >= "\u0e00"
        ):  # or a pair of characters, in a script without spaces
            return 0.8
        if is_english and word.isascii():
            return max(0.1, 5.3 - 0.8 * zipf[word])
        return 1.5 if len(word) > 5 else 0.8 if len(word) == 5 else 0.3

    return {word: weight(word) for word in words}


def zipf_of(words: Collection[str]) -> dict[str, float]:
    """The base-10 logarithm of each word's uses in a billion: 7 for "the", 5 for "file", 3.6 for "proxy"."""
    found, wanted = dict.fromkeys(words, UNLISTED), set(words)
    if (package := PathFinder.find_spec("wordfreq")) and package.origin:
        data = zlib.decompress((Path(package.origin).parent / "data/small_en.msgpack.gz").read_bytes(), wbits=31)
        for centibels, listed in enumerate(msgpack.unpackb(data)[1:]):
            found |= dict.fromkeys(wanted.intersection(listed), 9 - centibels / 100)
    return found


def recall(vault: Vault, project: str, prompt: str, shown: Shown | None = None, root: Path | None = None) -> str:
    """The context to inject for a prompt, usually empty. `root` is the project's folder."""
    prompt, told = prompt[:_PROMPT_CHARS], shown or Shown(vault)
    if prompt.lstrip().startswith("<task-notification>"):
        return ""
    # Claims already shown are removed last, or asking twice would bring ever weaker matches.
    found = with_memory(vault, project, lambda memory: _relevant_to(memory, prompt))
    new = [item for item in found if not told.was_briefed(item) and told.is_first(item)]
    return _as_context(new, NamedFiles(vault, root))


def recall_file(vault: Vault, project: str, file: Path, shown: Shown, root: Path | None) -> str:
    """The lessons, rules and decisions that name a file, even if the briefing had them long before."""

    def naming(memory: Remembered) -> list[Item]:
        phrase = " ".join(tokens(file.name))
        claims = [*memory.fresh, *_found(memory, f'"{phrase}"')] if phrase else []
        kinds = ("lesson", "note", "preference", "decision", "fact")
        named = [item for item in claims if item.is_own and item.kind in kinds and is_named(file, item.text)]
        return [*_live(memory, sorted(named, key=lambda item: kinds.index(item.kind)))][:_MOST_CLAIMS]

    return _as_context([*filter(shown.is_first, with_memory(vault, project, naming))], NamedFiles(vault, root), file)


def _as_context(items: list[Item], files: NamedFiles, known: Path | None = None) -> str:
    lines = [f"{item.line(files.remark(item, known))} [{item.page or item.source}]" for item in items]
    return framed("\n".join(lines)) if lines else ""


def _live(memory: Remembered, items: Iterable[Item]) -> Iterator[Item]:
    seen: set[str] = set()
    for item in filter(None, map(memory.live, items)):
        if seen.isdisjoint(same := {item.key, item.text}):
            seen |= same
            yield item


def _found(memory: Remembered, query: str) -> list[Item]:
    """The best of the project's claims, and then the best of the shared ones, which may be a thousand times as many."""
    ranked = memory.query(
        "SELECT units.id, project FROM unit_words CROSS JOIN units ON units.id = unit_words.rowid "
        "WHERE unit_words MATCH ? AND +project IN (?, '') "
        "AND +kind NOT IN ('passage', 'answer', 'own page', 'proposal') ORDER BY bm25(unit_words), units.id",
        query,
        memory.project,
    )
    by_owner = ([id_ for id_, project in ranked if project == owner] for owner in dict.fromkeys((memory.project, "")))
    rows = memory.query(
        f"SELECT {COLUMNS}, place, project, date, title, unit_words.context AS sought, sections.text AS entry "
        "FROM (SELECT key, value FROM json_each(?)) AS best CROSS JOIN units ON units.id = best.value "
        "CROSS JOIN unit_words ON unit_words.rowid = units.id JOIN sources ON sources.id = units.source "
        "JOIN sections ON sections.id = section ORDER BY best.key",
        str([id_ for ids in by_owner for id_ in ids[:_MOST_CANDIDATES]]),
    )
    return [Item.of(row)._replace(around=_around(row)) for row in rows]


def _around(row: sqlite3.Row) -> str:
    whereabouts = set(tokens(f"{row['title']} {row['place']} {row['project']} {spoken(row['date'])}"))
    return " ".join([context_in(row["entry"]), *(word for word in row["sought"].split() if word not in whereabouts)])


def _relevant_to(memory: Remembered, prompt: str) -> list[Item]:
    code = {name.lower() for found in _CODE.findall(prompt) for name in _names_of(found)}
    wanted = dict.fromkeys([*tokens(" ".join(sorted(code)))[: _MOST_WORDS // 2], *keywords(prompt)])
    asked = list(islice((word for word in wanted if word not in _CHATTER and word not in FUNCTION_WORDS), _MOST_WORDS))
    count = f"SELECT count(*) FROM (SELECT 1 FROM unit_words WHERE unit_words MATCH ? LIMIT {_MOST_POSTINGS})"
    counts = {word: sum(row[0] for row in memory.query(count, any_of([word]))) for word in asked}
    known = sorted(filter(counts.get, counts), key=counts.__getitem__)
    rare = known[: sum(total < _MOST_POSTINGS for total in accumulate(map(counts.__getitem__, known)))]
    candidates = [*memory.fresh, *(_found(memory, any_of(rare)) if rare else ())] if asked else []
    if not (candidates := [item for item in candidates if item.kind != "context"]):
        return []
    task = _Task(prompt, counts, sum(row[0] or 0 for row in memory.query("SELECT max(id) FROM units")), code)
    scores = task.strengths(candidates)
    strong = sorted((item for item in scores if scores[item] >= 1), key=lambda item: -scores[item])
    best = [*islice(_live(memory, strong), _MOST_CLAIMS)]
    strength = {(item.source, item.text): scores[item] for item in strong}
    return [i for i in best if strength[i.source, i.text] >= _NEAR_BEST * strength[best[0].source, best[0].text]]


def _names_of(token: str) -> list[str]:
    """The forms in which a claim may name an identifier, a flag or a path: whole, or its last component."""
    return [name for name in (token, token.rpartition("/")[2]) if _LOOKS_LIKE_CODE.search(name)]


def _unless_code(token: re.Match[str]) -> str:
    return "" if _names_of(token[0]) else token[0]


class _Task:
    """A prompt's words, each weighed by how rare it is both in its language and in the wiki."""

    def __init__(self, prompt: str, counts: dict[str, int], units: int, code: set[str]) -> None:
        rarity, dev_words = weights_of(counts, tokens(_CODE.sub(_unless_code, prompt))), set(_roots(_DEV_WORDS))
        self._weights: dict[str, float] = {}
        for word, found in counts.items():
            in_wiki = min(1, math.log10((units + 1_000) / (found + 1)) / 2.5)
            self._weights[_root(word)] = (0.4 if _root(word) in dev_words else rarity[word]) * max(0.1, in_wiki)
        self._code, self._pairs = code, set(pairwise(_roots(prompt)))
        self._enough = _ENOUGH + _FOR_LENGTH * len(self._weights)

    def strengths(self, items: list[Item]) -> dict[Item, float]:
        """Score each item. A score of 1 or more is relevant."""
        names = {item: self._names_in(item) for item in items}
        uses = {name: len({item.text for item in items if name in names[item]}) for name in self._code}
        return {
            item: self._strength(item, any(uses[name] <= 2 * _MOST_CLAIMS for name in names[item])) for item in items
        }

    def _names_in(self, item: Item) -> set[str]:
        text = item.text.lower()
        return {name for name in self._code if name in text and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text)}

    def _strength(self, item: Item, has_rare_name: bool) -> float:
        said = _roots(item.text)
        shared = self._weights.keys() & {*said, *(_roots(item.quote) if item.kind != "snippet" else ())}
        weight = sum(self._weights[word] for word in shared)
        weight += min(weight, sum(self._weights.get(word, 0) for word in set(_roots(item.around)) - shared) / 2)
        # Words that are adjacent in both are likely a name or an error message.
        weight += sum(
            min(map(self._weights.get, pair, (0, 0))) / 2 for pair in self._pairs.intersection(pairwise(said))
        )
        weight += self._enough * has_rare_name
        return weight * (1.1 if item.kind == "lesson" else 1) / (self._enough * (1 if item.is_own else _FOR_READING))


def _roots(text: str) -> list[str]:
    return [_root(word) for word in tokens(text) if word not in FUNCTION_WORDS and word != "s"]


@cache
def _root(word: str) -> str:
    """As `stem`, but "pinned" and "pin" are one word, and so are "retried" and "retry"."""
    return stem(re.sub(r"(?<=\w\w)ied$", "y", re.sub(r"(?<=\w\w([bgmnprt]))\1(?:ing|ed)$", "", word)))
