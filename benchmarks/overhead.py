"""Measure wikimake's own time and memory on generated vaults, with ninja as the yardstick. Unix only.

    python -m benchmarks.overhead [SOURCES ...] [--delay SECONDS] [--keep FOLDER] [--cold-only] [--format N]

The model is the tests' fake on loopback. It runs in this process, so its time is in no figure.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from itertools import accumulate
from operator import truediv
from pathlib import Path
from random import Random
from statistics import median

from pipeline.store.files import COARSEST_CLOCK_NS
from tests import corpus
from tests.driver import REPOSITORY, Vault
from tests.fake_server import FakeServer

JOBS, RUNS, EDITS, ISOLATED_EDITS, NO_OPS = 16, 7, 11, 31, 51
WIKIMAKE = [sys.executable, "-m", "pipeline"]
BUILD = [*WIKIMAKE, "build", "--json", "--jobs", str(JOBS)]
ALONE, OWN_TOPICS = "raw/alone.md", ["Xylophone", "Quagga"]
"""A source that shares no topic."""


@dataclass
class Run:
    cpu: float
    wall: float
    megabytes: float
    out: str


def run(command, folder):
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        started = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=folder, env=os.environ | {"PYTHONPATH": str(REPOSITORY)}, stdout=out, stderr=err
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall, process.returncode = time.perf_counter() - started, status
        out.seek(0)
        err.seek(0)
        assert status == 0, err.read()[-2_000:] + out.read()[-2_000:]
        megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        return Run(usage.ru_utime + usage.ru_stime, wall, megabytes, out.read())


def typical(command, folder, figure="cpu", runs=RUNS):
    return median(getattr(run(command, folder), figure) for _ in range(runs))


def generate(vault, sources):
    """About 2 KB and six claims a source, on five topics. A topic's share falls with its rank, as in Zipf's law."""
    random = Random(0)
    pool = [corpus.word(Random(rank)).capitalize() for rank in range(sources // 2)]
    weights = list(accumulate(1 / (rank + 10) for rank in range(len(pool))))
    topics = [random.choices(pool, cum_weights=weights, k=5) for _ in range(sources)]
    for number, five in enumerate(topics):
        vault.write(f"raw/{number // 1_000}/{number}.md", corpus.document(random, headings=3, topics=five, padding=2))
    vault.write(ALONE, corpus.document(random, headings=3, topics=OWN_TOPICS, padding=2))
    vault.edit("wikimake.toml", "day = 30", "day = 100000")
    vault.edit("wikimake.toml", "build = 10", "build = 100000")
    return topics


def no_ops(vault, folder):
    """The two take turns, so that a drift in the machine's speed falls on both."""
    ninja = ninja_graph(vault, folder)
    turns = ((run([*WIKIMAKE, "build"], vault.root).cpu, run(ninja, folder).cpu) for _ in range(NO_OPS))
    ours, theirs = zip(*turns, strict=True)
    return {
        "No-op `wikimake build`: CPU": median(ours),
        "No-op ninja: CPU": median(theirs),
        "No-op against ninja": median(map(truediv, ours, theirs)),
    }


def ninja_graph(vault, folder):
    """An edge for each file that a build writes, from the sources, by way of the replies, to the pages."""
    ninja = shutil.which("ninja", path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    sources, cache, pages = (
        [file.relative_to(vault.root).as_posix() for part in parts for file in (vault.root / part).rglob("*.*")]
        for parts in (["raw"], [".build-cache/replies", ".build-cache/names"], ["wiki"])
    )
    edges = [f"build {path}: touch {sources[number % len(sources)]}" for number, path in enumerate(cache)]
    edges += [f"build {path}: touch {cache[number % len(cache)]}" for number, path in enumerate(pages)]
    for path in (*sources, *cache, *pages):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).touch()
    (folder / "build.ninja").write_text("\n".join(["rule touch\n  command = touch $out", *edges, ""]))
    run([ninja], folder)
    assert "no work to do" in run([ninja], folder).out
    return [ninja]


def edit_and_undo(vault, path, sentence):
    """The undoing is as much work as the edit, with every reply in the cache."""
    before = vault.read(path)
    vault.append(path, f"\n{sentence}\n")
    edit = run(BUILD, vault.root)
    vault.write(path, before)
    undone = run(BUILD, vault.root)
    assert json.loads(undone.out)["written"] and not json.loads(undone.out)["calls"]
    return edit, undone


def isolated_edits(vaults):
    """For each vault, the CPU of an edit that shares no topic, beyond a no-op. The vaults take turns."""

    def beyond_no_op(vault, sentence):
        cpu = edit_and_undo(vault, ALONE, sentence)[1].cpu
        time.sleep(COARSEST_CLOCK_NS / 1e9)
        run(BUILD, vault.root)  # it hashes the files that were just written, so it is no plain no-op
        return cpu - run(BUILD, vault.root).cpu

    sentences = [corpus.sentence(Random(turn), OWN_TOPICS) for turn in range(ISOLATED_EDITS)]
    return map(median, zip(*([beyond_no_op(vault, each) for vault in vaults] for each in sentences), strict=True))


def measure(vault, sources, server, delay, *, cold_only):
    folder = vault.root.parent
    topics = generate(vault, sources)
    server.model.topics = lambda sentence, _: [word for word in sentence.split()[1:] if word.istitle()]
    server.script = lambda seen: server.seen.clear() or time.sleep(delay)
    cold = run(BUILD, vault.root)
    server.script = lambda seen: None
    report = json.loads(cold.out)
    figures = {
        "Pages": report["pages"],
        "Cold build: calls": report["calls"],
        "Cold build: CPU": cold.cpu,
        "Cold build: peak MB": round(cold.megabytes),
        "Cold build: wall time": cold.wall,
        "Cold build: wall time against the ideal": cold.wall / (report["calls"] * delay / JOBS) if delay else None,
    }
    if cold_only:
        return figures
    figures |= no_ops(vault, folder / "ninja")
    print(f"So far, at {sources:,}: {figures}", file=sys.stderr, flush=True)
    run([*WIKIMAKE, "lint"], vault.root)
    figures["No-op `doit`, which also lints: CPU"] = typical([sys.executable, "-m", "doit"], vault.root, runs=3)
    random = Random(1)
    ordinary = [
        (f"raw/{number // 1_000}/{number}.md", topics[number]) for number in random.sample(range(sources), EDITS)
    ]
    edits, undone = zip(
        *(edit_and_undo(vault, path, corpus.sentence(random, on)) for path, on in ordinary), strict=True
    )
    pages = random.sample(sorted(vault.files("wiki/concepts")), RUNS)
    sdk = typical([sys.executable, "-c", "import gc; gc.disable(); import anthropic; gc.freeze()"], folder, runs=3)
    questions = [f"What does the {' do beside the '.join(five[:2])} hold?" for five in random.sample(topics, RUNS)]
    return figures | {
        "One edit: calls": round(median(json.loads(edit.out)["calls"] for edit in edits)),
        "One edit: CPU, with its replies in the cache": median(edit.cpu for edit in undone),
        "One edit: CPU, with its calls": median(edit.cpu for edit in edits),
        "`why`: wall time": median(run([*WIKIMAKE, "why", page], vault.root).wall for page in pages),
        "Importing Anthropic's SDK alone: CPU": sdk,
        "`lint` after the edits: CPU": typical([*WIKIMAKE, "lint"], vault.root, runs=3),
        "`search`: wall time": median(run([*WIKIMAKE, "search", text], vault.root).wall for text in questions),
        "`--help`: wall time": typical([*WIKIMAKE, "--help"], folder, "wall"),
    }


def report(sizes, delay, scratch, *, cold_only):
    server = FakeServer()
    server.stand_in_for_the_api(os.environ, home=str(scratch))
    vaults = {sources: Vault(scratch / f"{sources}/vault", "anthropic") for sources in sizes}
    columns = [measure(vault, sources, server, delay, cold_only=cold_only) for sources, vault in vaults.items()]
    for column, cpu in () if cold_only else zip(columns, isolated_edits(vaults.values()), strict=True):
        column["An edit that shares no topic: CPU beyond the no-op"] = cpu
    server.close()
    print(f"| Sources | {' | '.join(f'{size:,}' for size in sizes)} |\n| --- |{' --: |' * len(sizes)}")
    for name in columns[0]:
        cells = (
            "" if (x := column[name]) is None else f"{x:,}" if isinstance(x, int) else f"{x:,.2f}" for column in columns
        )
        print(f"| {name} | {' | '.join(cells)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="*", type=int, default=[1_000, 10_000])
    parser.add_argument("--delay", type=float, default=1, help="that a call takes in the cold build")
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the vaults")
    parser.add_argument("--cold-only", action="store_true", help="measure only the first build")
    parser.add_argument("--format", type=int, choices=[1, 2], default=Vault.version)
    options = parser.parse_args()
    Vault.version = options.format
    with tempfile.TemporaryDirectory() as scratch:
        report(options.sources, options.delay, options.keep or Path(scratch), cold_only=options.cold_only)


if __name__ == "__main__":
    main()
