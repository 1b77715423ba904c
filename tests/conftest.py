import os
from random import Random

import pytest

from pipeline.model import caller
from tests import corpus
from tests.driver import Vault
from tests.fake_server import FakeServer


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test sees the real home folder, a credential or a proxy."""
    for name in list(os.environ):
        if name.upper().startswith(("ANTHROPIC_", "CLAUDE", "OPENAI_", "XDG_", "GIT_")) or name.lower().endswith(
            "_proxy"
        ):
            monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE", "APPDATA"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    (tmp_path / "home").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(caller, "RETRY_WAITS", (0, 0))


@pytest.fixture
def server(isolated, monkeypatch):
    fake = FakeServer()
    for name, value in fake.environment.items():
        monkeypatch.setenv(name, value)
    yield fake
    fake.close()
    assert fake.refused == []


@pytest.fixture
def vault(tmp_path, server):
    """An empty vault on the anthropic backend."""
    return Vault(tmp_path / "my vault", "anthropic")


@pytest.fixture
def offline(tmp_path):
    return Vault(tmp_path / "offline", "offline")


@pytest.fixture
def filled(vault):
    corpus.fill(vault, Random(1), topics=["Anvil", "Drill", "Forge"])
    return vault


@pytest.fixture
def built(filled, server):
    filled.build()
    server.take()
    return filled
