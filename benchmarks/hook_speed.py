"""Measure the CPU time of each installed hook, as a whole process, on a built vault. Unix only.

    python -m benchmarks.hook_speed [SOURCES]

A hook ignores PYTHONPATH, so this measures the wikimake that is installed.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path
from random import Random
from statistics import median
from unittest import mock
from uuid import uuid4

from pipeline.backends import Backends
from pipeline.memory.worker_lock import worker_lock
from pipeline.model.backend import Response
from pipeline.vault import layout
from tests import corpus
from tests.driver import Vault
from tests.fake_server import FakeServer, Seen

RUNS = 31
WORKER_SECONDS = 0.5
"""A pause after each hook, so that the worker which it may have started does not run beside the next."""


def fill(vault, server, sources):
    """A tenth of the sources are daily logs, each with an entry for three projects. Returns one decision."""
    random = Random(sources)
    topics = [corpus.word(random).capitalize() for _ in range(sources // 10)]
    server.model.topics = lambda sentence, _: [word for word in sentence.split()[1:] if word.istitle()][:1]
    for number in range(sources - sources // 10):
        vault.write(f"raw/{number}.md", corpus.document(random, topics=random.sample(topics, 2), padding=1))
    for number in range(sources // 10):
        day, entries = date(2023, 1, 1) + timedelta(number), []
        for hour, project in enumerate(("other", "third", "app"), 10):
            decision = (
                f"We decided that {random.choice(topics)} guards each {corpus.word(random)} in src/part{number}.py."
            )
            task = f"Todo: check the {corpus.word(random)} beside the {corpus.word(random)}."
            entries.append(f"### Session ({hour}:00)\n\n**Project:** {project}\n\n{decision}\n\n{task}\n")
        vault.write(f"raw/daily/{day}.md", "\n".join([f"# Daily log: {day}\n", *entries]))

    def send(_, call):
        seen = Seen(call.request.name, "", call.system, call.user, call.chars)
        return Response(json.dumps(server.model.reply(seen)))

    with mock.patch.object(Backends, "send", send):  # the SDK would take most of the time, and is not measured
        vault.build("--jobs", "1")
    # The fake model ends a claim at the first full stop, so only the later notes name a file in full.
    return decision.removesuffix("py."), corpus.document(random, headings=20, topics=topics)


def cpu_seconds(app, event, expected):
    installed = json.loads((app / ".claude/settings.local.json").read_text())["hooks"]
    [hook] = installed[event["hook_event_name"]][0]["hooks"]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    data = json.dumps(event | {"cwd": str(app), "transcript_path": str(app / "talk.jsonl"), "session_id": str(uuid4())})
    ran = subprocess.run(
        [hook["command"], *hook["args"]], input=data, cwd=app, capture_output=True, text=True, check=True
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    time.sleep(WORKER_SECONDS)
    assert expected in ran.stdout and not ran.stderr, ran.stdout + ran.stderr
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(vault, app, decision, pasted):
    prompt = {"hook_event_name": "UserPromptSubmit"}
    cases = {
        "SessionStart": ({"hook_event_name": "SessionStart"}, "Current decisions"),
        "PreCompact": ({"hook_event_name": "PreCompact"}, ""),
        "SessionEnd": ({"hook_event_name": "SessionEnd"}, ""),
        "UserPromptSubmit, a question": (prompt | {"prompt": f"Is it true that {decision[16:-1]}?"}, decision),
        "UserPromptSubmit, a pasted page": (prompt | {"prompt": pasted}, ""),
        "PreToolUse": ({"hook_event_name": "PreToolUse", "tool_input": {"file_path": "src/part1.py"}}, ""),
    }
    rows = {name: [] for name in cases}
    # With the lock held, the workers that the hooks start end at once.
    with worker_lock(layout.Vault(vault.root), print):
        for _ in ("as built", "with notes and logs that no build has read"):
            # The hooks take turns, so that a drift in the machine's speed falls on all of them.
            turns = [[cpu_seconds(app, *case) for case in cases.values()] for _ in range(RUNS)]
            for name, times in zip(cases, zip(*turns, strict=True), strict=True):
                rows[name] += f"{median(times):.3f}", f"{max(times):.3f}"
            for number, path in enumerate(sorted((vault.root / "raw/daily").iterdir())[-10:]):
                vault.run("remember", f"We use plan {number} in src/part1.py instead of the old ledger.")
                path.write_text(path.read_text() + f"\n### Session (20:00)\n\nWe dropped step {number} for good.\n")
    print("| Hook | Median | Slowest | Median, unbuilt | Slowest, unbuilt |\n| --- | --: | --: | --: | --: |")
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(cells)} |")


def main():
    server = FakeServer()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        server.stand_in_for_the_api(os.environ, home=scratch)
        os.environ |= {"CLAUDE_CONFIG_DIR": scratch}
        vault, app = Vault(Path(scratch, "vault"), "anthropic"), Path(scratch, "app")
        for number in range(1_000):
            Vault(app).write(f"src/part{number}.py", "pass\n")
        vault.run("hooks", "install", "--project", app, "--on-prompt")
        measure(vault, app, *fill(vault, server, int(sys.argv[1]) if sys.argv[1:] else 10_000))
    server.close()


if __name__ == "__main__":
    main()
