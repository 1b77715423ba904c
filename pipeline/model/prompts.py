"""Render a request through the vault's own templates into the call that a backend receives."""

import json
import re
import sys
import traceback
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cache
from types import CodeType
from typing import Any

from jinja2 import FunctionLoader, StrictUndefined, Template, TemplateSyntaxError, meta, nodes
from jinja2.sandbox import SandboxedEnvironment

from pipeline.core.digests import digest, digest_bytes
from pipeline.core.errors import UsageError, suggest
from pipeline.model import format2_requests
from pipeline.model.build_requests import DEEP_REQUESTS, REQUESTS, Request
from pipeline.model.replies import Reply, schema_of
from pipeline.model.request_stages import stage_of
from pipeline.model.rulebook import RULEBOOK, parse_rules
from pipeline.vault.layout import PROMPTS, Vault
from pipeline.vault.new_vault import STARTER

MAX_REQUEST_CHARS = 32_000
_MATERIAL = re.compile(r"^<material>$", re.M)
_MATERIAL_TAG = re.compile(r"<(?=/?material)")


@dataclass(frozen=True)
class Engine:
    """The backend, model and parameters used for one role's requests."""

    backend: str
    model: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class Call:
    request: Request[Any]
    engine: Engine
    system: str
    user: str
    key: str
    """The hash of everything that the reply depends on."""
    subject: str
    """The hash of the request's material alone, whatever the prompt and the model."""

    @property
    def chars(self) -> int:
        return len(self.system) + len(self.user) + _schema_chars(self.request.shape)


@cache
def _schema_chars(shape: type[Reply]) -> int:
    return len(json.dumps(schema_of(shape)))


def template_path(request: type[Request[Any]] | Request[Any]) -> str:
    return f"{PROMPTS}/{request.name}.md.j2"


def request_named(name: str) -> type[Request[Any]]:
    kinds: list[type[Request[Any]]] = [Request]
    for kind in kinds:
        kinds += kind.__subclasses__()
    return next(kind for kind in kinds if getattr(kind, "name", "") == name)


def subject_of(request: Request[Any]) -> str:
    picture = request.picture.data if request.picture else b""
    return digest_bytes(json.dumps(request.variables, default=vars).encode() + picture, 12)


class Prompts:
    """Renders requests. Build templates are checked up front, so a broken one costs no call; others on first use."""

    def __init__(self, vault: Vault, engines: Mapping[str, Engine], version: int = 1, *, trial: bool = False) -> None:
        """`version` is the vault format. With `trial`, missing templates fall back to the package's defaults."""
        self._is_trial = trial
        self._engines, self.requests = engines, REQUESTS if version == 1 else format2_requests.REQUESTS
        self._vault = vault
        self._texts = {path: self._read(path) for path in (RULEBOOK, *map(template_path, self.requests))}
        self._includable = tuple(self._texts)
        self._own = {path for path in self._texts if (vault.root / path).exists()}
        self._rules, self.warnings = parse_rules(self._texts[RULEBOOK])
        self._jinja = _sandbox(
            FunctionLoader(lambda path: (self._texts[path], path, None) if path in self._includable else None)
        )
        self._templates = {request.name: self._compile(request) for request in self.requests}
        self._rooms: dict[tuple[str, str], int] = {}

    def digest_of(self, *requests: type[Request[Any]]) -> str:
        """A hash of the templates, rules and engines that these request types use."""
        texts = [self._texts[template_path(kind)] for kind in requests]
        included = [self._texts[path] for path in self._includable] if any(map(_includes, texts)) else []
        return digest(texts, included, [(self._rules_for(kind), vars(self.engine_of(kind))) for kind in requests])

    def digest_by_name(self, name: str) -> str:
        """Like `digest_of`, by request name. Also works for requests outside a build."""
        kind = request_named(name)
        if (path := template_path(kind)) not in self._texts:
            self._texts[path] = self._read(path)
        return self.digest_of(kind)

    def engine_of(self, request: type[Request[Any]] | Request[Any]) -> Engine:
        return self._engines.get(f"{stage_of(request)}/{request.role}") or self._engines[request.role]

    def files_of(self, request: Request[Any]) -> tuple[str, ...]:
        """The vault files that the request's prompt is rendered from."""
        return tuple(path for path in (template_path(request), RULEBOOK) if path in self._own)

    def render(self, request: Request[Any]) -> Call:
        if request.name not in self._templates:
            path = template_path(request)
            self._texts[path] = self._read(path)
            self._templates[request.name] = self._compile(type(request))
        try:
            text = self._templates[request.name].render(request.variables, rules=self._rules_for(request))
        except Exception as error:  # a template can raise whatever its expressions can
            path = template_path(request)
            lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path]
            where = f"{path}:{lines[-1]}" if lines else path
            raise UsageError(f"{where}: {error}. {_restore(path)}") from error
        start = found.start() if (found := _MATERIAL.search(text)) else 0
        system, user = sys.intern(text[:start].strip()), text[start:].strip()
        engine = self.engine_of(request)
        picture = request.picture.data if request.picture else b""
        subject = subject_of(request)
        # The offline backend reads the request, not the prompt, and a template need not show all of it.
        unseen = subject if engine.backend == "offline" else digest_bytes(picture) if picture else ""
        key = digest(system, user, schema_of(request.shape), engine.backend, engine.model, engine.parameters, unseen)
        return Call(request, engine, system, user, key, subject)

    def room_in(self, request: Request[Any]) -> int:
        """How many more characters fit in this request."""
        if (key := (request.name, subject_of(request))) not in self._rooms:  # each subject asks about the same one
            self._rooms[key] = MAX_REQUEST_CHARS - self.render(request).chars
        return self._rooms[key]

    def _read(self, path: str) -> str:
        try:
            return self._vault.read_text(path)
        except FileNotFoundError as error:
            # A vault made before a kind of request existed has no template for it.
            needed = (template_path(kind) for kind in self.requests if kind not in DEEP_REQUESTS)
            if self._is_trial or path not in (RULEBOOK, *needed):
                return (STARTER / path).read_text(encoding="utf-8")
            raise UsageError(f"{path} is missing. Run `wikimake init` in the vault to restore it.") from error

    def _rules_for(self, request: type[Request[Any]] | Request[Any]) -> dict[str, str]:
        return {name: self._rules[name] for name in request.rules}

    def _compile(self, request: type[Request[Any]]) -> Template:
        code = _checked_code(request, self._texts[template_path(request)])  # type: ignore[arg-type]
        return self._jinja.template_class.from_code(self._jinja, code, self._jinja.make_globals(None))


def _sandbox(loader: FunctionLoader | None) -> SandboxedEnvironment:
    """Sandboxed, because a cloned vault's templates are someone else's code."""
    return SandboxedEnvironment(
        loader=loader,
        undefined=StrictUndefined,
        trim_blocks=True,
        finalize=lambda value: _MATERIAL_TAG.sub("< ", value) if isinstance(value, str) else value,
    )


@cache
def _checked_code(request: type[Request[Any]], text: str) -> CodeType:
    path, jinja = template_path(request), _sandbox(None)
    try:
        tree = jinja.parse(text)
        unknown = meta.find_undeclared_variables(tree)
    except TemplateSyntaxError as error:
        raise UsageError(f"{path}:{error.lineno}: {error.message} {_restore(path)}") from error
    known = {field.name for field in fields(request)} - {"about", "picture"} | {"rules"}
    for name in tree.find_all(nodes.Name):
        if name.name in unknown - known:
            raise UsageError(f"{path}:{name.lineno}: there is no variable `{name.name}`. {suggest(name.name, known)}")
    if not unknown - {"rules"} and known - {"rules"}:
        raise UsageError(f"{path}:1: the template uses none of the request's variables. {_restore(path)}")
    return jinja.compile(tree, path, path)


@cache
def _includes(text: str) -> bool:
    """Whether a template includes, imports or extends another file."""
    return bool([*meta.find_referenced_templates(_sandbox(None).parse(text))])


def _restore(path: str) -> str:
    return f"Correct it, or delete {path} and run `wikimake init` to get the default back."
