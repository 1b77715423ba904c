"""Measure how long `serve` takes over each kind of page, and what `site` and the graph take at that size.

    python -m benchmarks.viewer_speed [--sources 10000] [--site] [--graph]
    python -m benchmarks.viewer_speed --vault VAULT

Without a vault it writes pages of format 2's shape directly, since a build of that size takes most of an hour. They
have no sources and no search index behind them, so search and the view of a source are measured only in a real vault.
--graph needs Playwright and Chromium.
"""

import argparse
import http.client
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from itertools import accumulate
from pathlib import Path
from random import Random
from urllib.parse import quote, urlencode, urlsplit

from pipeline.pages.citations import CitationWriter, Style
from pipeline.pages.names import PageRef, slug
from pipeline.pages.page import Page
from pipeline.vault.layout import Vault
from pipeline.viewer.addresses import ADDED, file_of
from pipeline.viewer.disk import Disk

CLAIMS_EACH, AREAS, MOST_STATEMENTS, SAMPLED = 12, 12, 130, 100
"""A page is cut at 20,000 characters of claims, which is about 130 of them."""
LISTED = 40


def generate(vault, number):
    """Each source has claims on five long-tailed subjects, mostly of its own area. There are half as many subjects."""
    random, style = Random(1), Style(False, {})
    syllables = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]
    words = list(dict.fromkeys("".join(random.choices(syllables, k=random.randint(1, 4))) for _ in range(40_000)))
    folders = random.choices(["concepts", "entities", "stories"], [5, 4, 1], k=number // 2)
    titles = [word.title() for word in words if len(word) > 5]
    subjects = [PageRef(f"{vault.wiki}/{f}/{slug(title)}.md", title) for f, title in zip(folders, titles, strict=False)]
    weights = list(accumulate(1 / (rank + 3) for rank in range(len(subjects) // AREAS)))
    claims, pages, filed = defaultdict(list), [], defaultdict(list)

    def sentence():
        return " ".join(random.choices(words[:3_000], k=20)).capitalize() + "."

    def add(named, front, told, area, cite):
        writer = CitationWriter(named.path, style)
        said = [f"{sentence()[:-1]} {writer.link(c[2])}.[^{n:04x}]" for n, c in enumerate(told)]
        body = [f"## {sentence()[:30]}\n\n{' '.join(said[n : n + 5])}" for n in range(0, len(said), 5)]
        notes = "\n".join(f"[^{n:04x}]: “{c[1]}” — {cite(writer, c)}, 2026-01-02" for n, c in enumerate(told))
        card = [f"- **File:** {writer.file_link(front['resource'])}"] if "resource" in front else []
        text = "\n\n".join([f"# {named.title}", *card, *body, notes]) + "\n"
        pages.append(Page(named.path, {"title": named.title, "description": sentence()} | front, text))
        filed[area, front["type"]].append(pages[-1])

    for n in range(number):
        named, raw = PageRef(f"{vault.wiki}/sources/source-{n}.md", f"{sentence()[:30]} {n}"), f"raw/source-{n}.md"
        ranks = random.choices(range(len(weights)), cum_weights=weights, k=5)
        about = [subjects[AREAS * rank + (n + (random.random() < 0.05)) % AREAS] for rank in ranks]
        told = [(named, sentence(), *random.sample(about, 2)) for _ in range(CLAIMS_EACH)]
        for claim in told:
            claims[claim[3]].append(claim)
        add(
            named,
            {"type": "source", "resource": raw},
            told,
            n % AREAS,
            lambda writer, _, raw=raw: writer.file_link(raw),
        )
    for n, (named, folder) in enumerate(zip(subjects, folders, strict=True)):
        kind = {"concepts": "concept", "entities": "entity", "stories": "story"}[folder]
        add(
            named,
            {"type": kind},
            claims[named][:MOST_STATEMENTS],
            n % AREAS,
            lambda writer, claim: writer.link(claim[0]),
        )
    for page in (*pages, *indexes(vault, filed, style)):
        vault.write(page.path, page.own_text)
    vault.write("wikimake.toml", "format = 2\n")


def indexes(vault, filed, style):
    """A root that links to lists of about the size that a build cuts them to."""
    root = []
    for (area, kind), pages in sorted(filed.items()):
        root += [f"## Area {area + 1}", f"### {kind.title()}"]
        for start in range(0, len(pages), LISTED):
            named = PageRef(f"{vault.wiki}/index/{area}-{kind}-{start}.md", f"From {start}")
            writer, listed = CitationWriter(named.path, style), pages[start : start + LISTED]
            lines = (f"* {writer.link(PageRef(p.path, p.front['title']))} - {p.front['description']}\n" for p in listed)
            yield Page(named.path, {"type": "index", "title": named.title}, f"# {named.title}\n\n{''.join(lines)}")
            root.append(CitationWriter(vault.index, style).link(named))
    yield Page(vault.index, {"okf_version": "0.2"}, "\n\n".join(["# Index", *root]) + "\n")


def addresses(vault, is_real):
    library, random = Disk(vault).library(), Random(2)
    subjects = [path for path in library.outbound if not library.entries[path].resource]
    sources = [entry.path for entry in library.source_pages.values()]

    def some(paths):
        return random.sample(paths, min(SAMPLED, len(paths)))

    def at(paths, *folder):
        return [quote(file_of(library, path, *folder)) for path in paths]

    print(f"{len(sources):,} sources, {len(library.entries):,} pages")
    found = {
        "A subject": at(some(subjects)),
        "The 20 longest pages": at(sorted(library.entries, key=lambda path: vault.stat(path).st_size)[-20:]),
        "A source's page": at(some(sources)),
        "An index or a guide": at(some([*filter(library.is_guide, library.entries)])),
        "What a source adds": at(some(sources), ADDED),
    }
    if is_real:
        pages = [page for page in map(library.page, some(sources)) if page.footnotes]
        cited = [(page.resource, next(iter(page.footnotes.values())).quote) for page in pages]
        found["A source, marked"] = [f"source.html?{urlencode({'path': p, 'quote': q[:1_000]})}" for p, q in cited]
        found["A search"] = [f"live/search?{urlencode({'q': ' '.join(q.split()[:3])[:-1]})}" for _, q in cited]
    return found


def fetch(connection, address):
    began = time.perf_counter()
    connection.request("GET", f"/{address}")
    reply = connection.getresponse()
    assert reply.read() and reply.status == 200, address
    return 1_000 * (time.perf_counter() - began)


def graph(address):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        began = time.perf_counter()
        page.goto(f"{address}graph.html")
        drawn = time.perf_counter() - began
        page.wait_for_selector("#graph:not([aria-busy])", timeout=120_000)
        settled = time.perf_counter() - began
        pan = """async () => {
            const began = performance.now();
            for (let n = 0; n < 40; n++) {
                graph.dispatchEvent(new KeyboardEvent("keydown", {key: n % 2 ? "ArrowLeft" : "ArrowRight"}));
                await new Promise(requestAnimationFrame);
            }
            return (performance.now() - began) / 40;
        }"""
        shown, frame = page.inner_text("#graph-count"), page.evaluate(pan)
        print(f"Graph of {shown}: shown in {drawn:.1f} s, at rest in {settled:.1f} s, {frame:.0f} ms a frame")


def measure(vault, options, scratch):
    command = [sys.executable, "-m", "pipeline", "-C", vault.root]
    wanted, began = addresses(vault, bool(options.vault)), time.perf_counter()
    with subprocess.Popen([*command, "serve", "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            address = next(word for word in server.stdout.readline().split() if word.startswith("http"))
            connection = http.client.HTTPConnection(urlsplit(address).netloc)
            fetch(connection, "")
            print(f"From the start to the first page: {time.perf_counter() - began:.1f} s")
            print("| First request, in ms | Median | 95th percentile | Worst |\n| --- | --: | --: | --: |")
            for name, each in wanted.items():
                times = sorted(fetch(connection, one) for one in each)
                figures = statistics.median(times), times[(95 * len(times) - 1) // 100], times[-1]
                print(f"| {name} | {' | '.join(f'{figure:.0f}' for figure in figures)} |", flush=True)
            if options.graph:
                graph(address)
        finally:
            server.terminate()
    for run in ("First", "Second") if options.site else ():
        began = time.perf_counter()
        subprocess.run([*command, "site", scratch / "site"], check=True, capture_output=True)
        size = sum(file.stat().st_size for file in (scratch / "site").rglob("*.*"))
        print(f"{run} site: {time.perf_counter() - began:.0f} s, {size / 1e6:.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vault", type=Path, help="one that is built")
    parser.add_argument("--sources", type=int, default=10_000)
    parser.add_argument("--site", action="store_true")
    parser.add_argument("--graph", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        vault = Vault((options.vault or Path(scratch, "vault")).resolve())
        if not options.vault:
            generate(vault, options.sources)
        measure(vault, options, Path(scratch))


if __name__ == "__main__":
    main()
