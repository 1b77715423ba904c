"""What is kept on this machine to save work never passes for fresh when it is not."""

import pickle
import sys
import time
import zlib
from functools import cache
from itertools import product
from random import Random

import pytest

from pipeline.commands.builder import build
from pipeline.engine import stages
from pipeline.store import database, nodes
from pipeline.store.nodes import Store
from pipeline.store.queries import Table
from pipeline.store.values import Values
from pipeline.vault.layout import Vault
from tests.driver import BOTH_FORMATS


@BOTH_FORMATS
def test_a_file_that_a_template_includes_counts_as_part_of_it(filled):
    filled.append(f"prompts/{filled.reads}.md.j2", '{% include "prompts/schema.md" %}')
    filled.build()
    filled.edit("prompts/schema.md", "# Rules for this wiki", "# My rules")
    assert not filled.run("status", "--json")["up_to_date"]
    filled.build("--frozen", code=1)


@BOTH_FORMATS
def test_summarize_keeps_the_backlinks_of_other_sources(vault):
    vault.write("raw/pep-0001.rst", "PEP: 1\nTitle: Rules\nStatus: Active\n\nThe rules are few and short.")
    vault.write("raw/a.md", " ".join(f"The Anvil follows PEP 1 in its {part}." for part in ("top", "side", "base")))
    vault.write("raw/b.md", "The Drill is new and sharp.")
    vault.build()
    [page] = vault.holds("raw/pep-0001.rst\n", "wiki")
    assert "(../concepts/anvil.md)" in vault.read(page).partition("## Linked from")[2]
    vault.append("raw/b.md", " The Drill is loud too.")
    assert vault.build("summarize")["written"] == ["wiki/sources/b.md"]


@BOTH_FORMATS
def test_a_changed_figure_in_the_store_reaches_no_page(vault):
    vault.write("raw/a.md", "The Anvil weighs 100 kilograms.")
    vault.build()
    for path in vault.holds("100 kilograms", ".build-cache/local"):
        vault.write(path, (vault.root / path).read_bytes().replace(b"100 kilograms", b"900 kilograms"))
    (vault.root / "wiki/sources/a.md").unlink()
    assert vault.build()["calls"] == 0 and "100 kilograms" in vault.text() and "900" not in vault.text()


def test_lint_checks_the_quotes_of_a_current_page_against_the_source(vault, monkeypatch):
    vault.write("raw/a.md", "The Anvil weighs 100 kilograms.")
    monkeypatch.setattr("pipeline.pages.citations._quote", lambda claim: claim.quote.replace("100", "900"))
    vault.build()
    assert vault.lint()["errors"] == vault.lint()["errors"] == {"missing-quote"}


def test_local_results_do_not_outlast_the_upgrade_of_a_package(built, tmp_path, monkeypatch):
    built.build()
    (tmp_path / "site-packages/parser-2.0.dist-info").mkdir(parents=True)
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path / "site-packages")])
    for name in ("code_digest", "_code_states"):  # as in a new process
        monkeypatch.setattr(database, name, getattr(database, name).__wrapped__)
    result = built.build()
    assert result["calls"] == 0 and "read: 6 sources" in result.err


def test_results_of_a_process_that_outlived_an_upgrade_are_not_trusted(built, monkeypatch):
    with monkeypatch.context() as old_process:
        old_process.setattr(database, "_code_states", lambda: "as they were before the upgrade")
        old_process.setattr(database, "code_digest", cache(database.code_digest.__wrapped__))
        built.build()
    assert "read: 6 sources" in built.build().err


@pytest.mark.skipif(sys.platform == "win32", reason="making a link needs a privilege")
@pytest.mark.parametrize("target", ["loop", "a.md/x"])
def test_a_link_that_cannot_be_followed_hides_no_change_in_its_folder(offline, target):
    offline.write("raw/a.md", "The Anvil is made of cast iron.")
    (offline.root / "raw/loop").symlink_to(target)
    offline.build()
    offline.write("raw/b.md", "The Drill is new and sharp.")
    assert offline.build()["sources"] == 2


@BOTH_FORMATS
def test_verdicts_of_deep_lint_make_no_build_render_every_page(built):
    built.write("raw/alone.md", "# Alone\n\nThe Easel was made by elves.")
    built.build()
    assert built.lint("--deep")["unsupported"]
    built.write("raw/other.md", "# Other\n\nThe Gimlet is small.")
    ran = {}
    build(Vault(built.root), then=lambda files: ran.update(files.store.ran))
    assert ran["finish_page"] == 1
    assert built.lint()["unsupported"]


def test_a_source_that_cannot_be_read_is_reported_again_with_no_stage_run(built, monkeypatch):
    built.write("raw/binary.md", bytes(range(256)))
    first = built.build(code=1)
    monkeypatch.setattr(stages.Stages, "run", lambda self, stage: iter(lambda: 1 / 0, None))
    for _ in range(2):
        time.sleep(0.02)
        assert built.build(code=1)["failed"] == first["failed"] != []
    assert built.lint()["errors"] == {"unreadable-source"}


def test_lint_finds_a_quote_that_has_entities_in_code(vault):
    vault.write("raw/a.md", "The Anvil writes < as `&lt;` and & as `&amp;`, but &lt; stays too.")
    vault.build()
    assert vault.lint()["errors"] == set()


def test_the_reads_of_a_large_vault_are_told_apart():
    """With a hash of 32 bits for each, about ten of these would collide."""
    random = Random(0)
    assert len(set(nodes._marks(("v", "file", f"raw/{random.random()}.md") for _ in range(300_000)))) == 300_000


@pytest.mark.parametrize("most_bytes", [300, 1_000_000])
def test_the_cache_of_rows_never_gives_what_has_changed(monkeypatch, most_bytes):
    """Most keys are missing, so the cache comes to list a table's keys, and has to notice one that is added later."""
    monkeypatch.setattr("pipeline.store.row_cache._MOST_BYTES", most_bytes)
    store, random = Store(database.scratch(in_memory=True)), Random(0)
    tables, held = [Table("a"), Table("b")], {}
    for turn in range(40):
        table, key = random.choice(tables), str(random.randrange(5))
        held[table, key] = [turn] * random.randrange(3)
        with store.step("writer", table.name + key) as node:
            for value in held[table, key]:
                node.add(table, key, value)
        store.expect(random.sample([*map(str, range(8))], random.randrange(8)))
        for table, key in product(tables, map(str, range(100))):
            assert store.has(table, key) == bool(held.get((table, key)))
            assert store.rows(table, key) == held.get((table, key), [])


@pytest.mark.parametrize(("size", "statements", "most_at_once"), [(10, 3, 200), (6_000, 203, 100)])
def test_expected_rows_are_loaded_in_lots_unless_they_are_large(monkeypatch, size, statements, most_at_once):
    """Of the large rows, only the last lot, which has 50 keys, fits. Each of the other two is tried once."""
    store, table, random = Store(database.scratch(in_memory=True)), Table("a"), Random(0)
    held = {str(key): [random.randbytes(size), random.randbytes(size)] for key in range(250)}
    for writer in (0, 1):
        with store.step("writer", str(writer)) as node:
            for key, values in held.items():
                node.add(table, key, values[writer])
    decoded, asked, load_all = [], [], store.values.load_all
    monkeypatch.setattr(store.values, "load_all", lambda blobs: decoded.append(len(blobs)) or load_all(blobs))
    store.db.set_trace_callback(asked.append)
    store.expect([*held])
    assert all(sorted(store.rows(table, key)) == sorted(values) for key, values in held.items())
    assert (len(asked), max(decoded), sum(decoded)) == (statements, most_at_once, 500)


@pytest.mark.parametrize("before", ["", "a", "ab", "abc"])
@pytest.mark.parametrize("after", ["", "a", "c", "ab", "cd", "abcd"])
def test_whether_a_key_has_rows_is_followed_when_its_writers_are_saved_together(before, after):
    db, table = database.scratch(in_memory=True), Table("shared")

    def write(writers):
        store = Store(db)
        made = [store.node("writer", key, "a change") for key in "abcd"]
        for node in (node for node in made if node.key in writers):
            node.add(table, "key", True)
        store.save(made)
        store.flush()
        return store

    store = write(before)
    with store.step("reader") as reader:
        assert reader.has(table, "key") == bool(before)
    store.flush()
    assert write(after).is_fresh("reader") == (bool(before) == bool(after))


def test_a_wiki_with_more_claims_than_memory_holds_is_the_same(filled, monkeypatch):
    filled.build()
    pages = filled.pages()
    monkeypatch.setattr("pipeline.store.values._MOST_CLAIMS", 5)
    monkeypatch.setattr("pipeline.store.values._DROPPED_AT_ONCE", 2)
    monkeypatch.setattr("pipeline.store.row_cache._MOST_BYTES", 2_000)
    database.discard(Vault(filled.root))
    assert filled.build("--frozen")["claims"] > 20 and filled.pages() == pages


def test_a_store_of_someone_elses_calls_nothing():
    body = pickle.dumps(print, 4)
    with pytest.raises(database.Damaged):
        Values(bytes).load(zlib.crc32(body).to_bytes(4) + body)
