"""Judge the shape of the link graph."""

from collections.abc import Collection, Iterator, Mapping

from pipeline.lint.findings import Finding, Health

Edges = Mapping[str, Mapping[str, int]]


def orphans(edges: Edges) -> list[str]:
    return sorted(edges.keys() - {target for targets in edges.values() for target in targets})


def reachable(edges: Mapping[str, Collection[str]], start: str) -> set[str]:
    seen, ahead = {start}, [start]
    while ahead:
        new = set(edges.get(ahead.pop(), ())) - seen
        seen |= new
        ahead += new
    return seen


def shape_findings(edges: Edges) -> Iterator[Finding]:
    for path in orphans(edges):
        yield Finding("orphan", path, 1, "No other page links here. Link to it from a related page's Notes.")
    for path, targets in edges.items():
        for target, line in targets.items():
            if path not in edges[target]:
                yield Finding("missing-backlink", path, line, f"{target} does not link back. Add a link to its Notes.")


def health(edges: Edges, covered: float | None = None) -> Health:
    either_way = {path: set(targets) for path, targets in edges.items()}
    for path, targets in edges.items():
        for target in targets:
            either_way[target].add(path)
    unseen, components = set(edges), 0
    while unseen:
        unseen -= reachable(either_way, unseen.pop())
        components += 1
    links = sum(map(len, edges.values())) / (len(edges) or 1)
    return Health(len(edges), round(links, 2), len(orphans(edges)), components, covered)
