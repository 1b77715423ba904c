"""The fake server's chat completions."""

import json
import re
from base64 import b64decode

from tests.fake_messages import KEY, Error, fault_in_schema, raw, seen_of, text_of

HOSTED, LOCAL = {"gpt-5.4-mini"}, {"tiny-local"}
"""A hosted model needs the key, and is strict about the name of the token limit. A local one takes no effort."""
LIMITS = {"max_tokens", "max_completion_tokens"}
PARAMETERS = {"model", "messages", "response_format", "stream", "stream_options", "reasoning_effort", *LIMITS}
FINISHES = {"end_turn": "stop", "max_tokens": "length", "schema_enforcement_failed": "content_filter"}


def answer(handler, body):
    if not handler.path.endswith("/chat/completions"):
        return False
    if handler.path != "/v1/chat/completions":
        handler.send_text("404 page not found", 404)
    elif error := error_in(handler, body):
        fail(handler, error)
    elif fault := fault_in(body):
        handler.refuse(fault)
    else:
        *system, user = body["messages"]
        schema = body["response_format"]["json_schema"]["schema"]
        seen = seen_of(body["model"], "".join(map(text_of, system)), text_of(user), schema, picture_of(user))
        seen.body = body
        reply = handler.server.reply_to(seen)
        if getattr(reply, "stop_reason", "") == "model_context_window_exceeded":
            reply = Error(400, "context_length_exceeded")
        fail(handler, reply) if isinstance(reply, Error) else handler.send_events(chunks(body, seen, raw(reply)), reply)
    return True


def error_in(handler, body):
    if body["model"] not in LOCAL and handler.headers.get("authorization") != f"Bearer {KEY}":
        return Error(401, "invalid_api_key", message="Incorrect API key provided")
    if body["model"] not in HOSTED | LOCAL:
        return Error(404, "model_not_found", message=f"The model `{body['model']}` does not exist")
    if body["model"] in HOSTED and "max_tokens" in body:
        return Error(400, "unsupported_parameter", message="Unsupported parameter: 'max_tokens'")
    if body["model"] in LOCAL and "reasoning_effort" in body:
        return Error(400, "unsupported_parameter", message="Unsupported parameter: 'reasoning_effort'")
    return None


def fault_in(body):
    if body["model"] in HOSTED and (unknown := body.keys() - PARAMETERS):
        return f"unknown parameters {unknown}"
    if len(body.keys() & LIMITS) != 1 or not body.get("stream"):
        return "one token limit, and a stream, are expected"
    if [message["role"] for message in body["messages"]] not in (["user"], ["system", "user"]):
        return "bad roles"
    described = body["response_format"]["json_schema"]
    if not re.fullmatch(r"[\w-]{1,64}", described["name"]) or not described["strict"]:
        return "bad response_format"
    return fault_in_schema(described["schema"])


def picture_of(message):
    for part in [] if isinstance(message["content"], str) else message["content"]:
        if part["type"] == "image_url":
            data = re.fullmatch(r"data:image/(?:png|jpeg|gif|webp);base64,(.*)", part["image_url"]["url"])[1]
            return b64decode(data, validate=True)
    return b""


def fail(handler, error):
    code = error.code.replace("enforced_spend_limit_reached", "insufficient_quota")
    named = re.search(r"'(\w+)'", error.message)
    said = {
        "message": error.message,
        "type": "invalid_request_error",
        "param": named and named[1],
        "code": code or None,
    }
    handler.send_text(json.dumps({"error": said}), error.status, error.retry_after)


def chunks(body, seen, reply):
    def chunk(delta, finish=None):
        return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    field, half = "refusal" if reply.stop_reason == "refusal" else "content", len(reply.text) // 2
    usage = {"prompt_tokens": seen.chars // 4, "completion_tokens": len(reply.text) // 4}
    sent = [
        chunk({"role": "assistant", "content": None}),
        *(chunk({field: text}) for text in (reply.text[:half], reply.text[half:])),
        chunk({}, FINISHES.get(reply.stop_reason, "stop")),
        {"choices": [], "usage": usage if body.get("stream_options", {}).get("include_usage") else None},
    ]
    common = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": seen.model}
    return [*(f"data: {json.dumps(common | part)}" for part in sent), "data: [DONE]"]
