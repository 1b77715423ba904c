"""The one fake Anthropic API of the tests and benchmarks. It refuses what the real one refuses."""

import json
import sys
import threading
from base64 import b64decode
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests import fake_web
from tests.fake_model import FakeModel
from tests.fake_web import Searched

KEY = "fake-key"
MODELS = {"claude-haiku-4-5", "claude-haiku-5-5", "claude-sonnet-5-6", "claude-opus-5-6", "claude-novel-9"}
PARAMETERS = {"model", "max_tokens", "messages", "system", "stream", "output_config", "tools", "container"}
SCHEMA_WORDS = {"type", "properties", "required", "additionalProperties", "items", "enum", "description", "title"}
KINDS = {
    ("transcript",): "transcribe",
    ("claims", "summary"): "extract",
    ("summary",): "rollup",
    ("same",): "names",
    ("verdicts",): "reconcile",
    ("lead", "sections"): "article",
    ("statements",): "lead",
    ("related", "statements"): "connection",
    ("checks",): "verify",
    ("questions",): "questions",
}


@dataclass
class Seen:
    kind: str
    model: str
    system: str
    user: str
    chars: int
    picture: bytes = b""
    tools: tuple = ()
    turn: int = 0
    """How many paused turns came back with this request."""
    fields: tuple = ()
    """Those of the reply's schema."""


@dataclass
class Error:
    status: int
    code: str = ""
    retry_after: str = ""


@dataclass
class Raw:
    """A reply with this text and stop reason. With `drop`, the stream breaks off in the middle."""

    text: str
    stop_reason: str = "end_turn"
    drop: bool = False


class FakeServer(ThreadingHTTPServer):
    """Set `script` to a function of a request that returns a reply, a Raw, an Error or a Searched.

    If it returns None, the fake model replies.
    """

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.model, self.script, self.seen, self.refused = FakeModel(), lambda seen: None, [], []
        self.extensions = []
        """Functions of a handler and a body, for other uses of the API. One that has answered returns True."""
        self.environment = {"ANTHROPIC_BASE_URL": f"http://127.0.0.1:{self.server_port}", "ANTHROPIC_API_KEY": KEY}
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def stand_in_for_the_api(self, environment, home):
        """For a benchmark, so that no real credential or address is in reach."""
        for name in [name for name in environment if name.startswith("ANTHROPIC_")]:
            del environment[name]
        environment.update(self.environment, HOME=home, USERPROFILE=home)

    def take(self):
        """The requests since the last time."""
        seen, self.seen = self.seen, []
        return seen

    def close(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # a killed client
            self.refused.append(repr(sys.exception()))


def text_of(message):
    content = message["content"]
    return content if isinstance(content, str) else "".join(block.get("text", "") for block in content)


def picture_of(message):
    for block in [] if isinstance(message["content"], str) else message["content"]:
        if block["type"] == "image":
            assert block["source"]["media_type"] in ("image/png", "image/jpeg", "image/gif", "image/webp")
            assert len(block["source"]["data"]) <= 10_000_000
            return b64decode(block["source"]["data"], validate=True)
    return b""


def fault_in(body):
    output = body.get("output_config", {})
    if unknown := body.keys() - PARAMETERS:
        return f"unknown parameters {unknown}"
    if not 0 < body["max_tokens"] <= (64_000 if body.get("stream") else 21_333):
        return "max_tokens is out of range"
    if body["messages"][0]["role"] != "user" or not text_of(body["messages"][0]).strip():
        return "an empty message"
    if fault := fake_web.fault_in(body):
        return fault
    if not all(block["text"].strip() for block in body.get("system", [])):
        return "an empty system block"
    if "effort" in output and (body["model"] == "claude-haiku-4-5" or not isinstance(output["effort"], str)):
        return "effort is not accepted"
    if output.keys() - {"format", "effort"} or output["format"]["type"] != "json_schema":
        return "bad output_config"
    return fault_in_schema(output["format"]["schema"])


def fault_in_schema(node):
    if unknown := node.keys() - SCHEMA_WORDS:
        return f"unsupported schema keywords {unknown}"
    if node["type"] == "object" and node.get("additionalProperties") is not False:
        return "objects need additionalProperties: false"
    children = [*node.get("properties", {}).values(), *([node["items"]] if "items" in node else [])]
    return next(filter(None, map(fault_in_schema, children)), None)


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_POST(self):
        data = self.rfile.read(int(self.headers["content-length"]))
        if len(data) < int(self.headers["content-length"]):
            raise ConnectionError
        body = json.loads(data)
        if any(extension(self, body) for extension in self.server.extensions):
            return None
        if self.headers.get("authorization") != f"Bearer {KEY}":
            return self.fail(Error(401), "invalid key")
        if self.path != "/v1/messages" or body["model"] not in MODELS:
            return self.fail(Error(404), f"model: {body['model']}")
        if fault := fault_in(body) or (not self.headers.get("anthropic-version") and "no version"):
            self.server.refused.append(fault)
            return self.fail(Error(400), fault)
        schema = body["output_config"]["format"]["schema"]
        system, user = "".join(block["text"] for block in body.get("system", [])), text_of(body["messages"][0])
        kind, chars = KINDS.get((*schema["properties"],), "other"), len(system + user + json.dumps(schema))
        seen = Seen(kind, body["model"], system, user, chars, picture_of(body["messages"][0]))
        seen.tools, seen.turn, seen.fields = (
            (*body.get("tools", ()),),
            len(body["messages"]) - 1,
            (*schema["properties"],),
        )
        self.server.seen.append(seen)
        reply = self.server.script(seen) or self.server.model.reply(seen)
        if isinstance(reply, Error):
            return self.fail(reply, "scripted failure")
        return self.stream(seen, reply)

    def fail(self, error, message):
        details = {"details": {"error_code": error.code}} if error.code else {}
        self.send_response(error.status)
        self.send_header("content-type", "application/json")
        if error.retry_after:
            self.send_header("retry-after", error.retry_after)
        self.end_headers()
        said = {"type": "error", "error": {"type": "api_error", "message": message, **details}}
        self.wfile.write(json.dumps(said).encode())

    def stream(self, seen, reply):
        message = message_of(seen, reply)
        start = {**message, "content": [], "stop_reason": None, "usage": {**message["usage"], "output_tokens": 1}}
        events = [("message_start", {"message": start})]
        for index, block in enumerate(message["content"]):
            is_text = block["type"] == "text"
            opening = {**block, "text": ""} if is_text else block
            events.append(("content_block_start", {"index": index, "content_block": opening}))
            if is_text:
                delta = {"type": "text_delta", "text": block["text"]}
                events.append(("content_block_delta", {"index": index, "delta": delta}))
            events.append(("content_block_stop", {"index": index}))
        delta = {name: message.get(name) for name in ("stop_reason", "container")}
        events += [("message_delta", {"delta": delta, "usage": message["usage"]}), ("message_stop", {})]
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        sent = events[:-3] if getattr(reply, "drop", False) else events
        self.wfile.write("".join(f"event: {n}\ndata: {json.dumps({'type': n, **e})}\n\n" for n, e in sent).encode())


def raw(reply):
    return reply if isinstance(reply, Raw) else Raw(json.dumps(reply))


def message_of(seen, reply):
    web = reply if isinstance(reply, Searched) else None
    reply = raw(web.reply if web else reply)
    message = {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": seen.model,
        "content": [{"type": "thinking", "thinking": "", "signature": "s"}, {"type": "text", "text": reply.text}],
        "stop_reason": reply.stop_reason,
        "usage": {"input_tokens": seen.chars // 4, "output_tokens": len(reply.text) // 4},
    }
    return web.added_to(message, seen) if web else message
