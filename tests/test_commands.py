"""The command line, plain doit, and what wrong settings and templates say."""

import shutil
import sys

import pytest

from tests.driver import BOTH_FORMATS, wikimake


def test_init_overwrites_nothing_and_restores_what_is_missing(tmp_path):
    (tmp_path / "CLAUDE.md").write_text("Mine.")
    result = wikimake("init")
    assert "CLAUDE.md: kept; add the line `@AGENTS.md`" in result.out
    assert (tmp_path / "CLAUDE.md").read_text() == "Mine."
    assert len((tmp_path / "dodo.py").read_text().splitlines()) == 2
    (tmp_path / "prompts/page.md.j2").unlink()
    assert "wikimake init" in wikimake("build").err
    assert wikimake("init", "--backend", "anthropic").out.count("created") == 1
    assert wikimake("status", "--json")["backend"] == "offline"


def test_init_asks_for_the_backend_on_a_terminal(tmp_path, monkeypatch):
    from pipeline.cli import main

    answers = iter(["what?", "1"])
    for stream in (sys.stdin, sys.stdout):
        monkeypatch.setattr(stream, "isatty", lambda: True, raising=False)
    monkeypatch.setattr("builtins.input", lambda _: next(answers))
    assert main(["init"]) == 0
    assert 'backend = "anthropic"' in (tmp_path / "wikimake.toml").read_text()


def test_the_vault_is_found_from_a_folder_inside_it(filled, monkeypatch):
    assert wikimake("build").code == 2
    monkeypatch.chdir(filled.root / "raw")
    assert wikimake("build").code == 0
    assert filled.pages()


@pytest.mark.parametrize("arguments", [["lnik"], ["--jobs", "0"], ["--max-cost", "nan"], ["--backend", "gpt"]])
def test_wrong_usage_exits_2(offline, arguments):
    assert offline.run("build", *arguments).code == 2


def test_the_summary_goes_to_standard_output_and_progress_in_plain_lines_to_standard_error(filled):
    result = filled.run("build")
    assert all(words in result.out for words in ("pages from 6 sources", "calls", "cache hits", "claims dropped", "$"))
    assert "summarize: 6 claims calls\n" in result.err and "\x1b" not in result.err


@pytest.mark.skipif(sys.platform == "win32", reason="a closed pipe is another error there")
@pytest.mark.parametrize("arguments", [["lint"], ["search", "the"], ["build"], ["--help"]])
def test_output_that_nobody_reads_ends_a_command_quietly(built, arguments):
    with built.start(*arguments) as process:
        process.stdout.close()
        assert "pipe" not in process.stderr.read().lower() and process.wait() in (0, 1)


@pytest.mark.skipif(sys.platform == "win32", reason="a closed pipe is another error there")
def test_a_build_whose_progress_nobody_reads_exits_1_and_the_next_goes_on(filled):
    with filled.start("build") as process:
        process.stderr.close()
        assert process.wait() == 1
    assert filled.build()["pages"] and not filled.lint()["errors"]


def test_on_a_terminal_progress_is_a_bar(filled, monkeypatch, capsys):
    from pipeline.cli import main

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert main(["-C", str(filled.root), "build"]) == 0
    assert "6/6" in capsys.readouterr().err


@BOTH_FORMATS
def test_each_target_does_its_own_stage_and_nothing_is_paid_twice(filled, server, tmp_path):
    assert filled.build("read")["calls"] == 0 and filled.pages() == {}
    filled.build("summarize")
    assert {seen.kind for seen in server.take()} == {filled.reads}
    assert filled.pages() == filled.pages("sources") != {}
    filled.build("link")
    assert filled.reads not in {seen.kind for seen in server.take()}
    assert filled.pages("concepts") and "wiki/index.md" not in filled.pages()
    assert filled.build("index")["calls"] == 0
    filled.check()


@BOTH_FORMATS
@pytest.mark.parametrize("command", [["build", "--dry-run"], ["status"]])
def test_a_dry_run_says_what_is_stale_and_why_and_sends_and_writes_nothing(built, server, monkeypatch, command):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    assert "up to date" in built.run(*command).out

    def stale():
        before, result = built.files(), built.run(*command, "--json")
        assert result.code == 0 and built.files() == before and server.seen == []
        return {entry["path"]: entry["reason"] for entry in result["stale"]}

    (built.root / "wiki/concepts/anvil.md").unlink()
    assert stale() == {"wiki/concepts/anvil.md": "the page is missing"}
    built.append(f"prompts/{built.writes}.md.j2", "Be brief.")
    assert f"prompts/{built.writes}.md.j2" in stale()["wiki/concepts/anvil.md"]
    built.append("raw/source-1.md", "The Anvil is brand new today.")
    assert stale() == {"raw/source-1.md": "it has text that is not compiled yet"}
    built.edit("wikimake.toml", "haiku-5-5", "opus-5-6")
    assert stale()["raw/source-0.md"] == "the model changed from claude-haiku-5-5 to claude-opus-5-6"
    assert "(estimates)" in built.run(*command).out


def test_an_offline_dry_run_counts_the_calls_exactly(filled):
    assert (
        filled.build("--backend", "offline", "--dry-run")["planned_calls"]
        == filled.build("--backend", "offline")["calls"]
    )


def test_status_remembers_the_last_good_build(filled):
    assert filled.run("status", "--json")["last_good_build"] is None
    filled.build()
    status = filled.run("status", "--json")
    assert status["last_good_build"] and status["up_to_date"] and status["spent_total_usd"] > 0


def test_a_frozen_build_fails_on_a_miss_and_sends_nothing(built, server):
    built.write("raw/new.md", "The Anvil is brand new today.")
    assert built.build("--frozen", code=1)["failed"][0]["path"] == "raw/new.md"
    assert server.seen == []


def test_plain_doit_runs_the_same_graph(built):
    listed = dict(line.split(maxsplit=1) for line in built.doit("list").out.splitlines())
    assert listed.keys() == {"read", "summarize", "link", "index", "lint", "backfill"}
    before = built.pages()
    shutil.rmtree(built.root / "wiki")
    result = built.doit()
    assert (result.code, built.pages()) == (0, before) and " 0 calls" in result.out
    built.write("raw/binary.md", bytes(range(256)) * 9)
    assert built.doit().code == 1
    built.append("wikimake.toml", "oops")
    assert built.doit().code == 2


@pytest.mark.parametrize(
    ("path", "old", "new", "said"),
    [
        ("wikimake.toml", "jobs =", "job =", ["wikimake.toml:3", "`job`", "Did you mean `jobs`?"]),
        ("wikimake.toml", "jobs = 8", 'jobs = "many"', ["wikimake.toml:3", "`jobs`", "integer"]),
        ("wikimake.toml", '"anthropic"', '"claude"', ["wikimake.toml:2", "`backend`", "'offline', 'anthropic'"]),
        ("wikimake.toml", '"anthropic"', "anthropic", ["wikimake.toml", "line 2", 'key = "value"']),
        ("wikimake.toml", "day = 30", "day = -1", ["`max_cost.day`", "greater than or equal to 0"]),
        ("wikimake.toml", "[topics]", "[topics]\njobs = 2", ["`jobs`", "above the first [table]"]),
        ("wikimake.toml", "[topics]", "[prices.x]\ninput = 1\n[topics]", ["`prices.x.output` is missing"]),
        ("wikimake.toml", "format = 2", "format = 3", ["format 3", "Upgrade"]),
        ("prompts/page.md.j2", "{{ title }}", "{% if %}", ["prompts/page.md.j2:24", "wikimake init"]),
        ("prompts/page.md.j2", "{{ title }}", "{{ titel }}", ["prompts/page.md.j2:24", "Did you mean `title`?"]),
        ("prompts/page.md.j2", "{{ title }}", "{{ title | nope }}", ["prompts/page.md.j2:24", "nope"]),
        ("prompts/claims.md.j2", "{{ rules.kinds", "{{ rules.style", ["prompts/claims.md.j2:", "'style'"]),
        ("prompts/claims.md.j2", "{{ text }}", "{{ text.__class__.__mro__ }}", ["prompts/claims.md.j2:", "unsafe"]),
        ("prompts/schema.md", "Plain,", "Long. " * 1_000, ["prompts/schema.md:", "Writing style", "Shorten"]),
    ],
)
def test_wrong_settings_or_templates_give_the_file_the_place_and_the_fix(filled, server, path, old, new, said):
    filled.edit(path, old, new)
    result = filled.run("build")
    assert result.code == 2 and server.seen == [] and filled.pages() == {}
    assert [words for words in said if words not in result.err] == []


def test_a_part_of_the_rulebook_that_no_request_gets_is_warned_about(offline):
    offline.append("prompts/schema.md", "\n## Langauge\n\nItalian.\n")
    assert "Did you mean `Language`?" in offline.build().err
