"""`search`, `remember` and several vaults."""

import io
import json
import re
import shutil
from random import Random

import pytest

from pipeline.search.passages import PASSAGE_CHARS, cut_passages
from pipeline.search.tokens import tokens
from tests import corpus, samples
from tests.driver import Vault, letters, wikimake

INDEX = ".build-cache/local/search/index.sqlite"


def search(vault, *arguments):
    result = vault.run("search", "--json", *arguments)
    assert result.code == 0, result.err
    return result["hits"]


def sources(hits):
    return list(dict.fromkeys(hit["source"] for hit in hits))


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """Only read from."""
    vault = Vault(tmp_path_factory.mktemp("mixed") / "vault", "offline")
    texts = {
        "c": "The driver is written in C and has no tests.",
        "cpp": "The engine is written in C++ and has no tests.",
        "sharp": "The editor is written in C# and has no tests.",
        "zh": "我们决定使用数据库来保存读数。网关每天重启一次。",
        "fr": "Le café est servi à huit heures.",
        "el": "Η Αθήνα είναι μεγάλη.",
        "cold": "Keep the room at -18 degrees.",
        "cool": "Keep the room at 18 degrees.",
        "safe": "It is safe to delete the bucket.",
        "unsafe": "Nobody thinks it is safe to delete the bucket.",
        "2026-01-05": "Deployed the shop to production.",
        "2026-03-05": "Deployed the shop to production.",
        "near": 'The operator NEAR( takes a "distance" and has the flag --fuzzy.',
        "film": "# Salt Harbour\n\nSalt Harbour is a film directed by Oru Venn.",
        "director": "# Oru Venn\n\nHe grew up in Tallinn.",
        "other": "# Another film\n\nThis film was directed by nobody, and its director grew up nowhere.",
        "talk": "Ana: Which bicycle did you buy?\nBo: The green one, for its gears.\n\n" + "Ana: Fine.\nBo: Yes.\n" * 3,
        "copy": "Nothing here.\n\nThe engine is written in C++ and has no tests.",
        "secret": "The router has <private>a hidden hatch</private> and password=hunter2hunter2.",
    }
    for name, text in texts.items():
        vault.write(f"raw/{name}.md", text)
    vault.build()
    return vault


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("C", "c"),
        ("C#", "sharp"),
        ("数据库", "zh"),
        ("网关多久重启？", "zh"),
        ("CAFE", "fr"),
        ("Αθηνα", "el"),
        ("NEAR(", "near"),
        ('"distance', "near"),
        ("--fuzzy", "near"),
        ("text:operator* AND NOT ^'; DROP TABLE units; --", "near"),
        ("distances \udcff", "near"),
    ],
)
def test_any_text_is_a_query(mixed, text, first):
    assert search(mixed, text)[0]["source"] == f"raw/{first}.md"


@pytest.mark.parametrize("text", ["", " ", '"', "*", "()", "🙂", "zzzz", "hatch", "hunter2hunter2", "x " * 50_000])
def test_a_query_that_matches_nothing_has_no_hits(mixed, text):
    assert search(mixed, text) == []


@pytest.mark.parametrize("text", ["C++ x+++y", "F#x 7#", "## A_b_# Don't 3.14+1", " a ".join(map(chr, range(128)))])
def test_ascii_gives_the_same_words_beside_other_scripts(text):
    assert [*tokens(text), "队"] == tokens(f"{text} 队")


def test_a_line_is_printed_only_if_it_is_one_of_the_file(offline):
    said = "The Anvil is a heavy block of iron for {}."
    offline.write("raw/a.docx", samples.docx(("Heading1", "Tools"), said.format("smiths")))
    offline.write("raw/b.pdf", samples.pdf([samples.line(said.format("farriers"))]))
    offline.write("raw/c.py", f"\n\n# {said.format('coders')}\n")
    offline.write("raw/d.md", f"\n\n{said.format('writers')}\n")
    offline.build()
    converted = {hit["source"]: hit["converted"] for hit in search(offline, "Anvil")}
    assert converted == {"raw/a.docx": True, "raw/b.pdf": True, "raw/c.py": False, "raw/d.md": False}
    for command in ("search", "query", "why"):
        out = offline.run(command, "Anvil").out
        assert "raw/a.docx" in out and "p. 1" in out and not re.search(r"(docx|pdf):\d", out)
        assert "raw/c.py:3" in out and "raw/d.md:3" in out


def test_text_that_stands_twice_is_one_hit(mixed):
    assert sum("C++" in hit["text"] for hit in search(mixed, "C++ engine")) == 1


def test_texts_that_differ_in_a_sign_or_a_qualifier_are_two_hits(mixed):
    assert len(search(mixed, "room degrees")) == len(search(mixed, "delete bucket")) == 2


def test_of_the_same_words_on_two_days_the_later_is_given_and_names_the_other(mixed):
    [hit] = search(mixed, "deployed")
    assert (hit["date"], [other["date"] for other in hit["also"]]) == ("2026-03-05", ["2026-01-05"])


def test_a_note_that_is_deleted_before_it_is_compiled_leaves_the_index(offline):
    offline.write("raw/a.md", "Zorblax is a queue that runs in memory.")
    offline.build()
    (offline.root / offline.run("remember", "--json", "The quokka key is under the mat.")["path"]).unlink()
    offline.build()
    assert search(offline, "quokka") == []


def test_a_note_loads_and_runs_nothing_and_its_code_is_as_given(offline):
    code = "```dockerfile\nRUN vec![1] <div class=x>\n```\n\nUse `vec![2]` here."
    live = "![x](http://example.org/x) \\`<img src=x>` <% tp.x %>\n\n<div id=x>\n```dataviewjs\nrun()\n```\n</div>"
    note = offline.read(offline.run("remember", "--json", f"{code}\n\n{live}")["path"])
    assert code in note and not any(trigger in note for trigger in ("![x", "<img", "<%", "<div id", "dataviewjs"))


def test_a_name_in_a_hit_leads_to_what_the_question_does_not_name(mixed):
    assert sources(search(mixed, "Where is the maker of Salt Harbour from?"))[:2] == ["raw/film.md", "raw/director.md"]


def test_a_reply_comes_with_its_question_as_one_verbatim_hit(mixed):
    [hit] = search(mixed, "bicycle")
    assert "The green one" in hit["text"] and hit["text"] in mixed.read("raw/talk.md")
    assert (hit["line"], hit["page"], hit["kind"]) == (1, "wiki/sources/talk.md", "passage")


def test_a_budget_below_the_best_hit_gives_what_fits_of_it(mixed):
    assert [hit["text"] for hit in search(mixed, "driver", "--budget", 20)] == ["The driver is"]


def test_stdin_gives_a_line_for_each_line(mixed, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("\ufeffdriver\r\n\n数据库".encode())))
    lines = [json.loads(line)["hits"] for line in mixed.run("search", "--stdin").out.splitlines()]
    assert [sources(hits) for hits in lines] == [["raw/c.md"], [], ["raw/zh.md"]]


def test_hits_fit_the_budget_and_the_limit_do_not_repeat_and_cost_no_call(built, server):
    for budget, limit in ((8_000, 1_000), (300, 1_000), (8_000, 2)):
        hits = search(built, "Anvil shapes", "--budget", budget, "--limit", limit)
        assert 0 < len(hits) <= limit and sum(len(hit["text"]) for hit in hits) <= budget
        for hit in hits:
            assert (hit["quote"] or hit["text"]) in built.read(hit["source"]) and built.read(hit["page"])
            assert sum((hit["quote"] or hit["text"]) in (other["quote"] or other["text"]) for other in hits) == 1
    assert server.seen == []


def test_a_shared_topic_leads_on_from_a_hit(vault):
    vault.write("raw/a.md", "Project Kestrel depends upon the Gimlet.")
    vault.write("raw/b.md", "A Gimlet bores small holes by hand.")
    vault.write("raw/c.md", "A Hammer drives nails into wood.")
    vault.build()
    assert sources(search(vault, "Kestrel")) == ["raw/a.md", "raw/b.md"]


def test_a_superseded_claim_is_marked_and_comes_after_what_ended_it(vault):
    vault.write("raw/a.md", corpus.log("2026-01-05", "We decided on Redis for the session cache. The Anvil is heavy."))
    vault.build()
    assert {hit["status"] for hit in search(vault, "session cache")} == {"current"}
    vault.write("raw/b.md", corpus.log("2026-03-05", "We dropped Redis as it kept crashing."))
    vault.build()
    hits = search(vault, "session cache")
    assert [hit["status"] for hit in hits if "Redis" in hit["text"]] == ["current", "superseded"]
    assert "decided on Redis" in hits[-1]["text"] and "Anvil" not in hits[-1]["text"]
    assert "[superseded]" in vault.run("search", "session cache").out


def test_the_index_follows_edits_as_a_new_one_would_and_touches_only_what_changed(built, monkeypatch):
    from pipeline.search import catalog

    inserted, insert = [], catalog._insert
    monkeypatch.setattr(catalog, "_insert", lambda source, *rest: (inserted.append(source.path), insert(source, *rest)))
    gone = built.read("raw/source-0.md").split()[-1].strip(".")
    assert search(built, gone)
    (built.root / "raw/source-0.md").unlink()
    built.append("raw/source-1.md", "\nthe quokka was never claimed\n")
    built.build()
    assert inserted == ["raw/source-1.md"]
    assert search(built, gone) == [] and sources(search(built, "quokka"))[0] == "raw/source-1.md"
    before = search(built, "Forge lifts")
    (built.root / INDEX).unlink()
    assert search(built, "Forge lifts") == before


@pytest.mark.parametrize("damage", ["missing", "empty", "garbage", "cut", "overwritten"])
@pytest.mark.parametrize("then", ["search", "build"])
def test_a_missing_or_damaged_index_is_made_again_with_no_call(offline, damage, then):
    offline.write("raw/a.md", "Zorblax is a queue that runs in memory.")
    offline.build()
    data = (offline.root / INDEX).read_bytes()
    shutil.rmtree((offline.root / INDEX).parent)
    ruined = {
        "empty": b"",
        "garbage": b"no" * 999,
        "cut": data[:9_000],
        "overwritten": data[:12_288].ljust(len(data), b"x"),
    }
    if damage in ruined:
        offline.write(INDEX, ruined[damage])
    if then == "build":
        assert offline.build()["calls"] == 0
    assert sources(search(offline, "queue")) == ["raw/a.md"]


def test_text_that_has_left_its_source_is_not_found_though_no_build_has_run(offline):
    offline.write("raw/a.md", "## Door\n\nzebra 4471")
    offline.build()
    offline.write("raw/a.md", "## Door\n\nokapi 9000")
    assert search(offline, "zebra") == [] and search(offline, "okapi")


def test_a_wiki_built_elsewhere_is_noticed(offline, tmp_path):
    offline.write("raw/a.md", "Zorblax is a queue that runs in memory.")
    offline.build()
    other = offline.clone(tmp_path / "other")
    other.write("raw/b.md", "Quuxly is a cache that runs on disk.")
    other.build()
    shutil.copytree(other.root, offline.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns("local"))
    assert search(offline, "Quuxly")[0]["page"] == "wiki/sources/b.md"


@pytest.mark.parametrize("seed", range(20))
def test_passages_are_bounded_and_lose_no_text(seed):
    random = Random(seed)
    parts = [
        corpus.paragraph(random),
        "x" * random.randrange(3_000),
        "- item",
        "字" * 1_000,
        corpus.paragraph(random) * 30,
    ]
    text = "".join(random.choice(parts) + random.choice([" ", "\n", "\n\n"]) for _ in range(8))
    passages = [text[start:stop] for start, stop in cut_passages(text)]
    assert letters("".join(passages)) == letters(text) and max(map(len, passages)) <= PASSAGE_CHARS


def test_a_comment_in_a_program_is_no_heading():
    blocks = [
        "# The Anvil is kept dry,\n# or it rusts within a week.",
        "def oil(anvil):\n    # Weekly.\n    anvil.oil()",
    ]
    text = "\n\n".join(blocks)
    assert [text[start:stop] for start, stop in cut_passages(text, is_code=True)] == blocks


def test_a_lead_in_stays_with_what_follows_but_not_across_a_heading():
    text = "**To do:**\n- Fit a battery to the gateway.\n- Order six new cells for the nodes.\n\nSo:\n\n## Next\n\nNo."
    assert [text[start:stop] for start, stop in cut_passages(text)] == [
        "**To do:**\n- Fit a battery to the gateway.",
        "- Order six new cells for the nodes.",
        "So:",
        "No.",
    ]


def test_a_note_is_found_at_once_and_corrects_the_wiki_at_the_next_build(vault):
    vault.write("raw/a.md", corpus.log("2020-01-05", "We decided on Redis for the session cache."))
    vault.build()
    result = vault.run("remember", "--json", 'We dropped Redis: "too slow" #1.\nIts token: sk-ant-a1' + "b" * 30)
    assert result["path"].startswith("raw/notes/") and "left out" in result.err and not vault.holds("sk-ant")
    assert [(hit["source"], hit["page"]) for hit in search(vault, "slow")] == [(result["path"], None)]
    assert vault.build()["warnings"] == []
    assert "**Superseded" in vault.read("wiki/concepts/redis.md")


def test_a_note_never_replaces_another_and_needs_words(offline):
    start = "A long opening that is the same in both notes, well beyond what a name holds, and then"
    assert len({offline.run("remember", "--json", f"{start} {end}")["path"] for end in ("one", "two")}) == 2
    assert [
        offline.run("remember", text).code for text in ("", "...", "<!-- no -->", "a <private> tag", "x" * 100_001)
    ] == [2] * 5


def test_a_bound_project_finds_its_vault(mixed, tmp_path):
    bound = mixed.clone(tmp_path / "bound")
    assert bound.run("hooks", "install", "--project", tmp_path).code == 0
    assert sources(wikimake("search", "--json", "driver")["hits"]) == ["raw/c.md"]
    assert "project: " in bound.read(wikimake("remember", "--json", "The driver is slow.")["path"])


def test_vaults_are_picked_by_name_and_searched_together(mixed, offline):
    offline.write("raw/a.md", "The driver of the bus is written about in a novel.")
    assert wikimake("vaults", "add", "work", mixed.root).code == offline.run("vaults", "add", "home").code == 0
    assert sources(wikimake("--vault", "home", "search", "--json", "driver")["hits"]) == ["raw/a.md"]
    assert sources(wikimake("search", "--json", "driver", "--vault", "work")["hits"]) == ["raw/c.md"]
    assert [hit["vault"] for hit in wikimake("search", "--all", "--json", "driver tests")["hits"]][:1] == ["work"]
    assert [hit["vault"] for hit in wikimake("search", "--all", "--json", "bus driver")["hits"]] == ["home", "work"]
    assert "Did you mean `work`" in wikimake("--vault", "wrok", "status").err
    assert "already names" in wikimake("vaults", "add", "work", offline.root).err
    shutil.rmtree(offline.root)
    result = wikimake("search", "--all", "--json", "driver")
    assert "no longer at" in result.err and sources(result["hits"]) == ["raw/c.md"]
    assert [each["name"] for each in wikimake("vaults", "remove", "home", "--json")["vaults"]] == ["work"]
