"""Promise 5: what rested on removed text leaves the wiki in that build, and the cache at `gc`."""

import pytest

from tests.driver import BOTH_FORMATS
from tests.fake_server import Error

SECRET = "The Anvil hides a zanzibar compartment."


@pytest.fixture
def shared(vault, build_once):
    vault.write("raw/a.md", f"{SECRET} The Anvil is made of cast iron. The Anvil rests by the Forge.")
    vault.write("raw/b.md", "The Anvil rings when it is struck. The Anvil has a pointed horn. The Anvil needs oil.")
    vault.write("raw/c.md", "The Anvil is too heavy to carry far.")
    build_once(vault)
    assert {"wiki/concepts/anvil.md", "wiki/index.md"} <= set(vault.holds("zanzibar", "wiki"))
    return vault


def remove_source(vault):
    (vault.root / "raw/a.md").unlink()


def remove_sentence(vault):
    vault.edit("raw/a.md", SECRET, "")


@BOTH_FORMATS
@pytest.mark.parametrize("remove", [remove_source, remove_sentence])
@pytest.mark.parametrize("model", ["up", "failing", "gone", "frozen"])
def test_removed_text_leaves_every_page_and_then_the_cache(shared, server, remove, model):
    remove(shared)
    if model == "failing":
        server.script = lambda seen: Error(529)
    elif model == "gone":
        server.close()
    shared.build(*["--frozen"] * (model == "frozen"), code=int(model != "up"))
    assert shared.holds("zanzibar", "wiki") == []
    assert "pointed horn" in shared.read("wiki/concepts/anvil.md")
    shared.check()
    assert shared.run("gc").code == 0
    assert shared.holds("zanzibar") == []


def test_a_topic_that_loses_its_claims_loses_its_page_and_the_links_to_it(shared):
    for name in ("a", "b"):
        (shared.root / f"raw/{name}.md").unlink()
    assert shared.build()["removed"] == ["wiki/concepts/anvil.md", "wiki/sources/a.md", "wiki/sources/b.md"]
    shared.check()


def test_gc_keeps_all_that_the_wiki_rests_on(shared, tmp_path):
    remove_sentence(shared)
    shared.build()
    before = shared.files(".build-cache/replies")
    assert shared.run("gc", "--dry-run", "--json")["unused"]
    assert shared.files(".build-cache/replies") == before
    assert shared.run("gc", "--json")["removed"]
    assert shared.run("gc", "--json")["removed"] == []
    clone = shared.clone(tmp_path / "clone")
    clone.build("--frozen")
    assert clone.pages() == shared.pages()


def test_gc_removes_nothing_while_a_source_cannot_be_read(shared):
    shared.write("raw/a.md", bytes(range(256)) * 9)
    before = shared.files(".build-cache/replies")
    assert shared.run("gc").code == 1
    assert shared.files(".build-cache/replies") == before
