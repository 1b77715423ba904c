"""What can answer a request. Each backend is imported only when a call needs it, because both are slow to load."""

import threading

from pipeline.model.backend import Backend, Response
from pipeline.model.prompts import Call, Engine
from pipeline.model.requests import Role
from pipeline.vault.settings import Settings

OFFLINE_MODEL = "offline-1"
"""Stands as the offline backend's model name. Raise it whenever that backend would answer differently."""
MAX_TOKENS = 16_000


def engines_for(settings: Settings) -> dict[Role, Engine]:
    def engine(role: Role) -> Engine:
        if settings.backend == "offline":
            return Engine("offline", OFFLINE_MODEL, {})
        parameters = {"max_tokens": MAX_TOKENS, "effort": getattr(settings.effort, role)}
        return Engine(settings.backend, getattr(settings.models, role), parameters)

    return {"extract": engine("extract"), "write": engine("write")}


def can_see(settings: Settings) -> bool:
    """Whether the model that reads sources takes pictures."""
    return settings.backend == "anthropic"


def can_search(settings: Settings) -> bool:
    """Whether the model that writes can search the web."""
    return settings.backend in ("anthropic", "claude-cli")


def is_offline(maker: str) -> bool:
    return maker.startswith("offline-")


class Backends:
    """Sends each call to the backend that it names."""

    def __init__(self) -> None:
        self._open: dict[str, Backend] = {}
        self._lock = threading.Lock()

    def send(self, call: Call) -> Response:
        return self.get(call.engine.backend).send(call)

    def get(self, name: str) -> Backend:
        with self._lock:
            if name not in self._open:
                self._open[name] = _load(name)
            return self._open[name]


def _load(name: str) -> Backend:
    if name == "anthropic":
        from pipeline.backends.anthropic import AnthropicBackend

        return AnthropicBackend()
    from pipeline.backends.offline import OfflineBackend

    return OfflineBackend()
