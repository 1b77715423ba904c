"""A build does only the work that a change calls for, and the shortcuts never change its result."""

import os
import re
import subprocess
import sys
import time
from random import Random

import pytest

from pipeline import cli
from pipeline.commands.builder import build
from pipeline.engine.last_build import report_if_untouched
from pipeline.engine.search_updater import SearchUpdater
from pipeline.engine.session import FROZEN
from pipeline.memory.health import Health
from pipeline.pages.page_files import PageFiles
from pipeline.search import index_file
from pipeline.store import files
from pipeline.vault.layout import Vault
from tests import corpus, driver
from tests.driver import BOTH_FORMATS, REPOSITORY


def search(vault):
    return vault.run("search", "--json", vault.read(min(vault.files("raw")))[-200:])["hits"]


STORE = ".build-cache/local/store.sqlite"
NAMES = ["steam engine", "rain policy", "C++", "数据库", "Anvil", "tide_table"]


@pytest.fixture
def aged(built, monkeypatch):
    """A built vault whose files are old enough for what was learnt of them to be kept."""
    monkeypatch.setattr(files, "COARSEST_CLOCK_NS", 30_000_000)
    built.write("raw/alone.md", "# Alone\n\nThe Easel is tall. The Easel is of ash. The Easel folds flat.")
    built.build()
    time.sleep(0.05)
    built.append("raw/alone.md", " The Easel has a tray.")
    built.build()
    return built


@BOTH_FORMATS
@pytest.mark.skipif(os.name == "nt", reason="there, every build hashes the files")
def test_an_edit_opens_no_other_source_and_no_other_page(aged, monkeypatch):
    opened, read_bytes = set(), Vault.read_bytes
    monkeypatch.setattr(Vault, "read_bytes", lambda self, path: opened.add(path) or read_bytes(self, path))
    aged.append("raw/alone.md", " The Easel has three legs.")
    aged.build()
    of_others = [
        path for path in opened if not re.search("alone|easel|index|overview|timeline|disagreements|log.md", path)
    ]
    assert not [path for path in of_others if path.startswith(("raw/", "wiki/"))]
    assert len([path for path in opened if path.startswith(".build-cache/names/")]) <= 2, "the last build's"


@pytest.mark.parametrize("path", ["raw/alone.md", "wiki/sources/alone.md"])
def test_a_known_hash_is_not_trusted_after_an_edit_that_keeps_the_size_and_the_time(aged, path):
    time.sleep(0.05)
    aged.write("raw/other.md", "The Kiln is hot.")
    aged.build()
    before = (aged.root / path).stat()
    aged.write(path, aged.read(path).replace("of ash", "of oak"))
    os.utime(aged.root / path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "wiki/sources/alone.md" in aged.build()["written"]


@BOTH_FORMATS
@pytest.mark.parametrize("harm", [os.unlink, lambda file: os.truncate(file, 400)])
def test_a_page_that_is_harmed_while_a_call_is_in_flight_is_restored_by_the_next_build(aged, server, harm):
    page, before = aged.root / "wiki/sources/alone.md", aged.read("wiki/sources/alone.md")
    time.sleep(0.05)
    for reply in aged.files(f".build-cache/replies/{aged.writes}").keys() - set(aged.holds("Easel")):
        (aged.root / reply).unlink()
    server.script = lambda seen: harm(page) if page.exists() else None
    assert aged.build("--jobs", "1")["calls"]
    aged.build()
    assert page.read_text() == before


def test_the_search_index_is_written_while_the_articles_are(filled, server):
    index, seen_with = filled.root / ".build-cache/local/search/index.sqlite", {}
    server.script = lambda seen: seen_with.update({seen.kind: index.exists()})
    filled.build("--jobs", "1")
    assert (seen_with[filled.reads], seen_with[filled.writes]) == (False, True)


def test_an_edit_compares_only_its_own_source_with_the_search_index(aged, monkeypatch):
    compared, entry = set(), SearchUpdater._entry
    monkeypatch.setattr(SearchUpdater, "_entry", lambda self, path: compared.add(path) or entry(self, path))
    aged.append("raw/alone.md", " The Easel has three legs.")
    aged.build()
    assert compared == {"raw/alone.md"} and index_file.is_as_built(Vault(aged.root))
    assert "three legs" in aged.run("search", "easel legs").out


@pytest.mark.parametrize("behind", [STORE, ".build-cache/local/search/index.sqlite", "lint"])
def test_the_search_index_follows_a_store_that_was_updated_apart_from_it(aged, behind):
    source, kept = aged.read("raw/alone.md"), behind != "lint" and (aged.root / behind).read_bytes()
    aged.append("raw/alone.md", " The Easel has three legs.")
    aged.build()
    if kept:
        aged.write(behind, kept)
    if behind in (STORE, "lint"):
        aged.write("raw/alone.md", source)
        aged.lint()
    aged.write("raw/other.md", "The Gimlet is small.")
    aged.build()
    with index_file.reading(Vault(aged.root)) as db:
        [[held]] = db.execute("SELECT count(*) FROM sections WHERE text LIKE '%three legs%'")
    assert held == aged.read("raw/alone.md").count("three legs")


@pytest.mark.parametrize("harm", [lambda data: b"", lambda data: b"x" * 999, lambda data: data[: len(data) // 2]])
def test_a_damaged_store_is_made_again(built, harm):
    before = search(built), built.pages()
    built.write(STORE, harm((built.root / STORE).read_bytes()))
    assert built.build()["calls"] == 0
    assert (search(built), built.pages()) == before


def test_a_changed_letter_in_the_store_moves_no_page(aged):
    data = (aged.root / STORE).read_bytes()
    aged.write(STORE, data.replace(b"\x8c\x15wiki/sources/alone.md", b"\x8c\x15wiki/sources/along.md"))
    assert (aged.root / STORE).read_bytes() != data
    aged.append("raw/alone.md", " The Easel has three legs.")
    assert aged.build()["removed"] == [] and "along.md" not in aged.text()


def test_a_sources_warning_is_given_again_after_an_edit_elsewhere(offline):
    offline.write("raw/a.md", "The Anvil is iron. <private> and no end to it")
    [warning] = offline.build()["warnings"]
    offline.write("raw/b.md", "The Kiln is hot.")
    assert offline.build()["warnings"] == [warning]


@BOTH_FORMATS
def test_an_edit_to_a_source_that_shares_no_topic_runs_the_same_queries_at_any_size(tmp_path, server):
    def queries_run(sources):
        vault = driver.Vault(tmp_path / str(sources), "anthropic")
        server.model.asked.clear()
        corpus.fill(vault, Random(1), sources, topics=["Anvil", "Drill", "Forge"])
        vault.write("raw/alone.md", "# Alone\n\nThe Easel is tall. The Easel is of ash. The Easel folds flat.")
        vault.build()
        vault.append("raw/alone.md", " The Easel has three legs.")
        ran = {}
        report = build(Vault(vault.root), then=lambda files: ran.update(files.store.ran)).report
        assert {"wiki/concepts/easel.md", "wiki/sources/alone.md"} <= set(report.written)
        return ran

    few = queries_run(2)
    assert few == queries_run(16) and few["finish_page"] == 2


def test_an_edit_cuts_only_its_own_stretch_of_the_timeline(vault, server, tmp_path):
    def build_and_count():
        ran = {}
        build(Vault(vault.root), then=lambda files: ran.update(files.store.ran))
        return ran["cut_periods"]

    random = Random(3)
    server.model.is_event = lambda *_: True
    vault.append("wikimake.toml", "\n[sizes]\npart = 2000\n")
    corpus.fill(vault, random, 24, headings=3)
    assert build_and_count() > 5
    for number in range(3):
        vault.write(f"raw/source-{number}.md", corpus.document(random, headings=3))  # it has another date
        assert build_and_count() <= 4
    clean = vault.clone(tmp_path / "clean")
    clean.build("--frozen")
    assert clean.pages() == vault.pages()


@BOTH_FORMATS
@pytest.mark.parametrize("seed", [1, 2])
def test_links_and_backlinks_follow_topics_that_come_and_go(vault, server, tmp_path, seed):
    """A source may mention a name that only another makes a topic."""
    random = Random(seed)
    server.model.topics = lambda sentence, _: [name for name in NAMES if f"on {name}" in sentence]
    vault.edit("wikimake.toml", "min_claims = 3", "min_claims = 2")

    def sentence():
        aside = random.choice(NAMES).replace("policy", "policies").replace("engine", "Engines")
        verb = random.choice(["decided", "dropped it", "weighs 3", "weighs 4", "said"])
        return f"We {verb} on {random.choice(NAMES)} by {aside} in {corpus.word(random)}."

    for _ in range(10):
        for path in (f"raw/2026-01-1{random.randrange(6)}.md" for _ in range(2)):
            vault.write(path, " ".join(sentence() for _ in range(random.randrange(3))))
        vault.build()
        clean = vault.clone(tmp_path / "clean")
        clean.build("--frozen")
        assert clean.pages() == vault.pages()


def test_a_backlink_outlasts_the_build_after_the_one_that_added_it(offline):
    offline.write("raw/a.md", "RFC: 7\nTitle: Storage\nStatus: Final\n\nReadings are kept in one table on the gateway.")
    for name, text in (
        ("c", "Zorblax is a queue."),
        ("b", "RFC 7 is the standard for tables."),
        ("c", "Quux is a cache."),
    ):
        offline.write(f"raw/{name}.md", text)
        offline.build()
    assert "## Linked from" in offline.read("wiki/sources/rfc-7-storage.md")


@pytest.fixture
def settled(offline):
    offline.write("raw/a.md", "Zorblax is a queue that runs in memory.")
    offline.write("raw/b.xyz", "")
    for _ in range(2):  # the first may end in the very tick in which it wrote a page
        offline.build()
    return offline


def test_a_plain_build_gets_the_options_that_the_parser_would_give():
    assert cli.command_module("build").plain_options() == cli.parser().parse_args(["build"])


@pytest.mark.skipif(os.name == "nt", reason="there, every build hashes the files")
def test_a_build_with_nothing_to_do_loads_no_build_and_says_what_a_full_one_would(settled):
    code = "import sys, pipeline.cli; pipeline.cli.main(['build', '--json'])"
    code += "; assert not {'doit', 'pydantic', 'dataclasses'} & {*sys.modules}"
    environment = os.environ | {"PYTHONPATH": str(REPOSITORY)}
    quick = subprocess.run(
        [sys.executable, "-c", code], cwd=settled.root, env=environment, capture_output=True, text=True, check=True
    )
    full = settled.build("--backend", "offline")
    assert (quick.stdout, quick.stderr) == (full.out, full.err) and "b.xyz" in full.err


@pytest.mark.skipif(os.name == "nt", reason="there, every build hashes the files")
@pytest.mark.parametrize(("notes", "code"), [("Fine.", 0), ("See [[nowhere]].", 1)])
def test_plain_doit_with_nothing_to_do_loads_no_build_and_says_what_a_full_run_would(settled, monkeypatch, notes, code):
    settled.append("wiki/sources/a.md", f"\n## Notes\n\n{notes}\n")
    full = settled.doit("lint")
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    quick = settled.doit()
    assert "| doit" in quick.err and "pydantic" not in quick.err
    assert (quick.code, quick.out, re.sub("import time:.*\n", "", quick.err)) == (code, full.out, full.err)
    settled.append("raw/a.md", " Zorblax keeps no log.")
    assert settled.doit().code == code and "keeps no log" in settled.read("wiki/sources/a.md")


def test_plain_doit_with_nothing_to_do_keeps_the_stages_for_the_owners_tasks(settled):
    settled.append("dodo.py", 'def task_publish():\n    return {"actions": ["echo x"], "task_dep": ["index"]}\n')
    assert settled.doit().code == 0


def test_plain_doit_with_nothing_to_do_names_a_file_that_lint_cannot_read(settled):
    settled.write("questions.md", b"\xff\xfe- [ ] q")
    settled.build()
    assert "error: questions.md is not UTF-8" in settled.doit().err


def test_a_build_with_nothing_to_do_ends_the_failure_of_one_in_the_background(settled):
    time.sleep(0.02)
    Health(built=time.time() - 0.01, build_failure="it failed").save(vault := Vault(settled.root))
    assert Health.of(vault).build_failure
    time.sleep(0.02)
    settled.build()
    assert not Health.of(vault).build_failure


def test_replies_that_a_stopped_build_bought_since_the_scan_are_not_bought_again(built, monkeypatch):
    built.write("raw/new.md", "The Easel is tall. The Easel is of ash. The Easel folds flat.")
    _, seen = report_if_untouched(vault := Vault(built.root))
    with monkeypatch.context() as patch:
        patch.setattr(PageFiles, "apply", lambda self, change: (built.root / "missing").stat())
        assert (stopped := build(vault)).halted and stopped.report.calls
    assert not any(path.startswith("raw/") for path in build(vault, mode=FROZEN, seen=seen).report.failed)
    assert "folds flat" in built.read("wiki/sources/new.md")


@pytest.mark.parametrize("large_wave", [200, 2])
def test_a_fault_in_writing_one_page_costs_no_other_and_the_next_build_writes_it(filled, monkeypatch, large_wave):
    monkeypatch.setattr("pipeline.engine.tasks._LARGE_WAVE", large_wave)
    apply, harmed = PageFiles.apply, []

    def fail_once(self, change):
        if harmed.append(change.path) or harmed[0] == change.path:
            raise ValueError("our own fault")
        return apply(self, change)

    with monkeypatch.context() as patch:
        patch.setattr(PageFiles, "apply", fail_once)
        assert [*build(Vault(filled.root)).report.failed] == harmed[:1]
    assert filled.build()["written"] == harmed[:1]


def test_a_file_dated_centuries_ahead_is_built_and_its_edit_is_seen(settled):
    for text in ("Zorblax is a stack.", "Zorblax is a shelf."):
        settled.write("raw/a.md", text)
        os.utime(settled.root / "raw/a.md", (14e9, 14e9))
        assert "wiki/sources/a.md" in settled.build()["written"]


@pytest.mark.parametrize("path", ["raw/a.md", "wiki/sources/a.md"])
def test_an_edit_that_keeps_the_size_and_the_time_is_seen(settled, path):
    before = (settled.root / path).stat()
    settled.write(path, settled.read(path).replace("queue", "stack"))
    os.utime(settled.root / path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "wiki/sources/a.md" in settled.build()["written"]


def test_a_new_source_folder_is_seen(settled):
    settled.edit("wikimake.toml", "folders = []", 'folders = ["later"]')
    settled.build()
    settled.write("later/deep/c.md", "Quuxly is a cache that runs on disk.")
    assert settled.build()["sources"] == 2


@pytest.mark.skipif(os.name == "nt", reason="needs symbolic links, and a listing there has no inodes")
@pytest.mark.parametrize("descriptors", [True, False])
def test_files_are_listed_alike_with_and_without_descriptors(tmp_path, monkeypatch, descriptors):
    if not descriptors:
        monkeypatch.setattr(os, "supports_fd", set())
    vault = Vault(tmp_path)
    for path in ("raw/a.md", "raw/deep/er/b.md", "raw/.hidden/c.md", "prompts"):
        vault.write(path, "text")
    (tmp_path / "raw/deep/link.md").symlink_to("../a.md")
    (tmp_path / "raw/dead.md").symlink_to("nowhere")
    readable = {path: vault.state(path) for path in ("raw/a.md", "raw/deep/er/b.md", "raw/deep/link.md")}
    assert vault.states("raw") == readable | {"raw/dead.md": (0, 0, 0, 0)}
    assert vault.states("prompts") == {"prompts/": (0, 0, 0, 0)}
    assert vault.states("wiki") == {}
