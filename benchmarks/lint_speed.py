"""Measure lint's CPU time, as a whole process, on generated wikis of growing size. Unix only.

python -m benchmarks.lint_speed [PAGES ...]
"""

import os
import resource
import shutil
import sys
import tempfile
from pathlib import Path
from random import Random
from statistics import median

from tests import corpus
from tests.driver import Vault
from tests.fake_server import FakeServer


def cpu_seconds(vault):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    process = vault.start("lint")
    out, err = process.communicate()
    assert process.returncode == 0, out + err
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(vault, server, pages):
    """About half of the pages are sources', and half topics'."""
    random = Random(pages)
    topics = [corpus.word(random).capitalize() for _ in range(pages // 2)]
    server.model.topics = lambda sentence, _: [sentence.split()[1]]
    for number in range(pages // 2):
        vault.write(f"raw/{number}.md", corpus.document(random, headings=6, topics=random.sample(topics, 5)))
    vault.edit("wikimake.toml", "day = 30", "day = 1000")
    built = vault.build("--max-cost", "1000")["pages"]
    shutil.rmtree(vault.root / ".build-cache/local")
    cold = cpu_seconds(vault)
    clone = Vault(vault.root.with_name(f"clone-{pages}"))
    shutil.copytree(vault.root, clone.root, copy_function=shutil.copyfile)  # every file has new times, as in CI
    restored = cpu_seconds(clone)
    page_edited, rebuilt = [], []
    for number, page in enumerate(list(vault.pages("concepts"))[:3]):
        vault.append(page, "\n## Notes\n\nA remark.\n")
        page_edited.append(cpu_seconds(vault))
        vault.append(f"raw/{number}.md", corpus.sentence(random, topics))
        vault.build()
        rebuilt.append(cpu_seconds(vault))
    cells = (f"{seconds:.2f}" for seconds in (cold, restored, median(page_edited), median(rebuilt)))
    print(f"| {built:,} | {' | '.join(cells)} |", flush=True)


def main():
    server = FakeServer()
    print("| Pages | Fresh clone | With the last store | After a page is edited | After a source is edited and built |")
    print("| --: | --: | --: | --: | --: |")
    with tempfile.TemporaryDirectory() as scratch:
        server.stand_in_for_the_api(os.environ, home=scratch)
        for pages in map(int, sys.argv[1:] or [800, 1_600, 3_200]):
            measure(Vault(Path(scratch, str(pages)), "anthropic"), server, pages)
    server.close()


if __name__ == "__main__":
    main()
