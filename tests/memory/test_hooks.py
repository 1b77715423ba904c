"""Installing the hooks, and what a hook does with whatever it is given."""

import json
import os
import subprocess
import sys
import time

import pytest

from tests.driver import REPOSITORY, Vault, wikimake
from tests.memory.talks import DECISION, Talk, fire, flush, injected, logs

SETTINGS = ".claude/settings.local.json"


def installed_command(folder, event="SessionEnd"):
    [hook] = json.loads((folder / SETTINGS).read_text())["hooks"][event][-1]["hooks"]
    return [hook["command"], *hook["args"]]


def start(command, folder):
    pipe, environment = subprocess.PIPE, os.environ | {"PYTHONPATH": "."}  # as many projects set it
    return subprocess.Popen(command, cwd=folder, env=environment, stdin=pipe, stdout=pipe, stderr=pipe, text=True)


def test_install_keeps_other_settings_twice_is_once_and_uninstall_undoes_it(offline, bind, tmp_path):
    theirs = {"hooks": [{"type": "command", "command": "echo é"}], "matcher": "startup"}
    settings = {"permissions": {"allow": ["Bash(ls)"]}, "hooks": {"SessionStart": [theirs], "Stop": []}}
    project = Vault(tmp_path / "my app")
    project.write(SETTINGS, "\ufeff" + json.dumps(settings))
    bind(offline)
    once = project.read(SETTINGS)
    assert json.loads(once)["hooks"]["SessionStart"][0] == theirs
    assert json.loads(once)["hooks"].keys() == {"Stop", "SessionStart", "PreCompact", "SessionEnd", "PreToolUse"}
    bind(offline)
    assert project.read(SETTINGS) == once
    assert wikimake("hooks", "uninstall", "--project", project.root).code == 0
    assert json.loads(project.read(SETTINGS)) == settings


def test_uninstall_leaves_nothing_behind_and_ends_the_sweep(offline, bind, monkeypatch):
    app = bind(offline)
    monkeypatch.chdir(app)
    assert "Removed" in wikimake("hooks", "uninstall").out
    assert list(app.iterdir()) == []
    assert "no hooks" in wikimake("hooks", "uninstall").out
    Talk(app).user(DECISION).end()
    assert flush(offline)["entries"] == 0


@pytest.mark.parametrize("text", ['{"a": 1,}', "[]", '{"hooks": {"SessionEnd": 3}}'])
def test_settings_that_cannot_be_understood_are_left_alone(offline, tmp_path, text):
    Vault(tmp_path / "app").write(SETTINGS, text)
    result = offline.run("hooks", "install", "--project", tmp_path / "app")
    assert result.code == 2 and "left as it is" in result.err
    assert (tmp_path / "app" / SETTINGS).read_text() == text


@pytest.mark.parametrize("data", [b"", b"\xef\xbb\xbf\r\n", "{}\n".encode("utf-16"), "\ufeff{}\n".encode("utf-16-be")])
def test_settings_are_read_as_editors_save_them(offline, bind, tmp_path, data):
    Vault(tmp_path / "my app").write(SETTINGS, data)
    assert "hook" in installed_command(bind(offline))


def test_a_wide_space_in_a_path_loses_neither_the_conversation_nor_its_project(offline, bind, tmp_path):
    app = bind(offline, "山田\u3000太郎/app")
    Talk(app, home=app.parent).user(DECISION).end()
    assert flush(offline)["entries"] == 1
    assert offline.run("import", Talk(app).user(DECISION).path).code == 0
    assert logs(offline).count("**Project:** app\n") == 2


def test_a_start_says_that_the_vault_has_gone(offline, bind, tmp_path):
    arguments = installed_command(bind(offline))[-4:]
    offline.root.rename(tmp_path / "moved")
    said = fire({"hook_event_name": "SessionStart"}, *arguments).out
    assert "Memory is off" in said and "hooks install" in said and not offline.root.exists()


def test_binding_to_another_vault_replaces_the_first(offline, vault, bind):
    bind(vault)
    Talk(bind(offline)).user(DECISION).end()
    assert (flush(vault)["entries"], flush(offline)["entries"]) == (0, 1)


def test_subfolders_and_worktrees_belong_to_their_project_and_namesakes_do_not(offline, bind, tmp_path):
    first = Vault(tmp_path / "x/app")
    first.write("web/a.txt", "a")
    first.git("init")
    first.commit()
    first.git("worktree", "add", tmp_path / "elsewhere")
    bind(offline, "x/app"), bind(offline, "y/app"), bind(offline, "x/app/web")
    places = {
        "x/app": "Anvil",
        "x/app/web": "Bellows",
        "elsewhere/web": "Chisel",
        "elsewhere": "Drill",
        "y/app": "Forge",
    }
    for place, tool in places.items():
        Talk(tmp_path / place).user(f"We decided to use {tool} for the nightly jobs.").end()
    flush(offline, "--json")
    assert logs(offline).count("**Project:** app\n") == 4 and logs(offline).count("**Project:** y/app\n") == 1
    for place in places:
        context = injected(tmp_path / place)
        expected = {"Forge"} if place == "y/app" else set(places.values()) - {"Forge"}
        assert {tool for tool in places.values() if tool in context} == expected


@pytest.mark.parametrize(
    "event",
    [
        b"",
        b"\xff\xfe\0",
        b"[" * 100_000,
        b'"SessionEnd"',
        {"hook_event_name": "Unknown"},
        {"hook_event_name": "SessionEnd", "transcript_path": 3, "cwd": []},
        {"hook_event_name": "SessionEnd", "transcript_path": "a\0b"},
        {"hook_event_name": "SessionEnd", "transcript_path": "\ud800"},
        {"hook_event_name": "PreCompact", "transcript_path": "."},
        {"hook_event_name": "SessionStart", "cwd": "\0"},
    ],
    ids=range(10),
)
def test_a_hook_exits_0_on_any_input_and_blocks_no_later_work(offline, bind, event):
    app = bind(offline)
    assert fire(event, "-C", offline.root, "hook").out == ""
    Talk(app).user(DECISION).end()
    assert flush(offline)["entries"] == 1


def test_a_hook_exits_0_with_wrong_arguments_or_without_its_vault(tmp_path):
    event = {"hook_event_name": "SessionStart"}
    assert fire(event, "hook", "--what", "ever", "--name").out == ""
    assert "no wikimake.toml" in fire(event, "-C", tmp_path / "gone", "hook").err
    assert not (tmp_path / "gone").exists()


@pytest.mark.parametrize("ending", ["", '\n{"next": '])
def test_a_hook_acts_on_the_first_whole_event_though_its_input_stays_open(offline, bind, ending):
    app = bind(offline)
    offline.run("pin", "--project", "my app", "Never deploy on Fridays.")
    event = json.dumps({"note": "} é" * 30_000, "hook_event_name": "SessionStart", "cwd": str(app)}, ensure_ascii=False)
    flush(offline)  # so that no worker is due
    with start([sys.executable, "-m", "pipeline", "hook"], REPOSITORY) as hook:
        hook.stdin.buffer.write((event + ending).encode())
        hook.stdin.flush()
        assert hook.wait(60) == 0 and "Fridays" in hook.stdout.read()


def test_a_hook_only_queues_and_starts_a_worker(app, vault, server, workers):
    Talk(app).user(DECISION).end("PreCompact")
    assert len(workers) == 1 and server.take() == [] and vault.holds("Redis") == []
    assert flush(vault)["entries"] == 1


def test_our_own_calls_trigger_nothing(app, vault, workers, monkeypatch, tmp_path):
    monkeypatch.setenv("WIKIMAKE_CALL", "1")
    before = vault.files()
    Talk(app).user(DECISION).end()
    assert injected(app) == "" and workers == [] and vault.files() == before


def test_a_hook_imports_nothing_slow(offline, bind):
    app = bind(offline, "app", "--on-prompt")
    program, *arguments = installed_command(app)
    script = "import pipeline.cli, pipeline.memory.hook_events, pipeline.memory.briefing, pipeline.memory.recall, sys"
    out, err = start([program, "-c", f"{script}; print(*sys.modules)"], app).communicate()
    assert "hook" in arguments and "pipeline.memory.recall" in out, err
    slow = {"pydantic", "jinja2", "doit", "filelock", "markdown_it", "detect_secrets", "hashlib", "dataclasses"}
    assert slow.isdisjoint(out.split())


def test_ten_conversations_that_end_together_are_each_captured_once_by_detached_workers(offline, bind):
    app = bind(offline)
    (app / "pipeline").mkdir()
    (app / "pipeline/__init__.py").write_text("raise SystemExit(2)")
    talks = [Talk(app).user(f"We decided to give worker {number} a queue of its own.") for number in range(10)]
    hooks = [start(installed_command(app), app) for _ in talks]
    for hook, talk in zip(hooks, talks, strict=True):
        hook.stdin.write(json.dumps(talk.event()))
        hook.stdin.close()
    assert [(hook.wait(), hook.stdout.read(), hook.stderr.read()) for hook in hooks] == [(0, "", "")] * 10
    deadline = time.monotonic() + 120
    while logs(offline).count("### Session") < 10 and time.monotonic() < deadline:
        time.sleep(0.1)
    assert flush(offline)["entries"] == 0
    assert [logs(offline).count(f"worker {number} ") for number in range(10)] == [1] * 10
    assert "a queue of its own" in offline.text()
    assert installed_command(app)[0] == sys.executable
