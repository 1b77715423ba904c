"""Lint as a vault's test suite, with no model."""

import shutil
from datetime import date

import pytest

from tests.driver import BOTH_FORMATS, Vault
from tests.fake_server import Error

PAGE = "wiki/concepts/anvil.md"
ANVIL = "The Anvil is made of cast iron. The Anvil rests on an oak stump.\n\nThe Anvil needs a drop of oil.\n"
KEY = "ghp" + "_" + "a1" * 18


@pytest.fixture(params=["after a build", "in a fresh clone"])
def vault(request, vault, build_once):
    vault.write("raw/anvil.md", ANVIL)
    vault.write("raw/b.md", "The Anvil rings when it is struck.")
    assert build_once(vault).lint()["errors"] == set()
    if request.param == "in a fresh clone":
        shutil.rmtree(vault.root / ".build-cache/local")
    return vault


def damage_the_replies(vault):
    for path, data in vault.files(f".build-cache/replies/{vault.reads}").items():
        vault.write(path, b"x" + data[1:])


FAULTS = {
    "new source": (lambda v: v.write("raw/c.md", "The Drill is new and sharp."), {"uncompiled-source"}),
    "changed source": (lambda v: v.append("raw/b.md", " More is said of it."), {"changed-source"}),
    "cut sentence": (lambda v: v.edit("raw/anvil.md", "cast iron", "steel"), {"changed-source", "missing-quote"}),
    "deleted source": (lambda v: (v.root / "raw/b.md").unlink(), {"deleted-source", "missing-quote", "broken-link"}),
    "cut figure": (lambda v: v.edit("raw/b.md", "struck", "struckle"), {"changed-source", "missing-quote"}),
    "removed key": (lambda v: v.edit(PAGE, "title: Anvil\n", ""), {"edited-page"}),
    "damaged reply": (damage_the_replies, {"changed-source"}),
    "secret in a skipped file": (lambda v: v.write("raw/conf.yaml", f'["{KEY}"]'), {"secret"}),
    "markers in a source": (
        lambda v: v.append("raw/b.md", "\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n"),
        {"changed-source", "conflict-markers"},
    ),
    "binary source": (lambda v: v.write("raw/c.md", bytes(range(256))), {"unreadable-source"}),
    "changed prompt": (lambda v: v.append(f"prompts/{v.reads}.md.j2", "Be brief."), {"changed-source"}),
    "changed setting": (lambda v: v.edit("wikimake.toml", '"markdown"', '"wiki"'), {"stale-page"}),
    "deleted page": (lambda v: (v.root / PAGE).unlink(), {"stale-page", "broken-link"}),
    "replaced page": (lambda v: v.write(PAGE, "Mine."), {"edited-page"}),
    "edited prose": (lambda v: v.edit(PAGE, "cast iron", "gold"), {"edited-page"}),
    "forged quote": (lambda v: v.edit(PAGE, "“The Anvil rings", "“The Anvil sings"), {"edited-page", "missing-quote"}),
    "dead link in notes": (lambda v: v.append(PAGE, "\n## Notes\n\n[[Nowhere]]\n"), {"broken-link"}),
    "dead footnote": (lambda v: v.write("wiki/mine.md", "Text.[^1]"), {"broken-footnote"}),
    "bad front matter": (lambda v: v.edit(PAGE, "type:", "a: [b\ntype:"), {"bad-front-matter", "edited-page"}),
    "cut from the index": (
        lambda v: v.edit("wiki/index.md", "(concepts/anvil.md)", ""),
        {"edited-page", "not-in-index"},
    ),
    "markers": (lambda v: v.append(PAGE, "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n"), {"conflict-markers"}),
    "secret in a page": (lambda v: v.append(PAGE, f"\n## Notes\n\n{KEY}\n"), {"secret"}),
    "secret in the cache": (lambda v: v.write(".build-cache/replies/x.json", f'"{KEY}"'), {"secret"}),
}


@pytest.mark.parametrize("fault", ["cut sentence", "forged quote", "damaged reply"])
def test_a_clone_with_the_store_of_an_earlier_commit_finds_the_fault(vault, tmp_path, fault):
    spoil, rules = FAULTS[fault]
    vault.lint()
    spoil(vault)
    clone = Vault(shutil.copytree(vault.root, tmp_path / "clone", copy_function=shutil.copyfile))
    assert clone.lint()["errors"] == rules


@pytest.mark.parametrize(("spoil", "rules"), FAULTS.values(), ids=FAULTS)
def test_each_fault_is_an_error_with_a_place_and_a_fix(vault, server, monkeypatch, spoil, rules):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    spoil(vault)
    before = {path: data for path, data in vault.files().items() if "/local/" not in path}
    found = vault.lint()
    assert (found["errors"], found["code"], server.seen) == (rules, 1, [])
    assert all(f["line"] >= 1 and f["path"] and KEY not in f["message"] for rule in rules for f in found[rule])
    assert {path: data for path, data in vault.files().items() if "/local/" not in path} == before


def test_the_users_own_parts_are_no_faults(vault):
    vault.edit(PAGE, "type:", "moods: [mine]\ntype:")
    vault.append(PAGE, "\n## Notes\n\nSee [[mine#Idea]] and [[raw/b]].\n\n```\n<<<<<<< a\n```\n")
    vault.write("wiki/mine.md", "# Idea\n\n[anvil](anvil.md)")
    vault.write(PAGE, vault.read(PAGE).replace("\n", "\r\n"))
    assert vault.lint()["code"] == 0
    (vault.root / "raw/anvil.md").unlink()
    vault.build()
    assert vault.lint()["code"] == 0


def test_a_secret_in_a_source_is_an_error_on_its_line_but_a_private_passage_is_not(vault):
    vault.append("raw/anvil.md", f"\n<private>My own affair.</private>\n\nUse {KEY} for it.")
    vault.build()
    assert [(f["path"], f["line"]) for f in vault.lint()["secret"]] == [("raw/anvil.md", 7)]


def test_an_article_that_waits_is_a_warning_that_fails_only_when_strict(vault, server):
    vault.write("raw/c.md", "The Anvil is too heavy to carry far.")
    server.script = lambda seen: Error(400) if seen.kind == vault.writes else None
    vault.build(code=1)
    found = vault.lint()
    assert (found["code"], [f["path"] for f in found["waiting"]]) == (0, [PAGE])
    assert vault.lint("--strict")["code"] == 1


def test_the_settings_choose_each_rules_severity(vault):
    vault.append(PAGE, "\n## Notes\n\n[[Nowhere]]\n")
    vault.append("wikimake.toml", '\n[lint.severity]\nbroken-link = "warning"\n')
    assert (vault.lint()["code"], vault.lint("--strict")["code"]) == (0, 1)
    vault.edit("wikimake.toml", '"warning"', '"off"')
    assert vault.lint()["broken-link"] == []
    vault.edit("wikimake.toml", "broken-link", "broken-links")
    result = vault.run("lint")
    assert result.code == 2 and "Did you mean `broken-link`?" in result.err


@BOTH_FORMATS
def test_weak_spots_are_warnings_and_notes(vault, server):
    server.model.claim = lambda *a, claim=server.model.claim: claim(*a) | {"aspect": "usage"}
    vault.write("raw/2019-01-01.md", "The Anvil weighs 80 kilograms.")
    vault.write(f"raw/{date.today()}.md", "The Anvil weighs 95 kilograms.")
    vault.write("raw/long.md", "The Drill is fast. The Drill is very loud.\n\n" + "and so on " * 200)
    for name in "xyz":
        vault.write(f"raw/{name}.md", f"The Easel and the Gimlet stand in room {name * 3}.")
    vault.write("wiki/mine.md", "About [[concepts/anvil]].")
    vault.write("questions.md", "# Open\n\n- Who made it?\n- [x] Answered?\n")
    vault.build()
    found = vault.lint()

    def places(rule):
        return [(finding["path"], finding["line"]) for finding in found[rule]]

    assert found["code"] == 0
    [conflict] = found["open-conflict"]
    assert "80 kilograms.” (raw/2019-01-01.md:1, 2019-01-01)" in conflict["message"]
    line = vault.read(PAGE).splitlines()[conflict["line"] - 1]
    assert "80 kilograms" in line and line.startswith("| “") == (vault.version == 1)
    assert places("old-claims") == [(PAGE, 1)] and "1 claim from" in found["old-claims"][0]["message"]
    assert places("uncovered") == [("raw/long.md", 3)]
    assert ("wiki/mine.md", 1) in places("orphan") and places("missing-backlink") == [("wiki/mine.md", 1)]
    assert places("duplicate-topic") == [("wiki/concepts/easel.md", 1)]
    assert {("questions.md", 3), ("wiki/concepts/gimlet.md", 1)} <= set(places("gap"))
    assert ("questions.md", 4) not in places("gap")
    vault.edit("wikimake.toml", "separate = []", 'separate = [["easel", "gimlet"]]')
    vault.append("wikimake.toml", "\n[lint]\nmax_age_days = 36500\n")
    found = vault.lint()
    assert places("duplicate-topic") == places("old-claims") == []


def test_a_page_on_few_claims_of_one_source_is_thin(vault):
    (vault.root / "raw/b.md").unlink()
    vault.build()
    assert [finding["path"] for finding in vault.lint()["thin-page"]] == [PAGE]


def test_text_ends_with_the_health_and_annotations_are_escaped(vault):
    vault.write("wiki/a,b.md", "[[100% gone]]")
    lines = vault.run("lint").out.splitlines()
    assert lines[0].startswith("wiki/a,b.md:1: error: ") and lines[0].endswith("[broken-link]")
    assert lines[-1] == "Health: 4 pages, 1.0 links per page, 1 orphan, 2 components, 100% of passages covered."
    (vault.root.parent / ".git").mkdir()
    annotation = "::error file=my vault/wiki/a%2Cb.md,line=1,title=broken-link::The link to `100%25 gone`"
    assert vault.run("lint", "--format", "github").out.startswith(annotation)


def test_plain_doit_ends_with_lint_and_wikimake_build_does_not(built):
    built.write("wiki/mine.md", "[[Nowhere]]")
    assert "Health" not in built.run("build").out
    result = built.doit()
    assert result.code == 1 and "[broken-link]" in result.out and result.out.splitlines()[-1].startswith("Health")
    assert built.build("lint", code=1)["findings"][0]["rule"] == "broken-link"


def test_fix_rebuilds_from_the_cache_and_repairs_only_clear_cut_links(vault, server):
    vault.write("raw/f.md", "The Forge burns coal all day. The Forge has a tall flue. The Forge is made of brick.")
    vault.edit("wikimake.toml", "merge = []", 'merge = [["Forge", "Hearth"]]')
    vault.build()
    server.take()
    (vault.root / "wiki/concepts/forge.md").unlink()
    text = "[[old/Forge#Details]] `[[old/Forge]]` [the fire](old/forge.md) [[old/anvil]] [[Nowhere]]\r\n"
    vault.write("wiki/notes/mine.md", text)
    vault.append(PAGE, "\n## Notes\n\n[[old/forge|it]]\n")
    found = vault.lint("--fix")
    assert found["errors"] == {"broken-link"} and len(found["broken-link"]) == 2 and server.seen == []
    assert vault.files("wiki/notes")["wiki/notes/mine.md"].decode() == (
        "[[wiki/concepts/forge#Details|old/Forge]] `[[old/Forge]]` [the fire](../concepts/forge.md) "
        "[[old/anvil]] [[Nowhere]]\r\n"
    )
    assert vault.read(PAGE).endswith("[[wiki/concepts/forge|it]]\n")
    before = vault.files("wiki")
    assert vault.lint("--fix") == found and vault.files("wiki") == before


@pytest.mark.parametrize("links", ["markdown", "wiki"])
def test_a_fresh_build_from_odd_but_legal_sources_is_clean(offline, links):
    offline.edit("wikimake.toml", '"markdown"', f'"{links}"')
    names = [
        "a  b.md",
        "a\u202fb.md",
        "[[x]].md",
        "a%23b.md",
        "c# tips.md",
        "trail .md",
        "v1.2.md",
        "a.txt.md",
        "Big.MD",
    ]
    texts = [
        "The pump is started with password=$DB_PASSWORD in the shell scripts.",
        "The pump is given api_key=<YOUR_API_KEY_1> and postgres://app:$PW@db at the start.",
        "The pump reads these 2 settings:\n\n```sh\nexport PASSWORD=\nexport HOST=db1\n```",
    ]
    for number, name in enumerate(names):
        offline.write(f"raw/{name}", f"The pump has {number} spare valves.\n\n{texts[number % 3]}")
    offline.build()
    assert "DB_PASSWORD" in offline.text() and "HOST=db1" in offline.text()
    assert offline.lint()["errors"] == set()
    for page in offline.pages("sources"):
        assert all(s["sources"][0]["line"] for s in offline.run("why", page, "--json")["statements"])


def test_fix_leaves_alone_what_it_could_get_wrong(vault):
    for name in ("C++", "Bob's page", "Table page"):
        vault.write(f"wiki/{name}.md", "Text.")
    doubtful = "---\nup: '[[bobs-page]]'\n---\n[[C]] [[C#]]\n\n[[table-page]] $[[table-page]]$\n"
    vault.write("wiki/mine.md", doubtful + "\n> a | b\n> - | -\n> [[table-page]] | z\n")
    vault.lint("--fix")
    assert vault.read("wiki/mine.md") == doubtful + "\n> a | b\n> - | -\n> [[wiki/Table page\\|table-page]] | z\n"
