import functools
import os
import shutil
from random import Random

import pytest
from doit.plugin import PluginDict

from pipeline import cli
from pipeline.model import caller
from tests import corpus
from tests.driver import Vault
from tests.fake_server import FakeServer
from tests.notes import Dictation


@pytest.fixture(autouse=True, scope="session")
def once_for_all():
    """What a process does once at its start, the tests would do thousands of times."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(PluginDict, "_from_entry_points", lambda *_: {})
        patch.setattr(cli, "parser", functools.cache(cli.parser))
        yield


@pytest.fixture
def version():
    return Vault.version


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch, version):
    """No test sees the real home folder, a credential or a proxy."""
    monkeypatch.setattr(Vault, "version", version)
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
def build_once(server, tmp_path_factory):
    """Build a vault once for each set of inputs, and copy it from then on. Only for the fake model as it comes."""

    def build(vault):
        copy = tmp_path_factory.getbasetemp() / f"built-{hash(tuple(vault.files().items()))}"
        if copy.exists():
            shutil.copytree(copy, vault.root, dirs_exist_ok=True)
            server.model.seed = 1  # or it would word its next replies as it did those
        else:
            vault.build()
            server.take()
            shutil.copytree(vault.root, copy)
        return vault

    return build


@pytest.fixture
def built(filled, build_once):
    return build_once(filled)


@pytest.fixture
def notes(vault, server):
    return Dictation(vault, server)
