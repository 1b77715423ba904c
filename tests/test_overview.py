"""The overview page, and Obsidian's graph colours."""

import json
import re

from tests import corpus
from tests.driver import BOTH_FORMATS, FORMAT_1, REPOSITORY, Vault
from tests.test_shipping import copy_vault


@FORMAT_1
def test_the_overview_has_topics_a_map_changes_contradictions_and_gaps(filled):
    filled.write("raw/1.md", corpus.log("2027-01-05", "We decided on Redis for the cache.", "The Anvil weighs 50 kg."))
    filled.write("raw/2.md", corpus.log("2027-03-05", "We dropped Redis as it crashed.", "The Anvil weighs 70 kg."))
    filled.write("questions.md", "- [ ] Who lit the Forge?\r\n- [x] Done?\r\n<private>\n- Whose debt?\n</private>\n")
    filled.build()
    parts = dict(re.findall(r"(?ms)^## ([^\n]+)\n\n(.*?)(?=^## |\Z)", filled.read("wiki/overview.md")))
    assert "[Anvil](concepts/anvil.md)" in parts["Main topics"]
    assert '(["Forge"])' in parts["Map"] and " --- " in parts["Map"]
    assert "page.\n\n- **2027-03-05**" in parts["Recent changes"] and "Settled, [Redis]" in parts["Recent changes"]
    assert "50 kg" in parts["Open contradictions"] and "70 kg" in parts["Open contradictions"]
    assert "Who lit the Forge?" in parts["Gaps"] and "Done" not in parts["Gaps"] and "debt" not in parts["Gaps"]
    filled.check()


@FORMAT_1
def test_no_title_is_read_as_mermaid(filled, server):
    server.model.topics = lambda sentence, material: ['A"]) --> x <img src=y> %%{init}%%', "Anvil"]
    filled.build()
    [diagram] = re.findall(r"(?s)```mermaid\ngraph LR\n(.*?)\n```", filled.read("wiki/overview.md"))
    lines = diagram.split("\n")
    assert len(lines) == 3 and all(re.fullmatch(r'  t\d(\(\["([\w ]|#\d+;)+"\]\)| --- t\d)', line) for line in lines)


def test_a_released_vault_passes_lint_before_it_has_an_overview_and_keeps_its_own_file_of_that_name(tmp_path):
    vault = copy_vault(REPOSITORY / "tests/vaults/format-1", tmp_path / "old")
    vault.write("wiki/overview.md", "Mine.\n")
    assert vault.lint()["errors"] == set()
    assert vault.build("--frozen")["written"] == ["wiki/index.md", "wiki/overview-2.md"]
    assert vault.read("wiki/overview.md") == "Mine.\n" and vault.lint()["errors"] == set()


def test_a_new_vault_gets_graph_colours_and_existing_settings_are_left_alone(offline, tmp_path):
    groups = json.loads(offline.read(".obsidian/graph.json"))["colorGroups"]
    assert {"path:wiki/concepts/", "path:wiki/sources/"} < {group["query"] for group in groups}
    assert len({group["color"]["rgb"] for group in groups}) == len(groups)
    Vault(tmp_path / "used").write(".obsidian/app.json", "{}")
    assert Vault(tmp_path / "used", "offline").files(".obsidian") == {".obsidian/app.json": b"{}"}


@BOTH_FORMATS
def test_why_calls_the_overview_stale_only_when_a_build_would_change_it(built):
    assert not built.run("why", "wiki/overview.md", "--json")["stale"]
    built.edit("wikimake.toml", '"markdown"', '"wiki"')
    assert built.run("why", "wiki/overview.md", "--json")["stale"]
