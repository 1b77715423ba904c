"""What holds of the splitter, the sectioner and the quote aligner for any input. Each seed makes up its own."""

import re
from operator import itemgetter
from random import Random

import pytest

from pipeline.core.split import cut_into_runs
from pipeline.core.words import FUNCTION_WORDS, words
from pipeline.read.sources import read_source
from pipeline.summarize.align import Aligner
from tests import corpus

LIMIT = 1_000
SEEDS = range(16)


def block(random):
    def some(make, most, gap):
        return gap.join(make() for _ in range(random.randint(1, most)))

    def sentence():
        return corpus.sentence(random)

    def chinese():
        return "".join(chr(random.randint(0x4E00, 0x9FA5)) for _ in range(random.randint(5, 30))) + "。"

    return random.choice(
        [
            lambda: some(sentence, 4, " "),
            lambda: some(sentence, 40, random.choice(" \n")),
            lambda: f"{'#' * random.randint(2, 4)} {corpus.word(random)}\n\n{sentence()}",
            lambda: f"{corpus.word(random)}\n----------\n\n{sentence()}",
            lambda: some(lambda: f"{random.choice(['-', '1.', '  -', '>', '- [ ]'])} {sentence()}", 12, "\n"),
            lambda: "```\n" + some(lambda: f"{corpus.word(random)}()", 60, random.choice(["\n", "\n\n"])) + "\n```",
            lambda: some(lambda: f"| {corpus.word(random)} | {random.random()} |", 40, "\n"),
            lambda: some(chinese, 60, ""),
            lambda: some(lambda: corpus.word(random), 150, random.choice(["", " "])),
            lambda: f"İstanbul’s **{corpus.word(random)}** isn't [ß](x) 🦆, e.g. {sentence()}",
        ]
    )()


def sections(blocks, suffix=".md"):
    return read_source(f"raw/a{suffix}", "\n\n".join(["Opening words.", *blocks]).encode(), LIMIT, 2).sections


@pytest.mark.parametrize("seed", SEEDS)
def test_sections_are_bounded_slices_that_lose_and_repeat_nothing(seed):
    random = Random(seed)
    blocks = [block(random) for _ in range(40)]
    text, at = "\n\n".join(["Opening words.", *blocks]), 0
    for section in sections(blocks, random.choice([".md", ".rst", ".txt"])):
        start = text.index(section.text, at)
        assert len(section.text) <= LIMIT and section.line == text.count("\n", 0, start) + 1
        assert not re.search(r"\w", re.sub(r"(?m)^#+ \w+$|^\w+\n-+$", "", text[at:start]))  # headings are in the trail
        at = start + len(section.text)
    assert not re.search(r"\w", text[at:])


def test_an_edit_changes_only_a_few_sections_however_long_the_text():
    changed = []
    for seed in range(8):
        random = Random(seed)
        blocks = [block(random) for _ in range(80)]
        before, at = {section.text for section in sections(blocks)}, random.randrange(len(blocks))
        new = corpus.sentence(random)
        blocks[at : at + 1] = random.choice([[], [new], [new, blocks[at]], [f"{blocks[at]}\n{new}"]])
        changed.append(len({section.text for section in sections(blocks)} - before))
        assert len(before) > 40
    assert max(changed) <= 6 and sum(changed) <= 1.5 * len(changed)


def misquote(random, passage):
    found = passage.split(" ")
    at = random.randrange(len(found))
    return random.choice(
        [
            passage,
            "  ".join(passage.split()),
            re.sub(r"[*|>`]", "", passage).lower(),
            " ".join([*found[:at], "…", *found[at + 6 :]]),
            " ".join([*found[:at], random.choice(["the", "not", "zebra", "42"]), *found[at:]]),
            " ".join(random.sample(found, len(found))),
        ]
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_an_aligned_quote_is_a_slice_of_the_source_that_holds_every_word_of_meaning(seed):
    random = Random(seed)
    text = "\n\n".join(block(random) for _ in range(6))[:3_000]
    aligner = Aligner(text)
    for _ in range(25):
        start = random.randrange(len(text))
        passage = text[start : start + random.randint(20, 200)]
        quote, whole_lines = misquote(random, passage), random.random() < 0.2
        span = aligner.find(quote, whole_lines=whole_lines)
        assert span or quote != passage or len(words(quote)) < 3
        if span:
            assert 0 <= span[0] < span[1] <= len(text)
            kept = text[span[0] : span[1]].lower()
            # A list's number may be left behind, as its other marks are.
            assert all(word in kept for word in set(words(quote)) - FUNCTION_WORDS - {"1"}), (quote, kept)


def test_ascii_text_has_the_words_that_it_has_beside_other_text():
    text = "".join(f"aB{chr(code)}9" for code in range(128))
    assert [*words(text), "é"] == words(f"{text} é")


@pytest.mark.parametrize("seed", SEEDS)
def test_cutting_between_groups_and_then_within_them_gives_the_same_runs(seed):
    random = Random(seed)
    sizes = [[random.choice([5, 40, 90, 1_200]) for _ in range(random.choice([1, 1, 2, 30]))] for _ in range(60)]
    groups = [[(group, place, size) for place, size in enumerate(found)] for group, found in enumerate(sizes)]

    def rank(before, after):
        return (before[0] != after[0]) + (before[0] // 7 != after[0] // 7), str(Random(f"{after[:2]}").random())

    def cut(some):
        return cut_into_runs([item for group in some for item in group], itemgetter(2), rank, LIMIT)

    stretches = cut_into_runs(
        groups, lambda group: sum(sizes[group[0][0]]), lambda a, b: rank(a[-1], b[0]), LIMIT, are_groups=True
    )
    assert 1 < len(stretches) < len(groups)
    assert [run for stretch in stretches for run in cut(stretch)] == cut(groups)
