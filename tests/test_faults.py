"""Failed calls, kills, interrupts and rival builds."""

import json
import re
import signal
import sys
import threading
import time
from pathlib import Path
from random import Random

import frontmatter
import pytest

from pipeline.model import caller
from pipeline.vault.layout import Vault
from tests import corpus
from tests.driver import BOTH_FORMATS
from tests.fake_server import Error, Raw

GOOD = '{"claims": [], "summary": "half"}'
FAULTS = {
    "500": Error(500),
    "529": Error(529),
    "429": Error(429, retry_after="0"),
    "400": Error(400),
    "cut": Raw(GOOD, "max_tokens"),
    "refusal": Raw(GOOD, "refusal"),
    "schema failure": Raw(GOOD, "schema_enforcement_failed"),
    "dropped stream": Raw(GOOD, drop=True),
    "not JSON": Raw("Sure! Here are the claims."),
    "wrong shape": Raw('{"claims": "half"}'),
}


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_a_bad_reply_fails_its_source_alone_and_only_that_call_is_paid_again(vault, server, fault):
    for name in ("oak", "elm", "ash", "yew", "fir"):
        vault.write(f"raw/{name}.md", f"The {name} tree grows by the river.")
    server.script = lambda seen: fault if "ash tree" in seen.user else None
    result = vault.build(code=1)
    assert [failure["path"] for failure in result["failed"]] == ["raw/ash.md"]
    assert result["calls"] == len(server.take())
    assert len(vault.files(".build-cache/replies")) == 4 and vault.holds('"half"') == []
    assert "yew tree" in vault.text() and "waiting for a model call" in vault.read("wiki/sources/ash.md")
    server.script = lambda seen: None
    assert vault.build()["calls"] == 1
    assert "ash tree" in vault.text() and "waiting" not in vault.text()


def test_a_passing_fault_is_retried(vault, server):
    vault.write("raw/a.md", "The Anvil is made of cast iron.")
    faults = [Error(529), Raw(GOOD, drop=True)]
    server.script = lambda seen: faults.pop() if faults else None
    assert vault.build()["calls"] == 3


@BOTH_FORMATS
@pytest.mark.parametrize("fault", [Error(500), Raw('{"lead": [{"text": "Unfounded.", "claims": []}], "sections": []}')])
def test_a_page_whose_article_fails_shows_its_claims_plainly(vault, server, fault):
    vault.write("raw/a.md", " ".join(f"The Anvil suits the {job} very well." for job in "smith cook poet monk".split()))
    server.script = lambda seen: fault if seen.kind == vault.writes else None
    assert vault.build(code=1)["failed"][0]["path"] == "wiki/concepts/anvil.md"
    assert vault.read("wiki/concepts/anvil.md").count("very well.[^") == 4 and vault.holds("Unfounded") == []
    server.script = lambda seen: None
    assert vault.build()["calls"] == vault.version  # in format 2, the overview too


@pytest.mark.parametrize(
    ("key", "model", "fault", "said"),
    [
        ("wrong", "haiku-5-5", None, "check ANTHROPIC_API_KEY"),
        (None, "haiku-5-5", None, "set ANTHROPIC_API_KEY"),
        ("fake-key", "hiaku", None, "check `extract` under [models]"),
        ("fake-key", "haiku-5-5", Error(429, "enforced_spend_limit_reached"), "spend limit"),
    ],
)
def test_a_fault_that_would_hit_every_call_stops_the_calls(filled, server, monkeypatch, key, model, fault, said):
    monkeypatch.setenv("ANTHROPIC_API_KEY", key) if key else monkeypatch.delenv("ANTHROPIC_API_KEY")
    filled.edit("wikimake.toml", "haiku-5-5", model)
    server.script = lambda seen: fault
    result = filled.build("--jobs", "1", code=1)
    assert result["calls"] <= 1 and result.err.count(said) == 1


def test_an_outage_is_not_met_with_a_call_for_every_section(vault, server):
    corpus.fill(vault, Random(1), sources=40, headings=1)
    server.script = lambda seen: Error(503)
    assert vault.build("--jobs", "1", code=1)["calls"] == 24


@pytest.mark.parametrize("status", [429, 529])
def test_a_busy_service_pauses_every_worker_and_halves_the_calls_in_flight(vault, server, status):
    corpus.fill(vault, Random(1), sources=8, headings=1)
    meeting, turned_away, arrivals, active, widths = threading.Barrier(4, timeout=30), [], iter(range(4)), [], []

    def script(seen):
        if (number := next(arrivals, None)) is not None:
            meeting.wait()
            turned_away.append(time.monotonic())
            time.sleep(0.1 * bool(number))
            return Error(status, retry_after="0" if number else "0.4")
        active.append(seen)
        widths.append((time.monotonic(), len(active)))
        time.sleep(0.05)
        return active.remove(seen)

    server.script = script
    vault.build("summarize", "--jobs", "4")
    assert widths[0][0] >= min(turned_away) + 0.4 and max(width for _, width in widths[:4]) <= 2


def test_a_service_that_stays_busy_or_asks_for_a_long_wait_stops_the_calls(filled, server):
    server.script = lambda seen: Error(529)
    assert filled.build("--jobs", "1", code=1)["calls"] == caller.MAX_PAUSES
    server.script = lambda seen: Error(429, retry_after="7200")
    result = filled.build("--jobs", "1", code=1)
    assert result["calls"] == 1 and result.err.count("120 minutes") == 1


def test_cut_replies_are_retried_smaller_and_every_statement_keeps_its_own_quote(vault, server):
    sentences = [corpus.sentence(Random(n), ["Anvil"]) for n in range(40)]
    vault.write("raw/a.md", " ".join(sentences))
    server.script = lambda seen: Raw(GOOD, "max_tokens") if seen.user.count("The Anvil") > 30 else None
    vault.build()
    assert len({seen.user for seen in server.seen}) == len(server.seen)
    page = vault.read("wiki/concepts/anvil.md")
    quotes = dict(re.findall(r"(?m)^\[\^(\w+)\]: “(.*)”", page))
    cited = re.findall(r"\w+, (The [^.]*\.)\[\^(\w+)\]", page)
    assert {text for text, _ in cited} == set(sentences) and all(quotes[mark] == text for text, mark in cited)
    vault.run("gc")
    assert vault.build()["calls"] == 0 and vault.read("wiki/concepts/anvil.md") == page


def test_a_model_that_is_always_cut_is_not_asked_for_every_piece(vault, server):
    vault.write("raw/a.md", " ".join(corpus.sentence(Random(n)) for n in range(40)))
    server.script = lambda seen: Raw(GOOD, "max_tokens")
    result = vault.build(code=1)
    assert result["calls"] == 1 + caller.MAX_HALVINGS and "cut off" in result.err


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_no_call_is_made_if_its_cost_cannot_be_recorded(filled, server, monkeypatch):
    open_file = Path.open
    monkeypatch.setattr(
        Path,
        "open",
        lambda file, mode="r", *rest, **more: open_file(
            Path("/dev/full") if mode == "ab" else file, mode, *rest, **more
        ),
    )
    assert "spend.jsonl: No space left on device" in filled.build(code=1).err and server.seen == []


def test_a_mistyped_model_does_not_empty_the_wiki(built):
    before = built.pages()
    built.edit("wikimake.toml", "haiku-5-5", "hiaku")
    built.build(code=1)
    assert built.pages() == before


@BOTH_FORMATS
def test_a_damaged_cache_entry_is_named_and_only_its_call_is_made_again(built, server):
    path = next(iter(built.files(f".build-cache/replies/{built.writes}")))
    built.write(path, built.read(path)[:50])
    result = built.build()
    assert 1 <= result["calls"] <= built.version and f"{path} is damaged" in result.err


def test_a_full_disk_gives_a_message_and_stops_the_calls(filled, monkeypatch):
    write = Vault.write

    def full(self, path, content):
        if "/replies/" in path:
            raise OSError(28, "No space left on device", path)
        write(self, path, content)

    monkeypatch.setattr(Vault, "write", full)
    result = filled.build("--jobs", "1", code=1)
    assert result["calls"] == 1 and "No space left on device" in result.err
    monkeypatch.setattr(Vault, "write", write)
    filled.build()
    filled.check()


@pytest.mark.parametrize("large_wave", [200, 2])
def test_the_sections_of_one_source_are_in_flight_together(vault, server, monkeypatch, large_wave):
    monkeypatch.setattr("pipeline.engine.tasks._LARGE_WAVE", large_wave)
    vault.write("raw/long.md", corpus.document(Random(2), headings=10, padding=8))
    meeting, arrivals = threading.Barrier(4, timeout=30), iter(range(4))

    def wait_for_the_others(seen):
        if next(arrivals, None) is not None:
            meeting.wait()

    server.script = wait_for_the_others
    vault.build("--jobs", "4")
    assert not meeting.broken


@pytest.fixture
def gate(server):
    """Holds every call until it is opened."""
    arrived, opened = threading.Semaphore(0), threading.Event()

    def hold(seen):
        arrived.release()
        opened.wait(60)

    server.script = hold
    yield arrived, opened
    opened.set()


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
@pytest.mark.parametrize("command", [("pipeline", "build"), ("doit", "run")])
def test_ctrl_c_keeps_the_calls_in_flight_and_exits_without_a_traceback(filled, server, gate, command):
    arrived, opened = gate
    filled.edit("wikimake.toml", "jobs = 8", "jobs = 2")
    process = filled.start(command[1], module=command[0])
    assert arrived.acquire(timeout=60) and arrived.acquire(timeout=60)
    process.send_signal(signal.SIGINT)
    assert any("Finishing the calls" in line for line in process.stderr)
    opened.set()
    err = process.communicate(timeout=60)[1]
    assert process.returncode == (130 if command[0] == "pipeline" else 1)
    assert "Traceback" not in err and "Interrupted" in err
    assert len(server.take()) == len(filled.files(".build-cache/replies")) == 2


def test_a_second_build_says_who_holds_the_lock_waits_and_pays_nothing(filled, gate):
    arrived, opened = gate
    first = filled.start("build")
    assert arrived.acquire(timeout=60)
    second = filled.start("build", "--json")
    assert "holds the lock (process " in second.stderr.readline()
    opened.set()
    first.communicate(timeout=60)
    assert json.loads(second.communicate(timeout=60)[0])["calls"] == 0
    assert first.returncode == second.returncode == 0


def test_status_beside_a_running_build_neither_waits_nor_fails(built, gate):
    arrived, opened = gate
    built.write("raw/new.md", "The Anvil is new here.")
    build = built.start("build")
    assert arrived.acquire(timeout=60)
    status = built.run("status", "--json")
    assert (status.code, status["up_to_date"], build.poll()) == (0, False, None)
    opened.set()
    build.communicate(timeout=60)
    assert build.returncode == 0 and built.run("status", "--json")["up_to_date"]


def test_a_killed_build_costs_only_the_calls_in_flight(filled, server, gate):
    arrived, opened = gate
    hold = server.script
    server.script = lambda seen: hold(seen) if len(server.seen) > 4 else None
    process = filled.start("build", "--jobs", "1")
    assert arrived.acquire(timeout=60)
    process.kill()
    process.communicate()
    opened.set()
    assert filled.run("status", "--json")["held_today_usd"] > 0, "the day's cap must not forget the call in flight"
    answered = {seen.user for seen in server.take()[:4]}
    filled.build()
    assert answered.isdisjoint(seen.user for seen in server.take())


def test_a_kill_at_any_stage_leaves_no_torn_file(offline, tmp_path):
    corpus.fill(offline, Random(9), sources=40)
    whole = offline.clone(tmp_path / "whole")
    whole.build()
    for folder in (".build-cache/local/store.sqlite", ".build-cache/replies", ".build-cache/names", "wiki/sources"):
        process = offline.start("build")
        while process.poll() is None and not (offline.root / folder).exists():
            time.sleep(0.002)
        process.kill()
        process.communicate()
        assert all(json.loads(data) for path, data in offline.files(".build-cache").items() if path.endswith(".json"))
        assert all(frontmatter.loads(text) and text == whole.read(path) for path, text in offline.pages().items())
    offline.build()
    assert offline.pages() == whole.pages()


def test_an_error_that_no_one_foresaw_fails_only_its_call(filled, monkeypatch):
    monkeypatch.setattr("pipeline.backends.anthropic.usage_of", lambda message: None + 1)
    failed = filled.build(code=1)["failed"]
    assert failed[0]["path"] == "raw/source-0.md" and "TypeError" in failed[0]["reason"]
