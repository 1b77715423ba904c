"""Seeding a vault from history."""

import io
import json
import shutil
import sys
import zipfile

import pytest

from tests.driver import REPOSITORY, Vault
from tests.memory.talks import DECISION, Talk, flush, logs, take_notes

TRANSCRIPTS = REPOSITORY.parent / "shared/data/transcripts"


def chatgpt():
    def node(name, parent, role, text, **more):
        message = {"id": name, "author": {"role": role}, "create_time": 1772532000.5, **more}
        return name, {"parent": parent, "message": {**message, "content": {"parts": [{"asset_pointer": "x"}, text]}}}

    nodes = [
        ("root", {"parent": None, "message": None}),
        node("a", "root", "system", "We decided NOISE."),
        node("b", "a", "user", "We decided NOISE on an abandoned branch."),
        node("c", "a", "user", "We decided to bake with rye\ue200cite\ue202turn0\ue201."),
        node("d", "c", "assistant", "We decided NOISE.", recipient="python"),
    ]
    return [{"title": "Bread", "current_node": "d", "mapping": dict(nodes)}]


def claude_ai():
    blocks = [{"type": "thinking", "thinking": "We decided NOISE."}, {"type": "text", "text": "We decided on oak."}]
    messages = [
        {"uuid": "1", "sender": "human", "text": "We decided to build a table.", "created_at": "2026-02-02T12:00:00Z"},
        {"uuid": "2", "sender": "assistant", "text": "", "content": blocks},
    ]
    return [{"uuid": "x", "chat_messages": messages}, {"uuid": "empty", "chat_messages": []}]


def codex():
    def message(role, text):
        return "response_item", {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}

    output = json.dumps({"output": "linker not found", "metadata": {"exit_code": 1}})
    rows = [
        ("session_meta", {"id": "s", "cwd": "C:\\src\\tool"}),
        message("developer", "We decided NOISE."),
        message("user", "<environment_context>We decided NOISE.</environment_context>"),
        message("user", "We decided to link statically."),
        ("event_msg", {"type": "user_message", "message": "We decided to link statically."}),
        (
            "response_item",
            {"type": "function_call", "call_id": "c", "name": "shell", "arguments": '{"command": ["cc"]}'},
        ),
        ("response_item", {"type": "function_call_output", "call_id": "c", "output": output}),
    ]
    return "".join(json.dumps({"timestamp": "2026-01-10T12:00:00Z", "type": t, "payload": p}) + "\n" for t, p in rows)


@pytest.fixture
def past(tmp_path, server):
    server.script = take_notes
    folder = Vault(tmp_path / "past")
    folder.write("claude.ai/conversations.json", "\ufeff" + json.dumps(claude_ai()))
    folder.write("codex/2026/rollout-1.jsonl", codex())
    Talk(tmp_path / "app", home=folder.root).user(DECISION)
    with zipfile.ZipFile(folder.root / "chatgpt.zip", "w") as archive:
        archive.writestr("conversations.json", json.dumps(chatgpt()))
    folder.write("other.zip", "PK")
    return [folder.root]


def test_each_kind_of_history_is_imported_under_its_date_and_twice_adds_nothing(vault, server, past, tmp_path):
    result = vault.run("import", *past, "--json")
    assert (result.code, result["entries"], result["calls"], result["planned_calls"]) == (0, 4, 4, 4)
    sent = "".join(seen.user for seen in server.take())
    assert "NOISE" not in sent and "cc\nFailed:\nlinker not found" in sent and sent.count("link statically") == 1
    assert "**Project:** tool" in vault.read("raw/daily/2026-01-10.md") and "**Project:** app" in logs(vault)
    assert "oak" in vault.read("raw/daily/2026-02-02.md") and "with rye." in logs(vault)
    before = vault.files("raw")
    for again in (vault, vault.clone(tmp_path / "clone")):
        assert again.run("import", *past, "--json")["calls"] == 0 and again.files("raw") == before


def test_the_cost_is_shown_first_and_a_terminal_is_asked(vault, server, past, monkeypatch):
    assert "4 calls, about $0.00" in vault.run("import", *past, "--dry-run").out
    for answer, calls in (("\n", 0), ("y\n", 4)):
        monkeypatch.setattr(sys, "stdin", io.StringIO(answer))
        monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
        assert vault.files("raw") == {} and flush(vault)["calls"] == 0
        assert "4 calls, about $0.00" in vault.run("import", *past).err.splitlines()[0]
        assert len(server.take()) == calls


def test_import_and_the_hooks_agree_on_what_is_captured_and_on_the_project(app, vault):
    talk = Talk(app / "web").user(DECISION)
    vault.run("import", talk.path)
    talk.end()
    assert flush(vault)["entries"] == 0 and logs(vault).count("**Project:** my app") == 1


def test_a_file_that_cannot_be_imported_fails_alone_with_its_cause(offline, tmp_path):
    bad = {"a.json": "[{", "b.json": '{"a": 1}', "c.zip": "PK", "d.jsonl": "words", "e.pdf": ""}
    for name, text in bad.items():
        (tmp_path / name).write_text(text)
    good = Talk(tmp_path).user(DECISION).path
    result = offline.run("import", *bad, good, "--json", "--project", "named")
    assert result.code == 1 and [failure["path"] for failure in result["failed"]] == [*bad]
    assert "not valid JSON" in result.err and "cannot be unpacked" in result.err
    assert result["entries"] == 1 and "**Project:** named" in logs(offline)
    assert offline.run("import", "missing").code == 2


COMPILER_LOG = """# Daily Log: 2026-04-01

## Sessions

## Memory Maintenance

### Session (09:15)

**Context:** Choosing a store.

**Decisions Made:**
- We decided to use Redis for the job queue, because it is already deployed.

### Memory Flush (10:00)

FLUSH_OK - Nothing worth saving from this session

### Memory Flush (11:00)

FLUSH_ERROR: Exception: The Hammer command failed with exit code 1.
Error output: Check stderr output for details of the Hammer failure.

"""


def test_a_claude_memory_compiler_folder_compiles_as_it_is(vault, server):
    vault.write("raw/daily/2026-04-01.md", COMPILER_LOG)
    vault.build()
    assert "Redis for the job queue" in vault.text()
    assert "Hammer" not in vault.text() and not any("FLUSH_" in seen.user for seen in server.take())


def test_such_a_folder_is_imported_without_a_model_and_then_only_its_new_entries(vault, server, tmp_path):
    theirs = Vault(tmp_path / "daily")
    theirs.write("2026-04-01.md", COMPILER_LOG.replace("\n", "\r\n"))
    assert vault.run("import", theirs.root).code == 0
    assert vault.read("raw/daily/2026-04-01.md") == COMPILER_LOG.strip() + "\n"
    assert vault.run("import", theirs.root, "--json")["written"] == []
    theirs.append("2026-04-01.md", "### Session (12:00)\n\nThe token is ghp_" + "a1" * 18)
    assert vault.run("import", theirs.root, "--json")["entries"] == 1
    assert logs(vault).count("Redis") == 1 and "(12:00)" in logs(vault) and "ghp_" not in logs(vault)
    assert server.take() == []


@pytest.mark.skipif(not TRANSCRIPTS.is_dir(), reason="the public transcripts are not in ../shared/data")
def test_real_transcripts_import_and_their_knowledge_outlives_them(offline, tmp_path):
    shutil.copytree(TRANSCRIPTS, tmp_path / "real", copy_function=shutil.copyfile)
    result = offline.run("import", tmp_path / "real", "--json")
    assert (result.code, result["conversations"], result["dropped_notes"]) == (0, 4, 0)
    shutil.rmtree(tmp_path / "real")
    flush(offline, "--json")
    assert "WebSearch is available" in offline.text()
    offline.check()
