"""Look for credentials where neither reading a source nor parsing a page would see them."""

from collections.abc import Iterable, Iterator, Sequence

from pipeline.core.secrets import REDACTED, redact, secret_lines
from pipeline.lint.expected import Remark
from pipeline.vault.layout import CACHED, Vault


def secrets_in_cache(vault: Vault, paths: Iterable[str] | None = None) -> Iterator[Remark]:
    """Report credentials in the given cache files, or in all of them."""
    paths = [path for folder in CACHED for path in vault.files(folder)] if paths is None else paths
    for path, line in ((path, line) for path in paths if (line := _secret_line(vault, path))):
        advice = "Delete the file, run `wikimake build`, and revoke the credential if it was ever committed"
        yield "secret", path, line, f"This looks like a credential. {advice}."


def _secret_line(vault: Vault, path: str) -> int:
    """The first line of a cache file that has a credential, or 0."""
    if not vault.is_file(path):
        return 0
    # Undo JSON's escaping of quotes and newlines, which the secret patterns rely on.
    lines = vault.read_bytes(path).decode(errors="replace").split("\n")
    strings = [line.replace('\\"', '"').replace("\\n", "\n").strip().strip(',"') for line in lines]
    long = {number: text for number, text in enumerate(strings, 1) if len(text) > 12}
    if redact(whole := "\n".join(long.values())) == whole:
        return 0
    return next((number for number, text in long.items() if secret_lines(text)), 0)


def secrets_in_skipped(vault: Vault, paths: Iterable[str]) -> Iterator[Remark]:
    """Report credentials in skipped source files, which are not compiled but are still committed."""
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


def is_allowed(vault: Vault, path: str, line: int, allowed: Sequence[str]) -> bool:
    """Whether every apparent credential on this line is on the owner's `not_secrets` list."""
    lines = vault.read_bytes(path).decode(errors="replace").split("\n") if allowed and vault.is_file(path) else []
    text = rest = "".join(lines[line - 1 : line])
    for words in allowed:
        rest = rest.replace(words, REDACTED)
    return rest != text and not secret_lines(rest)
