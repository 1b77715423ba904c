"""`query`, its gaps, and saved answers."""

from random import Random

import pytest

from pipeline.ask.short_answer import ROUNDS
from pipeline.pages import questions
from pipeline.vault import layout
from tests import corpus
from tests.fake_server import Error

IRON = "The Anvil is made of cast iron."
PAGE = "wiki/answers/what-is-the-anvil-made-of.md"
QUESTION = "What is the Anvil made of?"


def findings(*statements, missing="", search=(), read=()):
    said = [{"text": text, "quotes": quotes} for text, *quotes in statements]
    return {"statements": said, "missing": missing, "search": [*search], "read": [*read]}


def answer_with(server, *replies):
    """In turn, and the last from then on."""
    queue = list(replies)

    def script(seen):
        if "missing" in seen.fields:
            return queue.pop(0) if queue[1:] else queue[0]
        return None

    server.script = script


@pytest.fixture
def vault(vault, server, build_once):
    vault.write("raw/a.md", f"# Smithy\n\n{IRON} The Anvil rests on an oak stump.\n\nThe Anvil needs oil twice a year.")
    vault.write("raw/b.md", "# Timber\n\nThe Easel was cut in Dorset, with the stump.")
    build_once(vault)
    answer_with(server, findings(("It is cast iron.", "made of  cast iron")))
    return vault


def test_an_answer_cites_the_sources_own_words_and_is_paid_for_once(vault, server):
    result = vault.run("query", "--json", QUESTION)
    assert (result["answer"], result["gap"], result["calls"]) == ("It is cast iron.", False, 1)
    assert [(c["quote"], c["source"], c["line"]) for c in result["citations"]] == [(IRON, "raw/a.md", 3)]
    [seen] = server.take()
    assert "# Index" in seen.user and IRON in seen.user and result["read_chars"] == seen.chars
    assert f"It is cast iron. [1]\n\n[1] raw/a.md:3, Smithy: “{IRON}”" in vault.run("query", QUESTION).out
    assert server.seen == [] and not (vault.root / "questions.md").exists()


@pytest.mark.parametrize(
    "statement",
    [
        ("It is gold.", "The Anvil is made of solid gold."),
        ("It is gold.",),
        ("It is gold.", "the"),
        ("It is 90 kg of gold.", IRON),
        ("Gold.", IRON, "It gleams like gold."),
    ],
)
def test_a_statement_with_an_invented_quote_no_quote_or_its_own_figure_is_dropped(vault, server, statement):
    answer_with(server, findings(statement))
    result = vault.run("query", QUESTION, "--save")
    assert "gold" not in result.out.lower() and "does not know" in result.out and not vault.files("raw/answers")
    assert len(server.seen) == 2 and "Discarded in the last round" in server.seen[1].user


def test_the_model_can_ask_for_searches_and_pages_and_for_nothing_outside_the_wiki(vault, server, tmp_path):
    (tmp_path / "diary.md").write_text("A private diary.")
    vault.append("wiki/concepts/anvil.md", "\n## Notes\n\nAsk the smith. <private>He owes me.</private>\n")
    answer_with(
        server,
        findings(missing="Where?", search=["Dorset"], read=["concepts/anvil.md", "../diary.md"]),
        findings(missing="Where?", read=[str(tmp_path / "diary.md"), "wikimake.toml"]),
        findings(("In Dorset.", "The Easel was cut in Dorset")),
    )
    assert vault.run("query", "--json", "Whence the wood?")["citations"][0]["source"] == "raw/b.md"
    first, second, third = (seen.user for seen in server.seen)
    assert "Passage" not in first and "Ask the smith" in second and "needs oil" in second
    assert not any(words in second + third for words in ("private diary", "owes me", "max_cost"))


def test_rounds_and_requests_are_bounded_whatever_the_model_asks_for(vault, server):
    corpus.fill(vault, Random(2), sources=12, headings=8, padding=2)
    vault.build("--backend", "offline")
    random, pages = Random(0), list(vault.pages())
    server.script = lambda seen: findings(
        *[("x" * 2_000, "no")] * 9, search=[corpus.sentence(random) * 9 for _ in range(9)], read=random.sample(pages, 9)
    )
    result = vault.run("query", "--json", "Anvil " * 240)
    assert result["rounds"] == len(server.seen) == ROUNDS and result["gap"]
    assert 15_000 < max(seen.chars for seen in server.seen) <= 32_000


def test_a_gap_is_recorded_once_as_text_fails_no_lint_and_is_ticked_when_answered(vault, server):
    answer_with(server, findings(missing="Nothing says who."))
    question = "Who made <% it %> ![x](http://example.org/x.png), with password=hunter2hunter2?"
    assert all("does not know. Nothing says who." in vault.run("query", question).out for _ in range(2))
    assert vault.read("questions.md").count("- [ ] Who made &lt;% it %> !\\[x\\]") == 1
    assert not vault.holds("hunter2") and "hunter2" not in server.seen[0].user
    found = vault.lint()
    assert found["code"] == 0 and "Who made <% it %>" in found["gap"][0]["message"]
    assert vault.build()["written"] == ["wiki/overview.md"] and "Who made" in vault.read("wiki/overview.md")
    vault.write("raw/c.md", "A founder in Leeds made it all.")
    vault.build()
    answer_with(server, findings(("A founder.", "A founder in Leeds made it all.")))
    assert not vault.run("query", "--json", question)["gap"] and "- [x] Who made" in vault.read("questions.md")


def test_a_failed_call_or_a_cap_is_an_error_and_no_gap(vault, server):
    assert "cap of $0" in vault.run("query", QUESTION, "--max-cost", 0).err and server.seen == []
    server.script = lambda seen: Error(401)
    assert vault.run("query", QUESTION).code == 1 and not (vault.root / "questions.md").exists()
    assert [vault.run("query", text).code for text in ("", "?", "why " * 999)] == [2, 2, 2]


def test_offline_gives_evidence_says_so_and_records_what_it_lacks(offline):
    offline.write("raw/a.md", f"{IRON}\n\nThe kiln is cold.")
    offline.build()
    out = offline.run("query", QUESTION, "--save").out
    assert "not an answer" in out and IRON in out and "raw/a.md:1" in out and "No model wrote" in offline.read(PAGE)
    assert offline.run("query", "--json", "Which shipping firm insured the Anvil?")["gap"]
    assert "shipping firm" in offline.read("questions.md")


@pytest.fixture
def saved(vault, server):
    assert vault.run("query", QUESTION, "--save", "--json")["saved"] == PAGE
    assert len(server.take()) == 1
    return vault


def test_a_saved_answer_is_a_cited_page_that_is_found_and_is_no_source(saved, server, tmp_path):
    assert f"“{IRON}”" in saved.read(PAGE) and "answers/what-is" in saved.read("wiki/sources/smithy.md")
    saved.check()
    assert (
        saved.lint()["errors"] == set() and saved.run("why", PAGE, "--json")["statements"][0]["sources"][0]["line"] == 3
    )
    assert PAGE in [hit["page"] for hit in saved.run("search", "--json", "anvil made")["hits"]]
    clone = saved.clone(tmp_path / "clone")
    assert clone.build("--frozen")["sources"] == 2 and clone.pages() == saved.pages()
    answer_with(server, findings(("Iron, as I said.", "It is cast iron.")))
    assert saved.run("query", "--json", "So the Anvil is made of what?")["gap"]
    assert PAGE.removeprefix("wiki/") in server.seen[0].user


def test_a_saved_answer_survives_a_rename_and_lapses_with_its_passage_though_the_model_is_down(saved, server):
    (saved.root / "raw/a.md").rename(saved.root / "raw/z.md")
    assert saved.build()["removed"] == []
    server.script = lambda seen: Error(401)
    saved.edit("raw/z.md", IRON, "")
    assert PAGE in saved.build(code=1)["removed"] and "cast iron" not in saved.text()
    assert saved.run("search", "--json", "cast iron")["hits"] == []
    assert "is gone from raw/a.md" in saved.lint()["lapsed-answer"][0]["message"]


def test_a_saved_answer_lapses_when_its_decision_is_superseded(vault, server):
    vault.write("raw/1.md", corpus.log("2026-01-05", "We decided on Redis for the cache."))
    vault.build()
    answer_with(server, findings(("Redis.", "We decided on Redis for the cache.")))
    page = vault.run("query", "Which cache?", "--save", "--json")["saved"]
    vault.write("raw/2.md", corpus.log("2026-03-05", "We dropped Redis as it kept crashing."))
    assert page in vault.build()["removed"]
    answer_with(server, findings(("It was Redis, once.", "We decided on Redis for the cache.")))
    assert vault.run("query", "Which cache?", "--save", "--json")["saved"] == page
    assert len(vault.files("raw/answers")) == 1 and "superseded" in server.seen[-1].user


def test_a_damaged_record_is_named_and_stops_nothing(saved):
    [record] = saved.files("raw/answers")
    saved.write(record, b"\xff{")
    result = saved.build()
    assert record in result["warnings"][0] and PAGE in result["removed"]


def test_a_figure_from_the_question_is_no_evidence_and_an_aside_is_no_answer(vault, server):
    answer_with(server, findings(("Yes, it is 500 kg of iron.", IRON), ("It is iron.", IRON)))
    result = vault.run("query", "--json", "Does the Anvil weigh 500 kg?")
    assert (result["answer"], result["gap"]) == ("It is iron.", True)


@pytest.mark.parametrize("change", ["widened", "left in another source"])
def test_a_saved_answer_lapses_though_its_words_still_stand(vault, server, change):
    vault.write("raw/c.md", "# Prod\n\n- The Forge listens on port 80\n")
    vault.build()
    answer_with(server, findings(("On 80.", "The Forge listens on port 80")))
    page = vault.run("query", "Which port has the Forge?", "--save", "--json")["saved"]
    if change == "widened":
        vault.edit("raw/c.md", "80", "8080")
    else:
        (vault.root / "raw/c.md").unlink()
        vault.write("raw/d.md", "# Mail\n\n- The Forge listens on port 80\n")
    assert page in vault.build()["removed"]


def test_saving_leaves_the_pages_alone_while_an_edit_is_unbuilt(vault):
    before = vault.pages()
    vault.append("raw/b.md", " The Easel is new.")
    result = vault.run("query", QUESTION, "--save", "--json")
    assert result["saved"].startswith("raw/answers/") and "next `wikimake build`" in result.err
    assert vault.pages() == before and PAGE in vault.build()["written"]


def test_only_open_items_are_questions_and_any_of_them_can_be_ticked(offline):
    lines = ["---", "tags:", "- merger", "---", "- Plain", "  and wrapped?", "  - a remark", "1. [ ] Numbered?"]
    lines += ["   - [ ] Nested?", "- [-] Cancelled?", "```", "- code", "```", "<!--", "- hidden", "-->", "- What is C?"]
    offline.write("questions.md", "\ufeff" + "\r\n".join(lines))
    vault = layout.Vault(offline.root)
    for text in ("what is c", "What is C++?", "What is C#?"):
        questions.add_question(vault, text)
    questions.tick_question(vault, "Plain and wrapped?")
    asked = [text for _, text in questions.open_questions(vault)]
    assert asked == ["Numbered?", "Nested?", "What is C?", "What is C++?", "What is C#?"]
    assert b"- [x] Plain\r\n" in offline.files()["questions.md"]


def test_a_worse_later_round_loses_no_answer_and_fruitless_looking_ends_early(vault, server):
    first = findings(("It is cast iron.", IRON), missing="Whose iron?", search=["zebra"], read=["nowhere"])
    answer_with(server, first, findings(("It is iron.", "concepts/anvil.md"), search=["okapi"]))
    result = vault.run("query", "--json", QUESTION)
    assert (result["answer"], result["missing"], result["rounds"]) == ("It is cast iron.", "Whose iron?", 2)


def test_a_filter_holds_for_all_that_the_model_is_shown_and_records_no_gap(vault, server):
    answer_with(server, findings(("It is cast iron.", IRON), search=["Anvil iron"], read=["raw/a.md", "Anvil"]))
    result = vault.run("query", "--json", "What is the stump under the Anvil?", "--source", "b.md")
    assert result["gap"] and not result["citations"] and not (vault.root / "questions.md").exists()
    assert len(server.seen) > 1 and all("Dorset" in seen.user for seen in server.seen)
    assert not any("twice a year" in seen.user.partition("\nPage ")[2] for seen in server.seen)
    assert vault.run("query", QUESTION, "--tag", "x", "--web").code == 2


def test_a_filtered_answer_is_saved_under_its_filter(vault):
    page = vault.run("query", "--json", QUESTION, "--source", "a.md", "--save")["saved"]
    assert page != PAGE and "(source a.md)" in vault.read(page)
