"""The whole loop with the real Claude Code. Opt-in: docs/memory.md has the command."""

import json
import os
import socket
import subprocess
import time

import pytest

from tests.driver import REPOSITORY, Vault
from tests.fake_server import Raw, Seen
from tests.memory.talks import DECISION, flush, logs

CLAUDE = os.environ.get("WIKIMAKE_TEST_CLAUDE")
pytestmark = pytest.mark.skipif(not CLAUDE, reason="WIKIMAKE_TEST_CLAUDE does not name a fresh copy of Claude Code")


@pytest.fixture
def claude(server, tmp_path):
    """Runs one prompt. Returns the conversation's id and all that was sent for it."""
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this in a network namespace with loopback alone"
    sent = []

    def converse(handler, body):
        if "beta=true" not in handler.path:
            return False
        sent.append(json.dumps(body, ensure_ascii=False))
        handler.stream(Seen("other", body["model"], "", "", 400), Raw("Understood."))
        return True

    server.extensions.insert(0, converse)
    environment = {
        **server.environment,
        "HOME": str(tmp_path / "home"),
        "PATH": os.defpath,
        "PYTHONPATH": str(REPOSITORY),
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }

    def run(folder, prompt, *flags):
        sent.clear()
        command = [CLAUDE, "-p", "--output-format", "json", *flags]
        ran = subprocess.run(
            command, input=prompt, cwd=folder, env=environment, capture_output=True, text=True, timeout=120
        )
        assert ran.returncode == 0, ran.stdout + ran.stderr
        return json.loads(ran.stdout)["session_id"], "\n".join(sent)

    return run


def until_built(vault):
    deadline = time.monotonic() + 60
    while not (vault.root / ".build-cache/local/last-good-build.json").exists():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def test_a_decision_made_in_one_conversation_is_in_the_request_that_the_next_one_sends(app, vault, server, claude):
    first, sent = claude(app, DECISION)
    assert "<wikimake-memory>" in sent and "Noted:" not in sent
    until_built(vault)  # the detached worker alone captures and builds
    _, sent = claude(app, "What shall we do today?")
    assert f"Noted: {DECISION}" in sent.partition("## Current decisions")[2]

    claude(app, "We decided to retry twice.", "--resume", first)
    claude(app, "We decided to fork.", "--resume", first, "--fork-session")
    claude(app, "/compact", "--resume", first)
    flush(vault)
    assert [
        logs(vault).count(f"Noted: {said}") for said in (DECISION, "We decided to retry", "We decided to fork")
    ] == [1] * 3
    assert logs(vault).count("Noted:") == 3
    assert not any("Noted:" in seen.user for seen in server.take() if seen.fields == ("notes", "context"))


def test_a_subfolder_and_a_worktree_share_their_projects_memory(app, vault, bind, claude, tmp_path):
    project = Vault(app)
    project.write("web/a.txt", "a")
    project.write(".gitignore", ".claude/\n")
    project.git("init")
    project.commit()
    project.git("worktree", "add", tmp_path / "elsewhere")
    bind(vault, "my app", "--on-prompt")
    claude(app / "web", DECISION)
    until_built(vault)
    flush(vault)
    _, sent = claude(tmp_path / "elsewhere", "Why do we use Redis for the job queue?")
    assert "Project: my app" in sent and f"Noted: {DECISION}" in sent and sent.count("<wikimake-memory>") == 2
    flush(vault)
