"""Measure what a cold build and small edits cost, on a folder of real sources.

    python -m benchmarks.edit_cost FOLDER [--backend anthropic|offline] [--edits N]

`anthropic` talks to the tests' fake server on loopback, never to the real service.
"""

import argparse
import os
import re
import statistics
import tempfile
import time
from pathlib import Path
from random import Random

from tests import corpus
from tests.driver import Vault
from tests.fake_server import FakeServer

POOL = [corpus.word(Random(rank)) for rank in range(600)]


def imitate_a_real_model(model):
    """Five shared, long-tailed topics for each source. Asked again, it picks other sentences and other words."""

    def topics(sentence, material):
        source = Random(re.search(r"Document: .*|$", material)[0])
        five = source.choices(POOL, [1 / rank for rank in range(1, len(POOL) + 1)], k=5)
        three = Random(material[:400]).sample(five, 3)
        return model.random.sample(three, 2 if model.random.random() < 0.4 else 1)

    model.topics = topics
    model.pick = lambda found: [found[n] for n in sorted(model.random.sample(range(len(found)), min(5, len(found))))]


def measure(vault):
    started = time.perf_counter()
    result = vault.build("--max-cost", "1000")
    return result["calls"], result["prompt_chars"], result["largest_prompt_chars"], time.perf_counter() - started


def report(name, runs):
    calls, chars, largest, seconds = zip(*runs, strict=True)
    print(
        f"| {name} | {statistics.median(calls):,.0f} | {max(calls):,} | {statistics.median(chars):,.0f} "
        f"| {max(largest):,} | {statistics.median(seconds):.1f} |",
        flush=True,
    )


def run(vault, edits):
    print("| Build | Calls, median | Calls, most | Prompt characters, median | Largest request | Seconds, median |")
    print("| --- | --: | --: | --: | --: | --: |")
    report("Cold", [measure(vault)])
    report("No change", [measure(vault)])
    paths = Random(0).sample(sorted(vault.files("raw")), 3 * edits + 2)
    changes = {
        "Append a sentence": lambda text, new: f"{text}\n{new}\n",
        "Insert a paragraph at the top": lambda text, new: f"{new}\n\n{text}",
        "Insert one under the header": lambda text, new: text.replace("\n\n", f"\n\n{new}\n\n", 1),
    }
    for name, change in changes.items():
        runs = []
        for number in range(edits):
            path = paths.pop()
            # It names the source's subject, so that it reaches a topic.
            subject = re.search(r"(?im)^title: *\W?(.*\w)|\Z", vault.read(path))[1] or "The design"
            vault.write(path, change(vault.read(path), f"{subject} is now reviewed by {number + 2} maintainers."))
            runs.append(measure(vault))
        report(name, runs)
    file = vault.root / paths.pop()
    file.rename(file.with_stem("renamed"))
    report("Rename", [measure(vault)])
    (vault.root / paths.pop()).unlink()
    report("Delete", [measure(vault)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--backend", default="anthropic", choices=["anthropic", "offline"])
    parser.add_argument("--edits", type=int, default=20)
    options = parser.parse_args()
    server = FakeServer()
    imitate_a_real_model(server.model)
    with tempfile.TemporaryDirectory() as scratch:
        server.stand_in_for_the_api(os.environ, home=scratch)
        vault = Vault(Path(scratch, "vault"), options.backend)
        vault.edit("wikimake.toml", "day = 30", "day = 1000")
        for file in (file for file in options.folder.rglob("*") if file.is_file()):
            vault.write(f"raw/{file.relative_to(options.folder).as_posix()}", file.read_bytes())
        run(vault, options.edits)
    server.close()


if __name__ == "__main__":
    main()
