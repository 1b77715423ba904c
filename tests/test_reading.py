"""Sources as people save them: formats, headers, dates and sections."""

import os
import unicodedata
from random import Random

import pytest

from pipeline.read.sections import SECTION_CHARS
from pipeline.read.sources import read_source
from tests import corpus

CLEAN = (
    "---\ntitle: Café notes\ndate: 2026-03-04\n---\n\nThe café “Müller” opens at nine, and it serves crème brûlée.\n"
)


def read(text, path="raw/a.md"):
    return read_source(path, text.encode() if isinstance(text, str) else text)


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        unicodedata.normalize("NFD", CLEAN).encode(),
        CLEAN.replace("at nine", "\x1b[32mat\xa0nine\x1b[0m").encode(),
        f"\n\n{CLEAN}\n\n".encode(),
        CLEAN.replace("2026-03-04", "4 March 2026").encode(),
        CLEAN.replace("2026-03-04", "2026-03-04T23:27:54-04:00").encode(),
        CLEAN.replace("date:", "Published:").encode(),
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(data):
    source, clean = read(data), read(CLEAN)
    assert (source.header, source.warnings) == (clean.header, ())
    assert [section.text for section in source.sections] == [section.text for section in clean.sections]


@pytest.mark.parametrize(
    ("path", "text", "title", "date"),
    [
        ("raw/a.md", "Intro line.\n\n# The *real* title\n\nBody.", "The real title", ""),
        ("raw/a.md", "```sh\n# a comment\n```\n\n## Part\n\nBody.", "", ""),
        ("raw/2026-01-05 standup.md", "Body.", "", "2026-01-05"),
        ("raw/a.md", "---\ntitle: 1984\ndate: June 1949\n---\nBody.", "1984", "1949-06"),
        ("raw/a.md", "Before.\n\n---\nNote: between rules\n---\n\nAfter.", "", ""),
        ("raw/a.rst", "=====\nTitle\n=====\n\n:Date: 18-May-2001\n\nBody.", "Title", "2001-05-18"),
        ("raw/a.rst", "Body first.\n\nAbstract\n========\n\nBody.", "", ""),
        (
            "raw/a.rst",
            "RFC: 12\nTitle: Ideas\nStatus: Final\nCreated: 2 Jan 2003\n\nBody.",
            "RFC 12: Ideas",
            "2003-01-02",
        ),
        ("raw/a.TXT", "Shopping\n========\n\nBody.", "Shopping", ""),
    ],
)
def test_title_and_date_come_from_the_content_or_the_name_or_are_absent(path, text, title, date):
    header = read(text, path).header
    assert (header.title, header.date) == (title, date)


@pytest.mark.parametrize(
    ("front", "said"),
    [
        ("title: [Anvil\ndate: 2026-03-04", "not valid YAML"),
        ("date: 01/02/2024", "day first or month first"),
        ("date: 2026-02-30", "not a date"),
        ("date: soon", "not a date"),
    ],
)
def test_a_bad_header_gives_a_warning_that_names_the_file_and_the_body_compiles(offline, front, said):
    offline.write("raw/a.md", f"---\n{front}\n---\nThe Anvil is made of cast iron.")
    for _ in range(2):
        result = offline.build()
        assert "raw/a.md" in result.err and said in result.err
    assert "cast iron" in offline.text()


def test_a_section_knows_its_headings_and_its_line():
    body = "word " * 900
    source = read(f"---\ntitle: T\n---\n# T\n\n## Outer\n\n{body}\n\n### Inner\n\n{body}\n\n{body}x")
    assert [(s.line, s.trail) for s in source.sections] == [(4, ()), (10, ("Outer",)), (14, ("Outer", "Inner"))]


def test_log_entries_carry_their_own_project_date_and_time():
    text = (
        corpus.log("2026-01-05", "One.")
        + "\n### Session (9:05)\n\n**Project:** blog\n\nTwo.\n\n## 2026-01-06\n\nThree."
    )
    facts = [(section.project, section.date, section.time) for section in read(text).sections]
    assert facts == [("shop", "2026-01-05", "10:00"), ("blog", "2026-01-05", "09:05"), ("", "2026-01-06", "")]


def test_comments_are_not_knowledge_but_code_is_kept():
    [section] = read("Seen. %%private%% <!-- hidden -->\n\n```\nprintf('%%d%%')\n```").sections
    assert "private" not in section.text and "hidden" not in section.text and "%%d%%" in section.text


@pytest.mark.parametrize("path", ["raw/a.md", "raw/a.rst", "raw/a.txt"])
@pytest.mark.parametrize("text", ["x" * 23_456, "word " * 9_000, "垃圾回收很重要。" * 3_000, "line\n" * 9_000])
def test_text_with_no_good_place_to_cut_is_still_bounded_and_whole(path, text):
    sections = read(text, path).sections
    assert max(len(section.text) for section in sections) <= SECTION_CHARS
    assert "".join("".join(section.text.split()) for section in sections) == "".join(text.split())


@pytest.mark.parametrize("seed", range(6))
def test_sections_hold_all_the_text_and_an_insertion_changes_few(seed):
    random = Random(seed)
    text = corpus.document(random, headings=30, padding=random.randint(1, 12))
    before = [section.text for section in read(text).sections]
    assert " ".join(before).split() == text.split("---")[2].split()
    after = [s.text for s in read(text.replace("\n\n", f"\n\n{corpus.paragraph(random)}\n\n", 1)).sections]
    assert 1 <= len(set(after) - set(before)) <= 2


def test_files_that_cannot_compile_are_skipped_or_fail_alone(offline, monkeypatch):
    monkeypatch.setattr("pipeline.read.sources.MAX_SOURCE_BYTES", 5_000)
    offline.write("raw/good.md", "The Anvil is made of cast iron.")
    offline.write("raw/empty.md", "")
    offline.write("raw/only-header.md", "---\ntitle: x\n---\n# x\n")
    offline.write("raw/photo.png", b"\x89PNG")
    offline.write("raw/.hidden/a.md", "The Forge is hidden from view.")
    assert [entry["path"] for entry in offline.build()["skipped"]] == [
        "raw/empty.md",
        "raw/only-header.md",
        "raw/photo.png",
    ]
    offline.write("raw/binary.md", bytes(range(256)) * 9)
    offline.write("raw/huge.md", "word " * 2_000)
    assert [entry["path"] for entry in offline.build(code=1)["failed"]] == ["raw/binary.md", "raw/huge.md"]
    assert list(offline.pages("sources")) == ["wiki/sources/good.md"]


@pytest.mark.skipif(os.name == "nt", reason="links and such names need Unix")
def test_odd_names_compile_and_links_out_of_raw_are_not_followed(offline, tmp_path):
    for name in ("a=b {x}", "star*[1] #2", "100% (draft)"):
        offline.write(f"raw/{name}.md", f"The Anvil is stamped with the mark {len(name)} on its side.")
    (tmp_path / "outside.md").write_text("The Forge is private and stays out.")
    (offline.root / "raw/link.md").symlink_to(tmp_path / "outside.md")
    (offline.root / "raw/loop").symlink_to(offline.root / "raw")
    result = offline.build()
    assert result["sources"] == 3 and result["skipped"][0]["path"] == "raw/link.md"
    offline.check()


@pytest.mark.parametrize("text", ["I paid £5.", "```\n├── a.py\n└── b.py\n```", "# coding: latin-1\n\nBM café"])
def test_valid_utf_8_is_never_taken_for_anything_else(text):
    assert read(text).sections[0].text == text


def test_a_guessed_encoding_is_said():
    source = read(CLEAN.encode("cp1252"))
    assert source.sections[0].text == read(CLEAN).sections[0].text
    assert "not UTF-8" in source.warnings[0]


@pytest.mark.parametrize(
    "text",
    [
        "Wrap text in `<private>` to hide it. Kept words.",
        "A key starts with -----BEGIN PRIVATE KEY----- as you know.\n\nKept words.",
        "# Meeting\n\nIntro.\n\n---\nDate: 2024-01-01\nDecision: Kept words.\n---\n",
        "Use %%time first. Kept words. Then use %%bash.",
    ],
)
def test_text_that_only_looks_hidden_is_read(text):
    assert "Kept words." in " ".join(section.text for section in read(text).sections)


def test_an_unclosed_private_tag_hides_the_rest_and_says_so():
    source = read("Open. <private>Hidden.\n\nAlso hidden.")
    assert source.sections[0].text == "Open. [redacted]" and "never closed" in source.warnings[0]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("raw/a.rst", "Guide\n=====\n\nPart\n----\n\nBody.\n"),
        ("raw/a.rst", "RFC: 1\nTitle: Guide\nStatus: Final\nCreated: 2020-01-01\n\nBody.\n"),
        ("raw/a.md", "---\ntitle: Guide\ndate: 2020-01-01\n---\nBody.\n"),
        ("raw/a.md", "## Part\n\nBody.\n"),
    ],
)
def test_text_added_at_either_end_leaves_the_header_as_it_was(path, text):
    assert read(f"A new paragraph.\n\n{text}\n# Appendix\n\nMore.", path).header == read(text, path).header


@pytest.mark.parametrize(
    "text",
    [
        "".join(f"Ann: line {n}\n" for n in range(200)) + "(laughter)\n",
        "services:\n" + "".join(f"  key{n}: value\n" for n in range(200)) + "and so on\n",
    ],
    ids=["transcript", "yaml"],
)
def test_lines_that_nearly_make_a_header_do_not_hang(offline, text):
    offline.write("raw/a.txt", text)
    assert offline.build()["sources"] == 1
