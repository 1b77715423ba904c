"""Links and front matter in any folder of Markdown, judged as Obsidian would."""

import pytest

from tests.driver import REPOSITORY, Vault, wikimake

FILES = {
    "Top.md": "# Top\n\n## A *bold* [[Deep note|idea]]: why?\n\n### Inner\n\nA block. ^blk-1\n\n## C# tips\n",
    "sub/Deep note.md": "---\naliases: [Nickname]\n---\nText.",
    "sub/v1.2.md": "Text.",
    "other/Café.md": "Text.",
    "img/a b.png": "",
    "doc.pdf": "",
    ".github/CONTRIBUTING.md": "Text.",
}


def findings(tmp_path, text):
    folder = Vault(tmp_path / "notes")
    for path, content in (FILES | {"sub/here.md": text}).items():
        folder.write(path, content)
    before = folder.files()
    result = wikimake("lint", folder.root, "--format", "json")
    assert folder.files() == before
    assert result.code == bool(result["findings"])
    return [(finding["rule"], finding["line"]) for finding in result["findings"]]


@pytest.mark.parametrize(
    "text",
    [
        "[[Top]] [[top.md]] [[sub/Deep note|label]] [[deep NOTE]] [[v1.2]] [[Cafe\u0301]] [[../Top]] [[/Top]]",
        "[a](Deep%20note.md) [b](<Deep note.md>) [c](../Top.md) [d](sub/Deep%20note.md) [e](Top) [f](../img/)",
        "[[Top#A bold idea why]] [[Top#Top#Inner]] [[Top#^blk-1]] [a](../Top.md#a-bold-idea-why) [[Top#C# tips]]",
        "# Own\n\n[[#Own]] [a](#own) [b](#)",
        '<a id="anc"></a>\n\n[a](#anc) [b](#top) [c](../.github/CONTRIBUTING.md)',
        "![[a b.png|100]] ![[doc.pdf#page=3]] ![a](../img/a%20b.png)",
        "| a | b |\n| - | - |\n| [[Top\\|label]] | [[Top#Inner\\|x]] |",
        "`[[ -f x ]]`\n\n```sh\n[[ -f x ]] [a](b) [^1]\n```\n\n    [[indented]]",
        "$[[a]]$ and\n\n$$\nx[[b]](c)\n$$\n\n%% [[c]] %%\n\n%%\n\n[[d]]\n\n%%\n\n<!-- [[e]] -->\n\nText <!-- [[f]] -->",
        "[a](https://x.org/y.md) [b](mailto:a@b.c) [c](obsidian://open) [[1]](https://x.org) \\[\\[escaped\\]\\]",
        "Text[^a] and ^[inline] and [^a-z]+ too.\n\n[^A]: Defined with [[Top]].\n[^unused]: Fine.",
        '---\ndate: 2024-02-30\nup: "[[Top]]"\ntitle: "{{title}}"\n---\nText.',
        "---\n---\nEmpty front matter.",
        "> [!note] A callout\n> - [ ] a task\n\nIt costs $5 or $6.",
    ],
)
def test_what_obsidian_accepts_raises_no_alarm(tmp_path, text):
    assert findings(tmp_path, text) == []


@pytest.mark.parametrize(
    ("text", "rule", "line"),
    [
        ("One\ntwo [[Missing]]", "broken-link", 2),
        ("---\na: b\n---\n\n> - [x](missing.md)", "broken-link", 5),
        ("`a\nb` [[Missing]]", "broken-link", 2),
        ("[[Nickname]]", "broken-link", 1),
        ("[[wrong/Top]]", "broken-link", 1),
        ("[a](./Top.md)", "broken-link", 1),
        ("![[gone.png]]", "broken-link", 1),
        ("It costs $5, says [[Missing]], or $6.", "broken-link", 1),
        ("| a |\n| - |\n| b |\n| [[Missing\\|x]] |", "broken-link", 4),
        ('---\ntitle: x\nup: "[[Missing]]"\n---', "broken-link", 3),
        ("Text.[^1]\n\n[^1]: [[Missing]]", "broken-link", 3),
        ("[[Top#Nowhere]]", "broken-heading", 1),
        ("[[Top#Top#Nowhere]]", "broken-heading", 1),
        ("[[Top#^nope]]", "broken-block", 1),
        ("\r\n\r\nText.[^1]", "broken-footnote", 3),
        ("---\na: b\ntitle: x: y\n---", "bad-front-matter", 3),
        ("---\na: b\na: c\n---", "bad-front-matter", 3),
        ("---\n- a\n---", "bad-front-matter", 2),
        ("---\ntitle: never closed\n\nText.", "bad-front-matter", 1),
    ],
)
def test_a_fault_is_found_on_its_line(tmp_path, text, rule, line):
    assert findings(tmp_path, text) == [(rule, line)]


def test_flags_that_need_a_vault_and_a_missing_folder_are_wrong_usage(tmp_path):
    assert [wikimake("lint", *more).code for more in ([tmp_path, "--fix"], [tmp_path / "none"], [])] == [2, 2, 2]


def test_a_real_obsidian_vault_has_only_its_known_faults(tmp_path):
    data = REPOSITORY.parent / "shared/data"
    if not (data / "garden").is_dir():
        pytest.skip("the garden is not in ../shared/data/garden")
    garden = Vault(data / "garden").clone(tmp_path / "garden")
    for path in (data / "garden.attachments.txt").read_text(encoding="utf-8").splitlines():
        garden.write(path, "")
    found = wikimake("lint", garden.root, "--format", "json")["findings"]
    dead = [finding["message"].split("`")[1] for finding in found if finding["rule"] == "broken-link"]
    assert dead == ["res/gvrsf_report.pdf", "thoughts/Epicurueanism.md", "/tags/CPSC317"]
    assert [finding["rule"] for finding in found].count("broken-heading") == len(found) - 3 == 18
