"""Any server that speaks OpenAI's chat completions, through OpenAI's SDK."""

import os
import re
from base64 import b64encode
from dataclasses import dataclass
from typing import Any

import httpx2
import openai
from openai.types.chat import ChatCompletionChunk

from pipeline.backends.faults import Service, stopped, too_slow
from pipeline.backends.transport import client_options
from pipeline.model.backend import CHARS_PER_TOKEN, CallFailed, Response, Usage
from pipeline.model.prompts import Call
from pipeline.model.replies import schema_of
from pipeline.vault.layout import SETTINGS
from pipeline.vault.model_settings import OPENAI_ADDRESS, OpenAI, is_address

_CHECK_ADDRESS = f"check OPENAI_BASE_URL, or `base_url` under [openai] in {SETTINGS}"
_STOPS = {"length": "max_tokens", "content_filter": "refusal"}
_WRAPPED = re.compile(r"\s*(?:<think>.*?</think>\s*)?(?:```(?:json)?\s*)?(\{.*\})\s*(?:```\s*)?", re.S)
"""How a reply comes from a server that does not part it from the model's thinking, or does not enforce the schema."""


@dataclass
class _Heard:
    """A reply as far as its stream has come."""

    text: str = ""
    finish: str = ""
    refused: bool = False
    begun: bool = False
    counted: Usage | None = None

    def add(self, chunk: ChatCompletionChunk) -> None:
        self.begun = True
        if chunk.usage:
            self.counted = Usage(chunk.usage.prompt_tokens or 0, chunk.usage.completion_tokens or 0)
        for choice in chunk.choices or ():
            self.finish = choice.finish_reason or self.finish
            if choice.delta:
                self.text += choice.delta.content or ""
                self.refused |= bool(choice.delta.refusal)

    def usage(self, call: Call) -> Usage:
        """The count comes last, if at all, and a call without one is not free."""
        if self.counted and self.counted.input:
            return self.counted
        return Usage(call.chars / CHARS_PER_TOKEN, len(self.text) / CHARS_PER_TOKEN) if self.begun else Usage()


class OpenAIBackend:
    def __init__(self, settings: OpenAI, timeout: float) -> None:
        key, official = os.environ.get("OPENAI_API_KEY"), settings.address.rstrip("/") == OPENAI_ADDRESS
        if not is_address(settings.address):
            raise CallFailed("OPENAI_BASE_URL must be such as http://localhost:11434/v1", "build", reached=False)
        if official and not key:
            fix = (
                f"set OPENAI_API_KEY or, for another server, OPENAI_BASE_URL or `base_url` under [openai] in {SETTINGS}"
            )
            raise CallFailed(f"no OpenAI credentials; {fix}", "build", reached=False)
        self._service, self._timeout = Service(f"the server at {settings.host}", "check OPENAI_API_KEY"), timeout
        # OpenAI's newer models know only the first name, and some local servers only the second.
        self._limit = "max_completion_tokens" if official else "max_tokens"
        self._client = openai.OpenAI(
            api_key=key or "none",
            base_url=settings.address,
            max_retries=0,  # retries belong to the caller, which checks the budget before each
            timeout=httpx2.Timeout(timeout, connect=min(timeout, 15)),
            http_client=openai.DefaultHttpxClient(**client_options(timeout)),
        )

    def send(self, call: Call) -> Response:
        heard = _Heard()
        try:
            with self._client.chat.completions.create(stream=True, **self._arguments(call)) as stream:
                for chunk in stream:
                    heard.add(chunk)
        except (openai.APIError, httpx2.TransportError, ValueError) as error:
            failure = self._failure(call, error)
            failure.usage = heard.usage(call)
            raise failure from error
        usage = heard.usage(call)
        if not heard.finish:
            raise CallFailed("the reply's stream ended early", "retry", usage=usage)
        if heard.refused or heard.finish != "stop":
            raise stopped("refusal" if heard.refused else _STOPS.get(heard.finish, heard.finish), usage)
        return Response(found[1] if (found := _WRAPPED.fullmatch(heard.text)) else heard.text, usage)

    def _arguments(self, call: Call) -> dict[str, Any]:
        parameters = call.engine.parameters
        schema = {"name": call.request.name, "strict": True, "schema": schema_of(call.request.shape)}
        # The fixed part goes first, where servers that cache a prompt's start find it.
        system = [{"role": "system", "content": call.system}] if call.system else []
        return {
            "model": call.engine.model,
            "messages": [*system, {"role": "user", "content": _content(call)}],
            "response_format": {"type": "json_schema", "json_schema": schema},
            "stream_options": {"include_usage": True},
            self._limit: parameters["max_tokens"],
            "extra_body": parameters["extra_body"],
            **({"reasoning_effort": parameters["effort"]} if parameters["effort"] else {}),
        }

    def _failure(self, call: Call, error: Exception) -> CallFailed:
        cause = error.__cause__ if isinstance(error, openai.APIConnectionError) else error
        if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout):
            reason = f"{self._service.name} cannot be reached ({cause}); start it, or {_CHECK_ADDRESS}"
            return CallFailed(reason, "retry", reached=False)
        if isinstance(cause, httpx2.TimeoutException):
            return CallFailed(too_slow(self._timeout), "retry")
        if not isinstance(cause, openai.APIError):
            return CallFailed(f"the reply from {self._service.name} broke off or is garbled ({cause})", "retry")
        body = cause.body if isinstance(cause.body, dict) else {}
        said, code = str(body.get("message") or cause.body or cause.message), f"{cause.code} {cause.type}"
        if not isinstance(cause, openai.APIStatusError):
            return self._service.refusal(call, 200, said, code)
        if cause.status_code == 404 and "model" not in f"{code} {said}".lower():
            return CallFailed(f"{self._service.name} has no chat API there; {_CHECK_ADDRESS}", "build")
        if cause.status_code == 400 and "unsupported_parameter" in code and cause.param == "max_tokens":
            self._limit = "max_completion_tokens"
            return CallFailed(said, "retry", reached=False)
        wait = cause.response.headers.get("retry-after", "")
        failure = self._service.refusal(call, cause.status_code, said, code, wait)
        if failure.scope == "request" and not failure.cause and re.search(r"max_\w*tokens|response_format", said):
            return CallFailed(f"{failure}; check the model, and `max_tokens` under [openai] in {SETTINGS}", "build")
        return failure


def _content(call: Call) -> str | list[dict[str, Any]]:
    if not (picture := call.request.picture):
        return call.user
    url = f"data:{picture.media_type};base64,{b64encode(picture.data).decode()}"
    return [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": call.user}]
