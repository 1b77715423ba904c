"""Declared pages, the owner's kinds of page, and tags by area."""

import re
from datetime import date
from unittest.mock import Mock

import frontmatter
import pytest

from pipeline.core.errors import UsageError
from pipeline.explain.declarations import parse_kind, parse_page
from pipeline.model.report_requests import DraftComparison
from pipeline.model.split_request import joined
from tests.driver import FORMAT_1
from tests.fake_model import kind_of
from tests.fake_server import Error
from tests.notes import claim, said, section, subject, three_on

FILE, PAGE, ACME = "prompts/pages/sales.md", "wiki/reports/sales.md", "wiki/entities/acme.md"


@pytest.fixture
def sales(notes):
    sold = (10, "Ayr", "2025-01-02"), (20, "Ely", "2025"), (30, "Rye", "2026-02")
    claims = [claim(f"Acme sold {n} anvils in {town}.", "Acme", when=when) for n, town, when in sold]
    notes.add("Sales", [subject("Acme")], claims, area="Iron work")
    notes.add("Rival", [subject("Bolt")], [claim("Bolt is worth $6.1 billion.", "Bolt"), *three_on("Bolt")])
    return notes


def reply(server, **replies):
    server.script = lambda seen: replies.get(kind_of(seen))


def kinds(server):
    return [kind_of(seen) for seen in server.take()]


def table(page):
    """With stars for marks, and no links."""
    lines = (line for line in page.splitlines() if line.startswith("|") and "---" not in line)
    return [re.sub(r"\[([^]]*)\]\([^)]*\)", r"\1", re.sub(r"(\[\^\w+\])+", "*", line)) for line in lines]


def test_a_declared_page_follows_its_sources_and_no_others(sales, vault, server, tmp_path):
    vault.write(FILE, "A briefing on what anvils were sold.")
    reply(server, scope={"everything": False, "words": ["anvil", "sell"], "columns": []})
    vault.build()
    assert "30 anvils in Rye.[^" in vault.read(PAGE) and "Bolt" not in vault.read(PAGE)
    assert "(reports/sales.md)" in vault.read("wiki/index.md") and vault.lint()["errors"] == set()
    sales.add("Weather", [], [claim("It rained all week in Ayr.")])
    (vault.root / FILE).rename(vault.root / "prompts/pages/Q1 sales.md")
    server.take()
    assert PAGE in vault.build()["removed"] and not {"scope", "sift", "report"} & {*kinds(server)}
    sales.add("More", [], [claim("Cole gave away an anvil in Diss.")])
    vault.build()
    assert kinds(server).count("report") == 1 and "Diss" in vault.read("wiki/reports/Q1 sales.md")
    vault.check()
    clone = vault.clone(tmp_path / "clone")
    assert clone.build("--frozen")["calls"] == 0 and clone.pages() == vault.pages()
    (vault.root / "raw/Sales.md").unlink()
    server.script = lambda seen: Error(401)
    vault.build(code=1)
    page = vault.read("wiki/reports/Q1 sales.md")
    assert "Rye" not in page and "Diss" in page and "waiting for a model call" in page


def test_a_comparison_cites_each_cell_and_says_what_is_not_covered(sales, vault, server):
    vault.write(FILE, "---\nform: comparison\nabout: [Acme, Bolt, Zed]\n---\n")
    vault.build("summarize")

    def script(seen):
        if kind_of(seen) != "comparison":
            return None
        worth, ayr, ely = (int(re.search(rf"\[(\d+)\].*{word}", seen.user)[1]) for word in ("worth", "Ayr", "Ely"))
        aspects = [
            {"aspect": "Worth", "cells": [said("Elves know"), said("$6.1 billion", worth)]},
            {"aspect": "Sales", "cells": [said("10 in Ayr", ayr), said("99 in Ely", ely)]},
        ]
        missing = ["what Acme is worth", "the 4,000 anvils of Bolt"]
        return {"lead": [], "sections": [], "sides": ["Acme", "Bolt"], "aspects": aspects, "missing": missing}

    server.script = script
    assert "`about` has `Zed`, which matches no claim" in vault.build()["warnings"][0]
    page = vault.read(PAGE)
    assert table(page) == ["|  | Acme | Bolt |", r"| Worth | — | \$6.1 billion* |", "| Sales | 10 in Ayr* | — |"]
    assert "20 anvils in Ely" in page, "what the failed cell would have told"
    assert "do not cover\n\n- No claim is about “Zed”\n- What Acme is worth\n- Anything later" in page
    traced = vault.run("why", PAGE, "--json")["statements"]
    assert traced[0]["text"] == "Bolt, Worth: $6.1 billion" and not any(each["stale"] for each in traced)


def test_a_timeline_keeps_to_its_period_and_to_the_dates_of_its_claims(sales, vault, server):
    vault.write(FILE, "\ufeff---\r\nform: Timeline\r\nabout: [[Acme]]\r\nsince: 2025-06\r\n---\r\n")
    rows = [{"cells": ["1999-01-01", "Rye took 30."], "claims": [2]}, {"cells": ["2025", "Ely too."], "claims": [1]}]
    reply(server, report={"lead": [], "sections": [section("", columns=["A", "B"], rows=rows)], "missing": []})
    vault.build(PAGE)
    assert "Ayr" not in next(seen.user for seen in server.seen if kind_of(seen) == "report")
    assert "page" not in kinds(server), "only what the named page needs"
    assert table(vault.read(PAGE)) == [
        "| Date | Event | Source |",
        "| 2025 | Ely too. | Sales, 2026-03-10* |",
        "| 2026-02 | Rye took 30. | Sales, 2026-03-10* |",
    ]
    assert [each["text"] for each in vault.run("why", PAGE, "--json")["statements"]] == ["Ely too.", "Rye took 30."]
    assert "may have been earlier" not in vault.read(PAGE)


@pytest.mark.parametrize(
    ("form", "day"), [("timeline", "2026-03-10"), ("table", "10 March 2026"), ("table", "10 in 2026")]
)
def test_a_page_warns_of_a_row_that_has_only_the_date_of_its_report(notes, vault, server, form, day):
    notes.add("News", [subject("Acme")], [claim("Acme bought a forge.", "Acme")], date="2026-03-10")
    vault.write(FILE, f"---\nform: {form}\nabout: Acme\n---\n")
    rows = [{"cells": [day, "Acme bought a forge."], "claims": [1]}]
    reply(server, report={"lead": [], "sections": [section("", columns=["A", "B"], rows=rows)], "missing": []})
    vault.build(PAGE)
    assert f"| {day} |" in (page := vault.read(PAGE))
    assert ("- The exact day of a row that has the same date as its source" in page) == (" in " not in day)


def test_a_name_of_one_word_finds_claims_on_other_subjects_only_with_its_capital(sales, vault):
    sales.add("Mixed", [], [claim("The Bolt Mini is small.", "Bolt Mini"), claim("A bolt fell off the shelf.")])
    vault.write(FILE, "---\nabout: bolt\n---\n")
    vault.build()
    assert "is small" in vault.read(PAGE) and "billion" in vault.read(PAGE) and "shelf" not in vault.read(PAGE)


def test_any_number_of_claims_is_read_in_bounded_requests_and_a_table_loses_none(notes, vault, server):
    vault.append("wikimake.toml", "\n[sizes]\npart = 2000\n")
    towns = [f"Town{chr(97 + n // 26)}{chr(97 + n % 26)}" for n in range(120)]
    for n in range(12):
        lines = [f"The anvil for {town} {'was slow to come and ' * 6}came at last." for town in towns[n::12]]
        notes.add(f"Post {n}", [], [*map(claim, lines)], date=f"2025-{n + 1:02}-01")
    for form in ("briefing", "table", "timeline"):
        vault.write(f"prompts/pages/{form}.md", f"---\nform: {form}\nabout: anvil\n---\nAll deliveries.")
    vault.build()
    asked = [seen for seen in server.take() if kind_of(seen) in ("sift", "report")]
    assert max(len(seen.user) for seen in asked) < 4_200
    assert all(any(town in seen.user and "is a briefing" in seen.user for seen in asked) for town in towns)
    for form in ("table", "timeline"):
        rows = table(vault.read(f"wiki/reports/{form}.md"))
        assert sorted(re.search(r"Town\w+", row)[0] for row in rows[1:]) == towns


def test_offline_gives_the_matching_claims_in_each_form(offline):
    offline.write("raw/a.md", "---\ndate: 2026-01-05\n---\nZorblax is a queue that keeps every message in memory.")
    offline.write("raw/b.md", "---\ndate: 2025-02-07\n---\nQuuxdb is a store that keeps every record on a disk.")
    offline.write("raw/c.md", "The canteen is a hall that serves soup at noon.")
    for form in ("briefing", "timeline", "comparison", "table"):
        offline.write(f"prompts/pages/{form}.md", f"---\nform: {form}\n---\nCompare Zorblax and Quuxdb, with dates.")
    offline.build()
    pages = offline.pages("reports")
    assert all("in memory." in page and "on a disk." in page and "soup" not in page for page in pages.values())
    assert re.search(r"(?s)## 2025.*\| 2025-02-07 \|.*## 2026", pages["wiki/reports/timeline.md"])
    assert re.search(r"(?s)## Zorblax.*memory.*## Quuxdb.*disk", pages["wiki/reports/comparison.md"])
    assert len(pages) == 4 and len(table(pages["wiki/reports/table.md"])) == 3
    offline.check()


@pytest.mark.parametrize(
    ("parse", "keys", "message"),
    [
        (parse_page, "form: tabel", "`form` cannot be `tabel`. Did you mean `table`?"),
        (parse_page, "abuot: Acme", "no key `abuot`. Did you mean `about`?"),
        (parse_page, "since: March", "`since` cannot be `March`. Write a date such as"),
        (parse_page, "until: 2026-02-30", "`until` cannot be `2026-02-30`"),
        (parse_page, "since: 2026\nuntil: 2025", "`since` (2026) is after `until` (2025). Swap"),
        (parse_page, "about: {a: b}", "`about` takes up to 30 names. Write it as"),
        (parse_page, "form: table\nabout: [a, b", "not valid YAML at `about`"),
        (parse_page, "columns: a, b", "Add `form: table`"),
        (parse_page, "form:table", "with the space"),
        (parse_kind, "fields:\n  cost: numbr", "`fields.cost` cannot be `numbr`. Did you mean `number`?"),
        (parse_kind, "fields:\n  title: text", "`fields.title` is a key that pages have already"),
        (parse_kind, "fields: [a, b]", "`fields` takes up to 20 indented lines"),
        (parse_kind, "fields:\n  a: {typ: date}", "no key `fields.a.typ`. Did you mean `type`?"),
        (parse_kind, "among: people", "`among` cannot have `people`"),
    ],
)
def test_a_bad_declaration_names_the_key_and_the_fix(parse, keys, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        parse(FILE, f"---\n{keys}\n---\nSales.")


def test_a_bad_declaration_fails_alone_and_a_vault_needs_none_of_the_templates(sales, vault):
    for name in ("scope", "sift", "report"):
        (vault.root / f"prompts/{name}.md.j2").unlink()
    vault.write(FILE, "---\nabout: Acme\n---\n")
    vault.write("prompts/pages/bad.md", "---\nform: poem\n---\nAcme.")
    vault.write("prompts/pages/notepad.md.txt", "Acme.")
    result = vault.build(code=1)
    assert [each["path"] for each in result["failed"]] == ["prompts/pages/bad.md", "prompts/pages/notepad.md.txt"]
    assert "prompts/pages/bad.md: `form` cannot be `poem`. Use one of" in result.err and "Rye" in vault.read(PAGE)


@FORMAT_1
def test_format_1_says_why_it_leaves_a_declaration_out(offline):
    offline.write(FILE, "Sales.")
    assert "needs format 2" in offline.build()["warnings"][0]


KIND = """---
fields:
  worth: number
  staff: number
  founded: date
  closed: date
  public: checkbox
  status: [open, shut]
  size: [large, small]
  parts: list
exclude: Acme
---
A company."""


def test_a_kind_gives_its_pages_typed_and_cited_fields_which_the_user_can_add_to(sales, vault, server):
    vault.write("prompts/kinds/firm.md", KIND)
    given = {
        "worth": ["6100000000"],
        "staff": ["40"],
        "founded": ["2026-03-10"],
        "closed": ["1999"],
        "public": ["false"],
    }
    given |= {"status": ["Open"], "size": ["vast"], "parts": ["roof", "[[door]] <%"], "other": ["x"]}
    reply(server, fields={"fields": [{"name": k, "values": v, "remark": "", "claims": [1]} for k, v in given.items()]})
    vault.build()
    bolt = "wiki/entities/bolt.md"
    page = frontmatter.loads(vault.read(bolt))
    wanted = {"kind": "firm", "worth": 6_100_000_000, "founded": date(2026, 3, 10), "public": False, "status": "open"}
    assert {key: page[key] for key in wanted} == wanted and not {"staff", "closed", "size", "other"} & {*page.keys()}
    assert page["parts"][0] == "roof" and not re.search(r"\[\[door|<%", vault.read(bolt))
    assert "| Worth | 6,100,000,000* |" in table(page.content) and "kind" not in frontmatter.loads(vault.read(ACME))
    assert table(vault.read("wiki/kinds/firm.md"))[1].startswith("| Bolt | 6,100,000,000* |  | 2026-03-10* |")
    vault.check()
    vault.edit(bolt, "kind: firm", "kind: firm\nstaff: 12")
    assert vault.build()["written"] == [] and vault.lint()["errors"] == set()
    vault.edit(bolt, "status: open", "status: shut")
    assert len(vault.build()["rescued"]) == 1 and "status: open" in vault.read(bolt)
    (vault.root / "prompts/kinds/firm.md").unlink()
    assert vault.build()["rescued"] == []
    assert {*frontmatter.loads(vault.read(bolt)).keys()} & {*wanted, "staff"} == {"staff"}


def test_offline_a_kind_of_source_takes_its_members_by_name(offline):
    offline.write("raw/a.md", "# On queues\n\nZorblax is a queue that was tested on a sample of 240 machines.")
    offline.write(
        "prompts/kinds/paper.md", "---\namong: source\ninclude: [On queues, Lost]\nfields: {sample: number}\n---\n"
    )
    assert "`include` has `Lost`" in offline.build()["warnings"][0]
    assert frontmatter.loads(offline.read("wiki/sources/on-queues.md"))["sample"] == 240


def test_a_topic_is_tagged_by_its_area_and_keeps_the_users_tags(sales, vault):
    vault.build()
    vault.edit(ACME, "- area/iron-work\n", "- area/iron-work\n- mine\n")
    vault.edit("wiki/entities/bolt.md", "tags:\n- area/trade\n", "tags: [own] # as typed\n")
    sales.add("News", [subject("Acme")], [claim("Acme moved to Diss.", "Acme")], area="Iron work")
    assert vault.build()["rescued"] == [] and vault.lint()["errors"] == set()
    assert frontmatter.loads(vault.read(ACME))["tags"] == ["area/iron-work", "mine"]
    assert "tags: [own] # as typed\n" in vault.read("wiki/entities/bolt.md")


def test_the_halves_of_a_comparison_keep_each_value_under_its_side():
    def half(sides, *texts):
        aspects = [{"aspect": "Seats", "cells": [{"text": text, "claims": []} for text in texts]}]
        return DraftComparison(lead=[], sections=[], missing=[], sides=sides, aspects=aspects)

    request = Mock(spec=[])
    whole = joined([request, request], [half(["A", "B"], "a", "b"), half(["C", "A"], "c", "a")])
    assert whole.sides == ["A", "B", "C"]
    assert [[cell.text for cell in row.cells] for row in whole.aspects] == [["a", "b", ""], ["a", "", "c"]]
