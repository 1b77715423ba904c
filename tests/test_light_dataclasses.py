"""The records that hooks use were released as dataclasses, and still work as such."""

import copy
import dataclasses
import pickle
from pathlib import Path

import pytest

from pipeline.engine.report import Report
from pipeline.memory.projects import Project
from pipeline.vault.layout import Vault


def test_a_record_works_with_the_dataclasses_module():
    vault = Vault(Path("v"))
    assert dataclasses.replace(vault, only=frozenset("a")) == Vault(Path("v"), only=frozenset("a")) != vault
    assert dataclasses.asdict(Project("app", root="/app")) == {"name": "app", "root": "/app", "folders": {}}
    assert [field.name for field in dataclasses.fields(Report)] == [*vars(Report(waiting=1))]
    assert repr(Project("a", "b")) == "Project(name='a', root='b', folders={})"
    assert pickle.loads(pickle.dumps(vault)) == copy.deepcopy(vault) == vault

    @dataclasses.dataclass
    class Owned(Project):
        owner: str = ""

    assert vars(Owned("a", "b", owner="c")) == {"name": "a", "root": "b", "folders": {}, "owner": "c"}


def test_a_frozen_record_is_hashed_by_value_and_cannot_be_changed():
    assert len({Vault(Path("v")), Vault(Path("v"))}) == 1
    with pytest.raises(dataclasses.FrozenInstanceError):
        Vault(Path("v")).root = Path("w")
    with pytest.raises(TypeError, match="unhashable"):
        hash(Report())


def test_records_share_no_default():
    Report().written.append("a")
    assert Report().written == []


@pytest.mark.parametrize(
    ("values", "named"), [((), {}), (("a", "b", {}, 1), {}), (("a", "b"), {"name": "c"}), (("a", "b"), {"x": 1})]
)
def test_a_record_refuses_wrong_arguments(values, named):
    with pytest.raises(TypeError):
        Project(*values, **named)
