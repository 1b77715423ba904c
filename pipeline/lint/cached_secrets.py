"""Look for credentials in the committed cache."""

from collections.abc import Iterator

from pipeline.core.secrets import secret_lines
from pipeline.lint.expected import Remark
from pipeline.lint.notes import load_store, save_store
from pipeline.vault.fingerprint import cache_sizes
from pipeline.vault.layout import LOCAL, Vault

_CLEAN_CACHE_FILES = f"{LOCAL}/lint/cache.json"


def secrets_in_cache(vault: Vault) -> Iterator[Remark]:
    """Only in the files that are new, or of another size, since they were last found clean."""
    known = load_store(vault, _CLEAN_CACHE_FILES)
    clean = dict(cache_sizes(vault))
    for path in sorted(path for path, size in clean.items() if known.get(path) != size):
        # JSON escapes the quotes around a value, by which a password is told from prose.
        if lines := secret_lines(vault.read_bytes(path).decode(errors="replace").replace('\\"', '"')):
            del clean[path]
            advice = "Delete the file, run `wikimake build`, and revoke the credential if it was ever committed"
            yield "secret", path, lines[0], f"This looks like a credential. {advice}."
    if clean != known:
        save_store(vault, _CLEAN_CACHE_FILES, clean)
