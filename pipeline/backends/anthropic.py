"""The Anthropic API, through its SDK, with structured output."""

from base64 import b64encode
from contextlib import suppress
from dataclasses import replace
from typing import Any

import anthropic
import httpx2

from pipeline.backends.anthropic_web import pages_in, web_tools
from pipeline.model.backend import CallFailed, Response, Usage
from pipeline.model.prompts import Call
from pipeline.model.replies import schema_of
from pipeline.model.searching import MAX_PAUSES, distinct, searches_of
from pipeline.vault.layout import SETTINGS

_SILENCE_SECONDS = 180
_STOPS = {
    "max_tokens": "the reply was cut off at the token limit",
    "refusal": "the model refused",
    "model_context_window_exceeded": "the request is too large for the model",
    "schema_enforcement_failed": "the reply does not fit its schema",
    "pause_turn": "the model was still searching after its last turn",
}


class AnthropicBackend:
    def __init__(self) -> None:
        try:
            # Retries belong to the caller, which checks the budget before each.
            self._client = anthropic.Anthropic(max_retries=0, timeout=_SILENCE_SECONDS)
        except anthropic.AnthropicError as error:
            raise CallFailed(f"Anthropic credentials: {error}", "build", reached=False) from error
        if not (self._client.api_key or self._client.auth_token or self._client.credentials):
            raise CallFailed("no Anthropic credentials; set ANTHROPIC_API_KEY", "build", reached=False)

    def send(self, call: Call) -> Response:
        arguments, usage, blocks = _arguments(call), Usage(), []
        for _ in range(MAX_PAUSES + 1):
            message, usage = self._turn(call, arguments, usage)
            blocks += message.content
            if message.stop_reason != "pause_turn":
                break
            arguments = _resumed(call, arguments, message, usage)
        return replace(response_of(message, usage), pages=distinct(pages_in(blocks)))

    def _turn(self, call: Call, arguments: dict[str, Any], before: Usage) -> tuple[anthropic.types.Message, Usage]:
        usage, message = before, None
        try:
            with self._client.messages.stream(**arguments) as stream:
                for event in stream:
                    if event.type in ("message_start", "message_delta"):
                        usage = before + _usage(stream.current_message_snapshot.usage)
                    elif event.type == "message_stop":
                        message = stream.current_message_snapshot
        except anthropic.APIStatusError as error:
            failure = _refused(call, error, usage)
            failure.usage = usage
            raise failure from error
        except (anthropic.APIConnectionError, httpx2.TransportError) as error:
            reached = not isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout)
            reason = f"the connection to Anthropic failed ({error.__cause__ or error})"
            raise CallFailed(reason, "retry", usage=usage, reached=reached) from error
        except anthropic.AnthropicError as error:
            raise CallFailed(f"Anthropic: {error}", "build", usage=usage) from error
        except ValueError as error:
            raise CallFailed(f"the reply's stream is garbled ({error})", "retry", usage=usage) from error
        if message is None:
            raise CallFailed("the reply's stream ended early", "retry", usage=usage)
        return message, usage


def response_of(message: anthropic.types.Message, usage: Usage) -> Response:
    if message.stop_reason != "end_turn":
        reason = _STOPS.get(str(message.stop_reason), f"the reply stopped at {message.stop_reason}")
        raise CallFailed(reason, "request", usage=usage)
    texts = [block.text for block in message.content if block.type == "text"]
    return Response(texts[-1] if texts else "", usage)


def _resumed(call: Call, arguments: dict[str, Any], paused: anthropic.types.Message, usage: Usage) -> dict[str, Any]:
    """The limits hold for each request to the API, so what is used up is taken off them."""
    said = [block.to_dict(mode="json", exclude_none=True) for block in paused.content]
    for block in said:
        block.pop("parsed_output", None)  # the SDK's own addition
    return {
        **arguments,
        **({"container": paused.container.id} if paused.container else {}),
        "messages": [*arguments["messages"], {"role": "assistant", "content": said}],
        "max_tokens": max(1, call.engine.parameters["max_tokens"] - int(usage.output)),
        "tools": web_tools(call.request, usage.searches),
    }


def _arguments(call: Call) -> dict[str, Any]:
    output: dict[str, Any] = {"format": {"type": "json_schema", "schema": schema_of(call.request.shape)}}
    if effort := call.engine.parameters["effort"]:
        output["effort"] = effort
    arguments = {
        "model": call.engine.model,
        "max_tokens": call.engine.parameters["max_tokens"],
        "messages": [{"role": "user", "content": _content(call)}],
        "output_config": output,
    }
    if call.system:
        arguments["system"] = [{"type": "text", "text": call.system, "cache_control": {"type": "ephemeral"}}]
    if searches_of(call.request):
        arguments["tools"] = web_tools(call.request)
    return arguments


def _content(call: Call) -> str | list[dict[str, Any]]:
    if not (picture := call.request.picture):
        return call.user
    source = {"type": "base64", "media_type": picture.media_type, "data": b64encode(picture.data).decode()}
    return [{"type": "image", "source": source}, {"type": "text", "text": call.user}]


def _usage(usage: anthropic.types.Usage) -> Usage:
    cached = 1.25 * (usage.cache_creation_input_tokens or 0) + 0.1 * (usage.cache_read_input_tokens or 0)
    searches = usage.server_tool_use.web_search_requests if usage.server_tool_use else 0
    return Usage(usage.input_tokens + cached, usage.output_tokens, searches)


def _refused(call: Call, error: anthropic.APIStatusError, usage: Usage) -> CallFailed:
    status, said = error.status_code, error.api_message or error.message
    if status in (401, 403):
        return CallFailed(f"Anthropic rejected the credentials ({said}); check ANTHROPIC_API_KEY", "build")
    if status == 404:
        fix = f"check `{call.request.role}` under [models] in {SETTINGS}"
        return CallFailed(f"Anthropic does not know the model {call.engine.model}; {fix}", "build")
    if status == 402 or error.error_code == "enforced_spend_limit_reached":
        return CallFailed(f"the Anthropic account is at its spend limit ({said})", "build")
    # An error inside a stream comes with the stream's own 200.
    if status in (200, 408, 409, 429) or status >= 500:
        wait = 0.0
        with suppress(ValueError):
            wait = float(error.response.headers.get("retry-after", ""))
        return CallFailed(f"Anthropic is busy or failing ({status}: {said})", "retry", usage=usage, wait=wait)
    return CallFailed(f"Anthropic refused the request ({status}: {said})", "request")
