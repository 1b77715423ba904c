"""Read a Claude Code transcript."""

import re
from pathlib import Path
from typing import Any

from pipeline.memory.files import as_list, as_table, as_text
from pipeline.memory.frame import TAG
from pipeline.memory.tools import ToolUse
from pipeline.memory.turns import Conversation, begun, rows_of, text_in

_NOT_SPOKEN = ("isMeta", "isCompactSummary", "isSidechain", "isApiErrorMessage")
_FROM_THE_PROGRAM = re.compile(
    r"\s*(?:<(?:command-(?:name|message)|local-command-\w+|bash-(?:input|stdout|stderr)|task-notification)>"
    r"|\[Request interrupted by user)"
)


def read_transcript(path: Path, vault: Path) -> Conversation:
    conversation = begun(path)
    tools = ToolUse(conversation, vault)
    for row in rows_of(path):
        conversation.folder = conversation.folder or as_text(row.get("cwd"))
        conversation.move_to(row.get("timestamp"))
        speaker, message = row.get("type"), as_table(row.get("message"))
        if speaker == "attachment":
            _attach(conversation, row)
        if speaker not in ("user", "assistant") or any(map(row.get, _NOT_SPOKEN)):
            continue
        if row.get("promptSource") == "system" or message.get("model") == "<synthetic>":
            continue
        content = message.get("content")
        for block in [{"text": content}] if isinstance(content, str) else map(as_table, as_list(content)):
            if block.get("type") == "tool_use":
                tools.called(as_text(block.get("id")), as_text(block.get("name")), as_table(block.get("input")))
            elif block.get("type") == "tool_result":
                call, output = as_text(block.get("tool_use_id")), text_in(block.get("content"))
                tools.returned(row.get("uuid"), call, output, failed=bool(block.get("is_error")))
            elif not _FROM_THE_PROGRAM.match(text := as_text(block.get("text"))):
                conversation.say(row.get("uuid"), speaker, text)
    return conversation


def folder_of(path: Path) -> str:
    """Where the conversation began. It reads no further than that."""
    return next(filter(None, (as_text(row.get("cwd")) for row in rows_of(path))), "")


def _attach(conversation: Conversation, row: dict[str, Any]) -> None:
    """What a hook injected is an attachment, and so is what the user typed while the assistant was at work."""
    attachment = as_table(row.get("attachment"))
    if f"<{TAG}>" in (injected := text_in(attachment.get("content"))):
        conversation.recalled.append(injected)
    elif attachment.get("type") == "queued_command" and attachment.get("commandMode") == "prompt":
        text = text_in(attachment.get("prompt"))
        if not (attachment.get("isMeta") or row.get("isSidechain") or _FROM_THE_PROGRAM.match(text)):
            conversation.say(row.get("uuid"), "user", text)
