import pytest

from pipeline.memory import queue
from tests.memory.talks import take_notes


@pytest.fixture
def workers(monkeypatch):
    """The vaults for which a hook asked for a worker. None is started: the test runs `flush` itself."""
    asked = []
    monkeypatch.setattr(queue, "start_worker", asked.append)
    return asked


@pytest.fixture
def bind(tmp_path, workers):
    def bound(vault, name="my app", *flags):
        (tmp_path / name).mkdir(parents=True, exist_ok=True)
        assert vault.run("hooks", "install", "--project", tmp_path / name, *flags).code == 0
        return tmp_path / name

    return bound


@pytest.fixture
def app(vault, server, bind):
    """A project that is bound to `vault`, with a model that takes notes."""
    server.script = take_notes
    return bind(vault)
