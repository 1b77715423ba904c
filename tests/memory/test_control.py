"""The owner sees what is remembered, pins rules and has things forgotten."""

import io
import sys

import pytest

from tests.driver import Vault, wikimake
from tests.memory.talks import DECISION, Talk, flush, injected, logs

PRIVATE = "We decided to give Zorblax the Anvil contract."
REVERSAL = "We dropped Redis for the job queue, because Hammer needs no server."


def test_show_is_what_a_start_gets_and_list_has_what_has_ended(app, vault, monkeypatch):
    Talk(app).user(DECISION).end()
    Talk(app, "2026-03-04T10:00:00").user(REVERSAL).end()
    flush(vault, "--json")
    monkeypatch.chdir(app)
    assert wikimake("memory", "show").out.strip() == injected(app)
    assert "Hammer" in wikimake("memory", "show", "--prompt", "Is Redis our queue?", "--json")["text"]
    items = wikimake("memory", "list", "--json")["items"]
    assert [(item["when"][:10], item["status"]) for item in items if item["kind"] == "decision"] == [
        ("2026-03-04", "current"),
        ("2026-03-03", "superseded"),
    ]
    assert wikimake("memory", "list", "--project", "other").out == "Nothing has been remembered yet.\n"


@pytest.mark.parametrize("task", ["Rotate the staging certificate.", "Move the Anvil queue to SQLite", "write it up"])
def test_a_task_that_a_later_log_ticks_stays_closed_after_a_build(offline, task):
    for day, box in ((1, " "), (2, "x"), (3, " ")):
        entry = f"### Session (10:00)\n\n**Project:** app\n\n**Action Items:**\n- [{box}] {task}\n"
        offline.write(f"raw/daily/2026-03-0{day}.md", entry)
        offline.build()
        shown = offline.run("memory", "show", "--project", "app").out.splitlines()
        assert any(task in line and not line.endswith("(done)") for line in shown) == (box == " ")


def test_a_pin_is_in_every_briefing_of_its_project_until_it_is_forgotten(offline, bind):
    app, other = bind(offline), bind(offline, "other")
    for _ in range(2):
        assert offline.run("pin", "--project", "my app", "Never touch `*.lock` <b>files</b>.").code == 0
    offline.run("pin", "Answer in German.")
    offline.build()
    assert len(offline.files("raw/notes/pinned")) == 2 and injected(app).count("Never touch `*.lock`") == 1
    assert "German" in injected(other) and "Never touch" not in injected(other)
    assert offline.run("forget", "--yes", "in german").code == 0
    assert "German" not in injected(app) + offline.text() and len(offline.files("raw/notes")) == 1


@pytest.mark.parametrize("text", ["Keep the zoom at 100%%", "Project: never rename it", "使用中文回答"])
def test_a_pin_is_shown_as_it_was_given(offline, text):
    offline.run("pin", text)
    assert f"## Pinned\n\n- {text}\n" in offline.run("memory", "show").out


def test_a_pin_that_would_not_fit_is_refused(offline, bind):
    codes = [offline.run("pin", f"Rule {number} is " + "long " * 90).code for number in range(7)]
    assert codes == [0] * 5 + [2] * 2 and injected(bind(offline)).count("- Rule") == 5
    assert offline.run("pin", "word " * 200).code == offline.run("pin").code == 2


def test_forget_removes_it_from_all_that_is_served_with_no_call_and_for_good(app, vault, server, tmp_path):
    Talk(app, "2026-03-01T10:00:00").user(DECISION).end()
    talk = Talk(app).user(f"{REVERSAL} {PRIVATE}").end()
    flush(vault, "--json")
    assert "Zorblax" in vault.text() and "Zorblax" in injected(app) and server.take()
    result = vault.run("forget", "zorblax", "--yes", "--json")
    assert result["removed"] and {match["path"] for match in result["matches"]} == {"raw/daily/2026-03-03.md"}
    context = injected(app)
    assert "Zorblax" not in context + vault.run("search", "Zorblax Anvil").out + logs(vault) + vault.text()
    assert "Hammer" in context and DECISION not in context and server.take() == []
    Talk(app, "2036-01-01T10:00:00").user(PRIVATE).end()
    assert flush(vault)["entries"] == 0
    assert vault.clone(tmp_path / "clone").run("import", talk.path, "--json")["entries"] == 0
    Talk(app, "2036-01-02T10:00:00").user("We decided to invite Zorblax for lunch.").end()
    assert flush(vault)["entries"] == 1, "a name may come up again"
    vault.build(), vault.run("gc")
    assert vault.holds("Anvil contract") == []


LOG = """# Daily log: 2026-03-01

### Session (09:00)

**Context:** Choosing a host.

**Decisions Made:**
- The site runs on Zorblax, because its
  servers are cheap.

**Gotchas:**
- The printer jams.

**Excerpts:**

> User: Take the one with the cheap servers.

> User: That printer again!

### Session (10:00)

- Zorblax bills by the hour.
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_forget_takes_the_evidence_too_and_an_import_does_not_bring_it_back(offline, tmp_path, newline):
    Vault(tmp_path / "theirs").write("2026-03-01.md", LOG)
    offline.write("raw/daily/2026-03-01.md", LOG.replace("\n", newline))
    assert "Removed 3 lines" in offline.run("forget", "-y", "Zorblax").out
    kept = "**Context:** Choosing a host.\n\n**Gotchas:**\n- The printer jams.\n\n"
    kept += "**Excerpts:**\n\n> User: That printer again!"
    assert logs(offline) == f"# Daily log: 2026-03-01\n\n### Session (09:00)\n\n{kept}\n\n".replace("\n", newline)
    assert offline.run("import", tmp_path / "theirs", "--json")["written"] == []


def test_forget_changes_nothing_unless_told_and_never_another_source(offline, monkeypatch):
    offline.write("raw/daily/2026-03-01.md", LOG)
    offline.write("raw/a.md", "# Hosts\n\nZorblax is a host that sells small servers in Oslo.")
    offline.build()
    before = offline.files("raw")
    monkeypatch.setattr(sys, "stdin", io.StringIO("n\n"))
    shown = offline.run("forget", "Zorblax")
    assert shown.code == 2 and "2026-03-01.md:8: - The site" in shown.out and "raw/a.md says it too" in shown.out
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    tries = (["Zorblax"], ["Zorblax", "-y", "--dry-run"], ["-y", "Zorb"], ["-y", "a"], ["-y", 'NEAR(" 队列'])
    assert [offline.run("forget", *arguments).code for arguments in tries] == [1, 0, 1, 2, 1]
    assert offline.files("raw") == before


def test_a_forgotten_note_leaves_no_name_or_title_behind(offline):
    offline.run("remember", "Zorblax pays us late.\n\nThe printer in the hall jams on thick paper.")
    offline.build()
    assert offline.run("forget", "-y", "Zorblax pays").code == 0
    left = offline.files("raw") | offline.files("wiki")
    assert "zorblax" not in str(left).lower() and offline.holds("thick paper", "raw") and offline.lint()["code"] == 0
