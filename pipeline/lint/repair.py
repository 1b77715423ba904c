"""Repair the user's dead links that can mean only one page. No page is ever created."""

import posixpath
import re
from collections import defaultdict
from urllib.parse import quote, unquote

from pipeline.core.markup import CODE
from pipeline.lint.checks import open_links
from pipeline.lint.notes import Notes
from pipeline.vault.layout import WIKI, Vault

_LINK = re.compile(
    rf"{CODE}|(?P<embed>!?)\[\[(?P<name>[^\[\]|#]+?)(?P<rest>#[^\[\]|]*?)?(?P<label>\\?\|[^\[\]]*)?\]\]"
    r"|\]\((?:<(?P<angled>[^<>#]+)(?P<angled_anchor>#[^<>]*)?>|(?P<url>[^\s()#]+))"
)


def repair_links(vault: Vault) -> list[str]:
    """Returns what was done. Generated text is the build's to repair, and is left alone."""
    notes = Notes(vault, is_vault=True)
    links = open_links(vault, notes, f"{WIKI}/")
    list(links.check())
    repairs: dict[str, dict[int, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    for path, target, line in links.dead:
        note, name = notes.get(path), target[1:].partition("#")[0].strip()
        is_users = not note.stamp or 0 < note.notes_line < line or line <= note.body_line
        if is_users and len(meant := links.meant(name)) == 1:
            repairs[path][line][target[0] + name] = meant[0]
    done = []
    for path, by_line in repairs.items():
        lines = vault.read_bytes(path).decode(errors="surrogateescape").split("\n")
        for number, targets in by_line.items():
            repaired = _repaired(lines[number - 1], targets, posixpath.dirname(path))
            done += [f"{path}:{number}: `{name[1:]}` now leads to {to}" for name, to in targets.items()] * (
                repaired != lines[number - 1]
            )
            lines[number - 1] = repaired
        vault.write(path, "\n".join(lines).encode(errors="surrogateescape"))
    return done


def _repaired(line: str, targets: dict[str, str], folder: str) -> str:
    def repair(link: re.Match[str]) -> str:
        if link["name"] and (to := targets.get("[" + link["name"].strip())):
            # The reader goes on seeing the words that the user wrote.
            bar = "\\|" if line.lstrip().startswith("|") else "|"
            label = link["label"] or ("" if link["embed"] else bar + link["name"])
            return f"{link['embed']}[[{to[:-3]}{link['rest'] or ''}{label}]]"
        if (url := link["angled"] or link["url"]) and (to := targets.get("(" + unquote(url))):
            return f"]({quote(posixpath.relpath(f'/{to}', f'/{folder}'))}{quote(link['angled_anchor'] or '', '#^%')}"
        return link[0]

    return _LINK.sub(repair, line)
