"""Look for credentials where neither reading a source nor parsing a page would see them."""

from collections.abc import Iterable, Iterator

from pipeline.core.secrets import redact, secret_lines
from pipeline.lint.expected import Remark
from pipeline.lint.notes import load_store, save_store
from pipeline.vault.fingerprint import cache_stats
from pipeline.vault.layout import LOCAL, Vault

_CLEAN_CACHE_FILES = f"{LOCAL}/lint/cache.json"


def secrets_in_cache(vault: Vault) -> Iterator[Remark]:
    """Only in the files that are new or changed since they were last found clean."""
    known = load_store(vault, _CLEAN_CACHE_FILES)
    clean = dict(cache_stats(vault))
    for path in sorted(path for path, stat in clean.items() if known.get(path) != stat):
        # JSON escapes the quotes and line ends by which a credential is told from prose.
        lines = vault.read_bytes(path).decode(errors="replace").split("\n")
        strings = [line.replace('\\"', '"').replace("\\n", "\n").strip().strip(',"') for line in lines]
        if redact(whole := "\n".join(strings)) == whole:
            continue
        if lines_found := [number for number, text in enumerate(strings, 1) if len(text) > 12 and secret_lines(text)]:
            del clean[path]
            advice = "Delete the file, run `wikimake build`, and revoke the credential if it was ever committed"
            yield "secret", path, lines_found[0], f"This looks like a credential. {advice}."
    if clean != known:
        save_store(vault, _CLEAN_CACHE_FILES, clean)


def secrets_in_skipped(vault: Vault, paths: Iterable[str]) -> Iterator[Remark]:
    """A file in a source folder that is not compiled is committed all the same."""
    for path in paths:
        is_small = vault.is_file(path) and not (vault.root / path).is_symlink() and vault.stat(path).st_size < 1_000_000
        if is_small and path.isprintable() and b"\0" not in (data := vault.read_bytes(path)):
            for line in secret_lines(data.decode(errors="replace")):
                yield (
                    "secret",
                    path,
                    line,
                    "This looks like a credential. Remove it, and revoke it if it was committed.",
                )
