"""Format 2's articles, and its overview, timeline, disagreements and index."""

import re
from random import Random

import pytest

from tests import corpus
from tests.notes import claim, said, section, subject, three_on

ACME = "wiki/entities/acme.md"


@pytest.fixture
def sales(notes):
    claims = [claim(f"Acme sold {n} anvils in {town}.", "Acme") for n, town in ((10, "Ayr"), (20, "Ely"), (30, "Rye"))]
    notes.add("Sales", [subject("Acme")], claims, short_name="Sales report")
    return notes


def write_page(server, lead, *sections):
    server.script = lambda seen: {"lead": lead, "sections": sections} if seen.kind == "page" else None


def test_a_statement_needs_a_claim_and_no_figure_of_its_own(sales, server, vault):
    wrong = [said("Elves made it."), said("It fell from the moon.", 0, 9), said("It sold 60 in all.", 1, 2, 3)]
    write_page(server, [said("Acme sells anvils.", 1), *wrong])
    vault.build()
    page = vault.read(ACME)
    assert not re.search("Elves|moon|60 in all", page) and "— [Sales report](../sources/sales.md)" in page
    assert "Acme sold 30 anvils in Rye.[^" in page, "what a discarded statement would have told"


def test_a_table_cites_each_row_and_keeps_no_value_under_a_wrong_header(sales, server, vault):
    rows = [{"cells": cells, "claims": [n]} for n, cells in enumerate((["Ayr", "10"], ["Ely", "99"], ["30"]), 1)]
    write_page(server, [said("Acme sells anvils.", 1)], section("Sales", columns=["Town", "Anvils"], rows=rows))
    vault.build()
    table = [re.sub(r"\[\^\w+\]", "*", line) for line in vault.read(ACME).splitlines() if line.startswith("|")]
    assert table == ["| Town | Anvils |", "| --- | --- |", "| Ayr | 10* |"]


@pytest.mark.parametrize(
    ("towns", "what", "is_listed"), [(3, "anvils", False), (2, "anvils", True), (3, "staff", True)]
)
def test_a_key_claim_is_not_listed_if_a_table_has_told_it(sales, server, vault, towns, what, is_listed):
    total = claim(f"Acme's chief was glad to report 10 {what} in Ayr, 20 in Ely and 30 in Rye.", "Acme", key=True)
    sales.add("Totals", [subject("Acme")], [total], date="2026-03-11")
    rows = [{"cells": [town, f"{n}0"], "claims": [n]} for n, town in enumerate(["Ayr", "Ely", "Rye"][:towns], 1)]
    write_page(server, [said("Acme sells anvils.", 1)], section("Sales", columns=["Town", "Anvils"], rows=rows))
    vault.build()
    assert ("was glad to report" in vault.read(ACME)) == is_listed


def test_an_inference_is_marked_and_cites_what_it_rests_on(sales, server, vault):
    inferences = [said("Demand is best in Rye.", 1, 2, 3), said("Elves buy them.")]
    write_page(server, [said("Acme sells anvils.", 1)], section("Sales", inferences=inferences))
    vault.build()
    assert re.search(r"\n> \*\*Inference:\*\* Demand is best in Rye\.(\[\^\w+\]){3}\n", vault.read(ACME))
    assert [s["inference"] for s in vault.run("why", "acme", "--json")["statements"]] == [False, True]


@pytest.mark.parametrize(("kind", "heading"), [("conflict", "## Conflicts"), ("update", "## Later changes")])
def test_a_difference_is_set_out_once_with_both_quotes(notes, server, vault, kind, heading):
    for title, date, staff in (("Old", "2025-01-05", 80), ("New", "2026-01-05", 95)):
        staffed = claim(f"Acme and Bolt have {staff} staff.", "Acme", "Bolt", text=f"Staff is {staff}.")
        notes.add(title, [subject("Acme"), subject("Bolt")], [staffed, *three_on("Acme"), *three_on("Bolt")], date=date)

    def compare(material):
        sides = [said(text, int(number)) for number, text in re.findall(r"\[(\d+)\] (Staff.*)", material)]
        return {"differences": [{"question": "How many staff?", "kind": kind, "sides": sides, "inference": ""}]}

    server.model.compare = compare
    vault.build()
    page = vault.read("wiki/disagreements.md")
    assert heading in page and page.count("### How many staff?") == 1
    assert re.findall(r"  > “Acme and Bolt have (\d+) staff\.”", page) == ["80", "95"]
    assert "[How many staff?](../disagreements.md)" in vault.read(ACME)
    assert len(vault.lint()["open-conflict"]) >= (kind == "conflict") and vault.lint()["errors"] == set()
    for found in vault.lint()["open-conflict"]:
        assert "Staff is 80" in vault.read(found["path"]).splitlines()[found["line"] - 1]


def test_a_page_tells_what_overtook_its_claim_though_that_is_on_another_subject(notes, server, vault):
    plan = claim("Acme will open in May.", "Acme", "Port")
    notes.add("Old", [subject("Acme"), subject("Port")], [*three_on("Acme"), plan], date="2025-01-05")
    notes.add("New", [subject("Port")], [claim("Nothing can open before June.", "Port")])

    def compare(material):
        sides = [said(text, int(number)) for number, text in re.findall(r"\[(\d+)\] (.* open .*)", material)]
        return {"differences": [{"question": "When?", "kind": "update", "sides": sides, "inference": ""}]}

    server.model.compare = compare
    vault.build()
    assert "Nothing can open before June.[^" in vault.read(ACME)


def test_a_fix_supersedes_the_dead_end_of_three_minutes_before(vault):
    entries = (("14:02", "We decided on Redis retries for the timeout."), ("14:05", "We dropped Redis retries again."))
    vault.write("raw/daily/2026-01-05.md", "".join(f"### Session ({time})\n\n{text}\n\n" for time, text in entries))
    vault.build()
    current, _, history = vault.read("wiki/concepts/redis.md").partition("## History")
    assert "We dropped" in current and "We decided" not in current and "We decided" in history


def test_the_timeline_gives_an_event_once_and_only_a_date_that_a_claim_has(notes, server, vault):
    notes.add("One", [], [claim("The port shut on 2 March.", when="2026-03-02")])
    notes.add("Two", [], [claim("The port has been shut since this month.", when="2026-03")])
    server.model.timeline = lambda _: {"events": [{"when": "2026-03-17", **said("The port shut.", 1, 2)}]}
    vault.build()
    [line] = re.findall(r"(?m)^- .*", vault.read("wiki/timeline.md"))
    assert re.fullmatch(r"- \*\*2026-03-02:\*\* The port shut\.(\[\^\w+\]){2}", line)


def test_the_overview_is_cited_prose_and_the_index_goes_by_area(sales, server, vault):
    sales.add("Sky", [subject("Mars", "place")], three_on("Mars"), area="Astronomy")
    server.model.overview = lambda _: {
        "lead": [said("Acme sells anvils.", 1), said("It sells 900.", 1)],
        "sections": [],
    }
    vault.build()
    overview = vault.read("wiki/overview.md")
    assert "[Acme](entities/acme.md) sells anvils.[^" in overview and "sells 900" not in overview
    areas = dict(re.findall(r"(?ms)^## (\w+)\n(.*?)(?=^## |\Z)", vault.read("wiki/index.md")))
    assert {area: re.findall(r"\* \[(\w+)", text) for area, text in areas.items()} == {
        "Astronomy": ["Mars", "Sky"],
        "Trade": ["Acme", "Sales"],
    }


@pytest.mark.parametrize("has_more", [True, False])
def test_a_connection_needs_the_models_word_that_there_is_more_to_say(notes, server, vault, has_more):
    for title in ("North", "South"):
        own = [claim(f"{firm} has {n} sheds in the {title}.", firm) for firm in ("Acme", "Bolt") for n in range(3)]
        shared = [claim(f"Acme {did} Bolt in the {title}.", "Acme", "Bolt") for did in ("sued", "paid")]
        notes.add(title, [subject("Acme"), subject("Bolt")], own + shared)
    server.script = lambda seen: {"lead": [], "sections": []} if seen.kind == "relation" and not has_more else None
    vault.build()
    assert [*vault.pages("connections")] == ["wiki/connections/acme-and-bolt.md"] * has_more
    assert ("acme-and-bolt.md" in vault.read(ACME)) == has_more


def test_a_subject_of_300_sources_has_sub_pages_and_a_note_costs_few_calls(vault, server):
    random = Random(3)
    corpus.fill(vault, random, sources=300, headings=1, topics=["Anvil"])
    assert vault.build()["largest_prompt_chars"] <= 32_000
    pages = vault.pages("concepts")
    prose = [re.sub(r"(?m)^\[\^.*|\[\^\w+\]", "", page) for page in pages.values()]
    assert len(pages) > 2 and max(map(len, prose)) < 25_000, "the fake model makes each claim longer"
    assert all(re.search(r"(\w+)\.\n", data.decode())[1] in "".join(prose) for data in vault.files("raw").values())
    assert all(path.rpartition("/")[2] in pages["wiki/concepts/anvil.md"] for path in pages if "anvil-" in path)
    vault.write("raw/note.md", corpus.sentence(random, ["Anvil"]))
    assert vault.build()["calls"] <= 8 and vault.pages("concepts").keys() == pages.keys()
    vault.check()


@pytest.mark.parametrize(
    ("path", "old", "new", "redone"),
    [
        ("prompts/page.md.j2", "You write", "You compose", {"page", "overview"}),
        ("prompts/timeline.md.j2", "You turn", "You make", {"timeline"}),
        ("prompts/compare.md.j2", "You check", "You test", {"compare"}),
        ("prompts/schema.md", "Plain, exact", "Witty, exact", {"page", "overview"}),
        ("wikimake.toml", "sonnet-5-6", "opus-5-6", {"compare", "page", "timeline", "overview"}),
        ("prompts/schema.md", "Keep what", "Note what", {"claims", "compare", "page", "timeline", "overview"}),
    ],
)
def test_a_changed_prompt_or_model_redoes_its_own_requests_and_what_follows(vault, server, path, old, new, redone):
    corpus.fill(vault, Random(1), sources=3, topics=["Anvil"])
    vault.build()
    server.take()
    vault.edit(path, old, new)
    vault.build()
    assert {seen.kind for seen in server.take()} == redone
    vault.edit(path, new, old)
    assert vault.build()["calls"] == 0
