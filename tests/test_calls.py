"""Promises 2 and 3: pay once, and pay for the change."""

import json
import os
import re
import shutil
from random import Random

import pytest

from tests import corpus
from tests.driver import BOTH_FORMATS, FORMAT_1, Vault
from tests.fake_server import Raw


def kinds(server):
    return {seen.kind for seen in server.take()}


@BOTH_FORMATS
def test_a_second_build_calls_and_writes_nothing(filled):
    first, before = filled.build(), filled.files()
    second = filled.build()
    assert (second["calls"], second["written"], second["cached"]) == (0, [], first["calls"])
    assert filled.files() == before


def test_touching_a_source_costs_nothing(built):
    os.utime(built.root / "raw/source-0.md", (1, 1))
    assert built.build()["written"] == []


def test_an_edit_that_keeps_size_and_time_is_seen(built):
    file = built.root / "raw/source-0.md"
    times = (file.stat().st_atime_ns, file.stat().st_mtime_ns)
    built.edit("raw/source-0.md", " each ", " some ")
    os.utime(file, ns=times)
    built.build()
    assert " some " in built.text()


@BOTH_FORMATS
@pytest.mark.parametrize("header", ["---\ntitle: Tools\n---\n", ""])
def test_a_rename_costs_nothing_and_the_page_stays(built, server, header):
    built.write("raw/zz.md", header + "\n\n".join(corpus.paragraph(Random(n)) for n in range(9)))
    built.build()
    paths = built.pages().keys()
    (built.root / "raw/daily").mkdir()
    (built.root / "raw/zz.md").rename(built.root / "raw/daily/aa.MARKDOWN")
    assert built.build()["calls"] == 0
    assert built.pages().keys() == paths
    built.check()


@BOTH_FORMATS
def test_a_fresh_clone_needs_no_call_and_no_key(built, tmp_path, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    clone = built.clone(tmp_path / "clone")
    for path, data in clone.files().items():  # as git checks files out on Windows
        clone.write(path, data.replace(b"\n", b"\r\n"))
    assert clone.build()["calls"] == 0
    assert clone.pages() == built.pages()


@FORMAT_1
def test_a_reply_is_saved_with_the_bytes_of_every_release_so_that_git_sees_no_conflict(vault, server):
    awkward = 'é 🦆 "a" \\ / \x7f \x1f \x08 \u2028 \t\n'
    vault.write("raw/a.md", "The Anvil is made of cast iron.")
    server.script = lambda seen: Raw(json.dumps({"claims": [], "summary": awkward}))
    vault.build()
    [data] = (file.read_bytes() for file in (vault.root / ".build-cache/replies").rglob("*.json"))
    assert json.loads(data)["reply"]["summary"] == awkward
    assert data.decode() == json.dumps(json.loads(data), ensure_ascii=False, indent=1) + "\n"


def test_deleting_the_wiki_costs_nothing(built):
    before = built.pages()
    shutil.rmtree(built.root / "wiki")
    assert built.build()["calls"] == 0
    assert built.pages() == before


@pytest.mark.parametrize("backend", ["anthropic", "offline"])
def test_a_copy_of_a_source_is_not_paid_for_or_counted_twice(built, backend):
    built.edit("wikimake.toml", '"anthropic"', f'"{backend}"')
    claims = [f"The {'Hammer' if n < 7 else 'Easel'} suits the {corpus.word(Random(n))}." for n in range(11)]
    built.write("raw/original.md", " ".join(claims))
    built.build()
    built.write("raw/copy.md", built.read("raw/original.md"))
    assert built.build()["calls"] == 0


@BOTH_FORMATS
@pytest.mark.parametrize("backend", ["anthropic", "offline"])
def test_a_small_edit_costs_at_most_twenty_calls(server, tmp_path, backend):
    random, vault = Random(7), Vault(tmp_path / "vault", backend)
    corpus.fill(vault, random, sources=12, headings=8, padding=5, topics=["Anvil", "Forge", "Drill", "Easel"])
    assert vault.build()["calls"] > 60
    for number in range(2):
        path, sentence = f"raw/source-{number}.md", corpus.sentence(random)
        vault.append(path, f"\n{sentence}\n")
        assert 1 <= vault.build()["calls"] <= 20
        assert sentence.split()[-1] in vault.text()
        vault.write(path, f"{corpus.paragraph(random)}\n\n{vault.read(path)}")
        assert 1 <= vault.build()["calls"] <= 20


@BOTH_FORMATS
def test_a_new_log_entry_is_read_alone(vault, server):
    vault.write("raw/daily/2026-01-05.md", corpus.log("2026-01-05", "The Anvil rings when it is cold."))
    vault.build()
    server.take()
    vault.append("raw/daily/2026-01-05.md", "\n### Session (15:30)\n\nThe Forge smokes when it is damp.\n")
    vault.build()
    [seen] = [seen for seen in server.take() if seen.kind == vault.reads]
    assert "Forge" in seen.user and "Anvil" not in seen.user


@FORMAT_1
@pytest.mark.parametrize(
    ("path", "old", "new", "redone"),
    [
        ("prompts/article.md.j2", "You write", "You compose", {"article"}),
        ("prompts/connection.md.j2", "Decide", "Settle", {"connection"}),
        ("prompts/schema.md", "Plain, exact", "Witty, exact", {"article", "connection"}),
        ("prompts/schema.md", "These rules", "The rules", set()),
        ("prompts/extract.md.j2", "{# One section", "{# A section", set()),
        ("wikimake.toml", "sonnet-5-6", "opus-5-6", {"article", "connection"}),
        ("wikimake.toml", 'write = "low"', 'write = "high"', {"article", "connection"}),
        ("wikimake.toml", 'links = "markdown"', 'links = "wiki"', set()),
        ("prompts/extract.md.j2", "You take", "You make", {"extract", "article", "connection"}),
        ("prompts/schema.md", "Keep what", "Note what", {"extract", "article", "connection"}),
        (
            "prompts/schema.md",
            "Write in the language",
            "Italian, not the language",
            {"extract", "article", "connection"},
        ),
        ("wikimake.toml", "haiku-5-5", "haiku-4-5", {"extract", "article", "connection"}),
    ],
)
def test_a_changed_prompt_or_model_redoes_its_stage_and_what_follows(vault, server, path, old, new, redone):
    for name in ("oak", "elm", "ash", "yew"):
        vault.write(f"raw/{name}.md", f"The Anvil stands by the Forge on {name} {corpus.word(Random(name))}.")
    server.model.reconcile = lambda material: {"verdicts": []}
    vault.build()
    server.take()
    vault.edit(path, old, new)
    vault.build()
    assert kinds(server) - {"reconcile"} == redone
    vault.edit(path, new, old)
    assert vault.build()["calls"] == 0


@BOTH_FORMATS
def test_each_stage_uses_its_own_model_and_its_own_rules(filled, server):
    filled.build()
    seen = server.take()
    assert {(s.kind, s.model) for s in seen} >= {
        (filled.reads, "claude-haiku-5-5"),
        (filled.writes, "claude-sonnet-5-6"),
    }
    assert {s.kind for s in seen if "a year from now" in s.system} == {filled.reads}
    assert filled.reads not in {s.kind for s in seen if "like a good encyclopedia" in s.system}
    assert not any("source-" in s.user for s in seen)


@FORMAT_1
def test_one_topic_in_300_sources_is_one_article_in_bounded_requests(vault, server):
    random = Random(3)
    corpus.fill(vault, random, sources=300, headings=1, topics=["Anvil"])
    result = vault.build()
    assert result["largest_prompt_chars"] == max(seen.chars for seen in server.take()) <= 32_000
    [page] = vault.pages("concepts").values()
    assert all(re.search(r"(\w+)\.\n", data.decode())[1] in page for data in vault.files("raw").values())
    headings = re.findall(r"(?m)^#+ .*", page)
    assert len(headings) == len(set(headings))
    assert re.search(r"# Anvil\n\n\w[^\n]+\[\^", page)
    vault.write("raw/note.md", corpus.sentence(random, ["Anvil"]))
    assert vault.build()["calls"] <= 10
    vault.check()


def test_a_fact_in_the_middle_of_500_kb_reaches_the_wiki(vault, server):
    filler = "\n\n".join(" ".join(corpus.word(Random(n * 50 + i)) for i in range(50)) for n in range(450))
    vault.write("raw/long.md", f"{filler}\n\nThe Anvil is hollow inside.\n\n{filler[::-1]}")
    assert vault.build()["largest_prompt_chars"] <= 32_000
    assert "The Anvil is hollow inside." in vault.text()


def test_a_prompt_that_makes_a_request_too_large_is_not_sent(filled, server):
    filled.append(f"prompts/{filled.reads}.md.j2", "Take care. " * 3_000)
    assert "over 32,000 characters" in filled.build(code=1)["failed"][0]["reason"]
    assert server.take() == []
