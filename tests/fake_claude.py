"""The fake server's answers to the real `claude`, and a way to put that program or its stand-in on the PATH."""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path

from tests.fake_messages import MODELS, Error, events_of, message_of, raw, seen_of, text_of
from tests.fake_web import Searched

REAL = os.environ.get("WIKIMAKE_TEST_CLAUDE")
"""The path of a fresh copy of the real program, for the tests that need it: see docs/models.md."""


def install(folder, monkeypatch, *, real=False):
    folder.mkdir()
    if real:
        (folder / "claude").symlink_to(REAL)
        monkeypatch.setenv("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
    else:
        source = (Path(__file__).parent / "stand_in_claude.py").read_text()
        (folder / "claude").write_text(f"#!{sys.executable} -IS\n{source}")
        (folder / "claude").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.defpath}")


def answer(handler, body):
    """The program asks for its structure, and for a search, through tools of its own."""
    if handler.path != "/v1/messages?beta=true":
        return False
    if not handler.has_key() or body["model"] not in MODELS:
        handler.fail(Error(404 if handler.has_key() else 401), "no such key or model")
        return True
    tools, server = {tool["name"]: tool for tool in body["tools"]}, handler.server
    schema = tools.get("StructuredOutput", {}).get("input_schema", {"properties": {}})
    seen = seen_of(body["model"], body["system"][-1]["text"], text_of(body["messages"][0]), schema)
    seen.body, seen.tools = body, (*body["tools"],)
    reply = server.reply_to(seen)
    if isinstance(reply, Error):
        handler.fail(reply, reply.message)
        return True
    web, reply = (reply, raw(reply.reply)) if isinstance(reply, Searched) else (None, raw(reply))
    message = message_of(seen, reply, server.prompt_cache) | {"id": f"msg_{len(server.seen)}"}
    if "web_search" in tools:
        message["content"] = [*web.search()[:2], {"type": "text", "text": "Found."}]
        message["usage"]["server_tool_use"] = {"web_search_requests": 1}
    elif web and not any(said["role"] == "assistant" for said in body["messages"]):
        message |= using("WebSearch", {"query": "anvil"}, len(server.seen))
    elif reply.stop_reason == "end_turn":
        with suppress(ValueError):
            message |= using("StructuredOutput", json.loads(reply.text), len(server.seen))
    handler.send_events(events_of(message), reply)
    return True


def using(tool, given, number):
    block = {"type": "tool_use", "id": f"toolu_{number}", "name": tool, "input": given}
    return {"content": [block], "stop_reason": "tool_use"}
