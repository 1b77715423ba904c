"""The settings under [web]: how gaps are researched."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from pipeline.vault.tables import Table


def _domain(text: str) -> str:
    found = re.fullmatch(r"(?:https?://)?(?:\*?\.)?((?:[\w-]{1,63}\.)*[\w-]{1,63})\.?/?", text.strip().lower())
    if not found:
        raise ValueError("should be a domain with no path, such as example.org")
    return found[1].encode("idna").decode()


def _address(text: str) -> str:
    if not re.fullmatch(r"|https?://[^\s?#]+", text):
        raise ValueError("should be an address such as http://localhost:8888")
    return text.rstrip("/").removesuffix("/search")


Domains = list[Annotated[str, AfterValidator(_domain)]]


class Web(Table):
    searxng: Annotated[str, AfterValidator(_address)] = ""
    max_gaps: Annotated[int, Field(ge=1, le=1_000)] = 5
    max_pages: Annotated[int, Field(ge=1, le=10)] = 2
    max_page_chars: Annotated[int, Field(ge=1_000, le=5_000_000)] = 100_000
    allowed_domains: Domains = []
    blocked_domains: Domains = []

    def allows(self, host: str) -> bool:
        """A domain stands for its subdomains too, and blocking wins."""
        name = "." + host.lower().rstrip(".").encode("idna").decode()

        def among(domains: list[str]) -> bool:
            return name.endswith(tuple(f".{domain}" for domain in domains))

        return not among(self.blocked_domains) and (among(self.allowed_domains) or not self.allowed_domains)
