"""The `agent` backend's queue: requests wait here for the user's own agent to reply."""

import json
import os
import re
from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

from pydantic import TypeAdapter, ValidationError

from pipeline.core.errors import BuildError
from pipeline.model.backend import CallFailed, Response
from pipeline.model.cache import ReplyCache
from pipeline.model.caller import checked
from pipeline.model.prompts import Call, Engine
from pipeline.model.replies import schema_of
from pipeline.vault.layout import ASKED, QUEUED, REPLIES, Vault

AGENT = Engine("agent", "agent", {})
"""The agent's model is unknown, so a cached reply is valid whichever model wrote it."""
_ID_CHARS = 12


@dataclass(frozen=True)
class QueuedRequest:
    """A queued request, with everything another process needs to validate and cache its reply."""

    kind: str
    system: str
    user: str
    key: str
    subject: str
    lasting: bool
    """Whether the reply goes into the committed cache."""
    module: str
    request: str
    fields: dict[str, Any]

    @property
    def id(self) -> str:
        return self.key[:_ID_CHARS]

    def as_json(self) -> dict[str, Any]:
        schema = schema_of(self.call().request.shape)
        return {"id": self.id, "kind": self.kind, "system": self.system, "user": self.user, "schema": schema}

    def call(self) -> Call:
        request = _parser_of(self.module, self.request).validate_python(self.fields)
        return Call(request, AGENT, self.system, self.user, self.key, self.subject)


_QUEUED = TypeAdapter(QueuedRequest)


@cache
def _parser_of(module: str, request: str) -> TypeAdapter[Any]:
    return TypeAdapter(getattr(import_module(f"pipeline.model.{module}"), request))


class AgentQueue:
    def __init__(self, vault: Vault) -> None:
        self._vault = vault

    def leave(self, call: Call, *, lasting: bool) -> None:
        if self._read(path := _path(call.key)):
            return
        kind = type(call.request)
        fields = json.loads(json.dumps(call.request.variables, default=vars)) | {"about": ""}
        module = kind.__module__.rpartition(".")[2]
        queued = QueuedRequest(
            kind.name, call.system, call.user, call.key, call.subject, lasting, module, kind.__name__, fields
        )
        self._vault.write(path, json.dumps(vars(queued)))
        os.utime(self._vault.root / path, ns=(0, 0))  # not handed out yet

    def count(self) -> int:
        return len(self._vault.files(QUEUED))

    def hand_out(self, limit: int | None) -> list[QueuedRequest]:
        """Up to `limit` requests, least recently handed out first, so that parallel agents get different ones."""
        turns = {path: self._vault.stat(path).st_mtime_ns for path in self._vault.files(QUEUED)}
        chosen = sorted(turns, key=turns.__getitem__)[:limit]
        if limit is not None:
            turn = max(turns.values(), default=0) + 2 * 10**9  # some file systems keep times to two seconds
            for path in chosen:
                os.utime(self._vault.root / path, ns=(turn, turn))
        return list(filter(None, map(self._read, sorted(chosen))))

    def take_reply(self, id_: str, text: str) -> bool:
        """Validate and cache a reply. Returns False if it was already answered; raises BuildError if it is invalid."""
        is_id = re.fullmatch(rf"[0-9a-f]{{{_ID_CHARS}}}", id_)
        if not (is_id and (queued := self._read(_path(id_)))):
            if is_id and any(self._replies_to(id_)):
                return False
            raise BuildError("no such request is waiting; `wikimake requests` lists those that are")
        call = queued.call()
        try:
            reply = checked(call, Response(text))
        except CallFailed as failure:
            raise BuildError(str(failure)) from failure
        ReplyCache(self._vault, lambda _: None, REPLIES if queued.lasting else ASKED, {}).put(call, reply)
        self._vault.remove(_path(id_))
        return True

    def withdraw(self, *, but: Container[str]) -> None:
        """Drop the queued build requests whose keys are not in `but`; they may contain retracted text."""
        for path in self._vault.files(QUEUED):
            if not (queued := self._read(path)) or (queued.lasting and queued.key not in but):
                self._vault.remove(path)

    def _replies_to(self, id_: str) -> Iterator[object]:
        for folder in (REPLIES, ASKED):
            yield from (self._vault.root / folder).glob(f"*/{id_[0]}/{id_}*")

    def _read(self, path: str) -> QueuedRequest | None:
        """None if the file is missing, damaged or from another version. The command that queued it queues it again."""
        try:
            queued = _QUEUED.validate_json(self._vault.read_bytes(path))
            queued.call()
        except (FileNotFoundError, ValidationError, ImportError, AttributeError):
            return None
        return queued


def _path(key: str) -> str:
    return f"{QUEUED}/{key[:_ID_CHARS]}.json"
