"""Keep the modules, functions and classes of earlier releases importable by the paths that they had."""

import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

MOVED = {
    "ask.answering": "ask.short_answer",
    "ask.checking": "ask.answer_checks",
    "ask.notes": "ask.dated_notes",
    "ask.opening": "ask.page_reader",
    "ask.question": "ask.short_answer",
    "backends.anthropic_web": "backends.anthropic",
    "backends.line": "backends.direct",
    "backends.line:Line": "backends.direct:DirectCaller",
    "backends.offline.capturing": "backends.offline.conversation_notes",
    "backends.offline.chunking": "backends.offline.noun_phrases",
    "backends.offline.extracting": "backends.offline.key_sentences",
    "backends.offline.judging": "backends.offline.rule_verdicts",
    "backends.offline.passages": "backends.offline.candidates",
    "backends.offline.phrases": "backends.offline.key_phrases",
    "backends.offline.relevance": "backends.offline.rule_verdicts",
    "backends.offline.unspaced": "backends.offline.cjk_words",
    "backends.offline.writing": "backends.offline.format1_pages",
    "build": "",
    "build.answers": "engine.reply_driver",
    "build.batch_records": "engine.batches",
    "build.batches": "engine.batches",
    "build.converting": "engine.conversion",
    "build.estimates": "engine.estimates",
    "build.guesses": "engine.estimates",
    "build.interrupts": "engine.session",
    "build.last_build": "engine.last_build",
    "build.lock": "engine.lock",
    "build.progress": "engine.progress",
    "build.publish": "engine.page_writer",
    "build.reading": "engine.read_stage",
    "build.report": "engine.report",
    "build.session": "engine.session",
    "build.stages": "engine.stages",
    "build.steps": "engine.steps",
    "build.tasks": "engine.tasks",
    "build.untouched": "engine.last_build",
    "cli.adding:declare": "commands add",
    "cli.asking:declare": "commands search query backfill remember",
    "cli.building:declare": "commands build status gc",
    "cli.creating:declare": "commands init",
    "cli.hook": "commands.hook",
    "cli.hook:run": "commands.hook:run_hook",
    "cli.linting:declare": "commands lint why",
    "cli.memory:declare": "commands hooks hook flush import doctor",
    "cli.options": "commands.options",
    "cli.serving:declare": "commands mcp vaults",
    "commands.adding": "commands.add",
    "commands.backfilling": "commands.backfill",
    "commands.building": "commands.builder",
    "commands.building:collect_garbage": "commands.gc:collect_garbage",
    "commands.building:status": "commands.status:status",
    "commands.creating": "commands.init",
    "commands.flushing": "commands.flush",
    "commands.importing": "commands.import_",
    "commands.linting": "commands.lint",
    "commands.places": "commands.options",
    "commands.querying": "commands.query",
    "commands.saving": "commands.answer_record",
    "commands.searching": "commands.search",
    "commands.serving": "commands.mcp",
    "commands.spending": "commands.status",
    "core.records": "core.data_model",
    "core.runs": "core.split",
    "graph:graph": "engine.build_graph:graph",
    "graph:run_graph": "engine.build_graph:run_graph",
    "index.overview": "index.format1_overview",
    "link.answers": "link.live_answers",
    "link.reconcile": "link.claim_statuses",
    "link.reconcile:Standing": "link.claim_statuses:ClaimStatuses",
    "link.render": "link.backlinks",
    "link.sections": "link.article_sections",
    "link.shown": "link.request_claims",
    "link.status": "link.claim_statuses",
    "lint.deep": "lint.deep_checks",
    "lint.notes": "lint.parsed_files",
    "lint.parsing": "lint.file_parser",
    "lint.shape": "lint.checks",
    "memory.capturing": "memory.capture",
    "memory.echoes": "memory.stretches",
    "memory.events": "memory.hook_events",
    "memory.exports": "memory.chat_exports",
    "memory.files": "memory.state_files",
    "memory.hooks": "memory.hook_settings",
    "memory.ledger": "memory.turn_log",
    "memory.ledger:Ledger": "memory.turn_log:TurnLog",
    "memory.lock": "memory.worker_lock",
    "memory.outcome": "memory.capture",
    "memory.private": "memory.stretches",
    "memory.recent": "memory.recent_entries",
    "memory.sweep:claude_folder": "memory.hook_settings:claude_folder",
    "model.asking": "model.query_requests",
    "model.capturing": "model.capture_request",
    "model.ledger": "model.spend_log",
    "model.ledger:Ledger": "model.spend_log:SpendLog",
    "model.pace": "model.rate_limit",
    "model.pace:Pace": "model.rate_limit:RateLimiter",
    "model.requests": "model.build_requests",
    "model.rules": "model.rulebook",
    "model.searching": "model.web_search",
    "model.smaller": "model.split_request",
    "model.stages": "model.request_stages",
    "model.transcribing": "model.build_requests",
    "pages.inert": "pages.safe",
    "pages.names:Named": "pages.names:PageRef",
    "pages.names:Wish": "pages.names:NameRequest",
    "pages.page:dump": "core.front_matter:dump",
    "pages.pen": "pages.citations",
    "pages.pen:Pen": "pages.citations:CitationWriter",
    "pages.shelf": "pages.page_files",
    "pages.shelf:Shelf": "pages.page_files:PageFiles",
    "read.convert.html:parse": "read.convert.elements:parse",
    "read.convert.layout": "read.convert.print_layout",
    "read.converted": "read.conversion_cache",
    "read.fetched": "read.web_page",
    "read.obsidian": "read.note_apps",
    "read.split_secrets": "read.document",
    "read.transcripts": "read.page_pictures",
    "search.finding": "search.finder",
    "search.following": "search.hops",
    "search.picking": "search.hits",
    "search.repeats": "search.hits",
    "search.store": "search.index_file",
    "summarize.coverage": "summarize.summaries",
    "vault.create": "vault.new_vault",
    "vault.finding": "vault.source_files",
    "vault.first_settings": "vault.new_vault",
    "vault.formats": "vault.file_types",
    "vault.gates": "vault.new_vault",
    "vault.memory_choices": "vault.choices",
    "vault.memory_settings": "vault.settings",
    "vault.model_settings": "vault.settings",
    "vault.source_settings": "vault.settings",
    "vault.tables": "vault.settings",
    "vault.web_settings": "vault.settings",
    "web.fetching": "web.fetcher",
}
"""Old and new paths below `pipeline`, of a module or of `module:name`.

A package that went has no new path. A function that declared a group of commands has `commands` and their names.
"""
_OLD_MODULES = {f"pipeline.{path.partition(':')[0]}" for path in MOVED}


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name not in _OLD_MODULES:
            return None
        if not (spec := PathFinder.find_spec(name, path)) or not spec.origin:
            return ModuleSpec(name, _Loader(name, ""), is_package=True)
        if isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.origin)
        return spec


class _Loader(SourceFileLoader):
    """It runs the module's file, if that still exists, and has the names that it lacks looked up in MOVED."""

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = lambda name: _look_up(self.name.removeprefix("pipeline."), name)
        if self.path:
            super().exec_module(module)


def _look_up(module: str, name: str) -> object:
    moved, renamed = MOVED.get(module), MOVED.get(f"{module}:{name}", "")
    if renamed.startswith("commands "):
        return _declaring(renamed.split()[1:])
    if renamed:
        moved, name = renamed.split(":")
    if moved and name == "__all__":
        own = (path.partition(":")[2] for path in MOVED if path.startswith(f"{module}:"))
        return [*own, *(each for each in vars(import_module(f"pipeline.{moved}")) if each[0] != "_")]
    if not moved or name.startswith("__"):
        raise AttributeError(f"module 'pipeline.{module}' has no attribute '{name}'")
    return getattr(import_module(f"pipeline.{moved}"), name)


def _declaring(names: list[str]) -> Callable[[Callable[..., object]], None]:
    def declare(command: Callable[..., object]) -> None:
        cli = import_module("pipeline.cli")
        for name in names:
            module = cli.command_module(name)
            module.declare(command(name, module.run, cli.COMMANDS[name]))

    return declare


def install() -> None:
    sys.meta_path.insert(0, _Finder())
