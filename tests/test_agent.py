"""The `agent` backend: requests wait, and the user's own agent answers them."""

import json
from random import Random
from types import SimpleNamespace

import pytest

from pipeline.commands.mcp import make_server
from pipeline.vault import layout
from tests import corpus
from tests.driver import BOTH_FORMATS, Vault
from tests.fake_model import FakeModel
from tests.test_mcp import call

MODEL = FakeModel()


@pytest.fixture
def agent(tmp_path):
    vault = Vault(tmp_path / "vault", "agent")
    corpus.fill(vault, Random(1), sources=3, topics=["Anvil", "Forge"])
    return vault


def waiting(vault, *flags):
    return vault.run("requests", "--json", *flags)["requests"]


def reply_to(request):
    return MODEL.reply(SimpleNamespace(**request))


def hand_in(vault, replies):
    (file := vault.root.parent / "replies.json").write_text(json.dumps(replies))
    return vault.run("reply", "--all", file, "--json")


def finish(vault, *command):
    """The kinds of request of each wave."""
    waves = []
    while (code := vault.run(*command).code) == 3 and len(waves) < 9:
        waves.append({request["kind"] for request in waiting(vault)})
        assert hand_in(vault, {request["id"]: reply_to(request) for request in waiting(vault)})["waiting"] == 0
    assert code == 0
    return waves


@BOTH_FORMATS
def test_a_wiki_is_built_in_waves_and_a_clone_needs_no_agent(agent, tmp_path):
    waves = finish(agent, "build")
    assert waves[0] == {agent.reads} and any(agent.writes in wave for wave in waves)
    assert "written_by: agent" in agent.read("wiki/concepts/anvil.md") and "wikimake requests" in agent.read(
        "AGENTS.md"
    )
    agent.check()
    clone = agent.clone(tmp_path / "clone")
    clone.build("--frozen")
    assert clone.pages() == agent.pages() and agent.run("gc", "--json")["removed"] == []


def test_answerers_who_each_take_some_get_different_requests(agent, tmp_path):
    assert agent.build(code=3)["waiting"] == 3
    hands = [tmp_path / name for name in ("one", "two", "three")]
    for hand in hands:
        agent.run("requests", "--limit", 1, "--out", hand)
    asked = {request["id"]: request for request in waiting(agent)}
    assert sorted(file.stem for hand in hands for file in hand.iterdir()) == sorted(asked)
    for hand in hands:
        [file] = hand.iterdir()
        assert asked[file.stem]["user"] in file.read_text(encoding="utf-8")
        file.with_suffix(".json").write_text(json.dumps(reply_to(asked[file.stem])), encoding="utf-16")
        assert agent.run("reply", "--all", hand).code == 0
    assert "1 already answered" in agent.run("reply", "--all", hands[0]).out and waiting(agent) == []


def test_a_bad_reply_is_refused_with_the_reason_and_holds_up_no_other(agent):
    agent.build(code=3)
    good, bad, _ = waiting(agent)
    result = hand_in(agent, {good["id"]: reply_to(good), bad["id"]: {"claims": "many"}, "../../x": {}})
    assert (result.code, result["accepted"], result["waiting"]) == (1, [good["id"]], 2)
    reasons = {each["id"]: each["reason"] for each in result["refused"]}
    assert "subjects" in reasons[bad["id"]] and "no such request" in reasons["../../x"]


def test_a_request_that_another_version_left_is_queued_again(agent):
    agent.build(code=3)
    before = waiting(agent)
    for path in agent.files(layout.QUEUED):
        agent.edit(path, '"module": "', '"module": "gone_')
    assert waiting(agent) == [] and agent.build(code=3)["waiting"] == 3 and waiting(agent) == before


def test_an_agents_invented_quote_is_dropped_like_any_other(agent):
    agent.build(code=3)
    replies = {request["id"]: reply_to(request) for request in waiting(agent)}
    next(iter(replies.values()))["claims"][0] |= {"quote": "Elves made it all.", "text": "Elves made it."}
    hand_in(agent, replies)
    finish(agent, "build")
    assert agent.build()["dropped_claims"] == 1 and "Elves" not in agent.text()


def test_a_waiting_request_goes_with_its_source(agent):
    agent.write("raw/secret.md", "The Anvil hides a zanzibar.")
    agent.build(code=3)
    assert agent.holds("zanzibar", ".build-cache/local/requests")
    (agent.root / "raw/secret.md").unlink()
    agent.build(code=3)
    assert len(waiting(agent)) == 3 and agent.holds("zanzibar", ".build-cache/local/requests") == []


def test_an_agent_is_asked_only_about_what_was_added(agent):
    finish(agent, "build")
    agent.append("raw/source-0.md", "\nThe Anvil hides a zanzibar.\n")
    agent.build(code=3)
    [request] = waiting(agent)
    assert request["user"].endswith("Section:\n\nThe Anvil hides a zanzibar.\n</material>")
    finish(agent, "build")
    assert "zanzibar" in agent.read("wiki/concepts/anvil.md") and agent.build("--frozen")["written"] == []


def test_over_mcp_the_two_tools_are_enough(agent):
    server = make_server(layout.Vault(agent.root))
    for _ in range(9):
        [said] = call(server, ("requests", {"limit": 100}))
        if not (found := waiting(agent)):
            break
        assert all(request["id"] in said for request in found)
        wrong, right = call(
            server,
            ("reply", {"replies": {found[0]["id"]: {"no": 1}}}),
            ("reply", {"replies": {request["id"]: reply_to(request) for request in found}}),
        )
        assert wrong.startswith("error: ") and "0 refused" in right
    assert said == "No request is waiting." and agent.run("status", "--json")["up_to_date"]
