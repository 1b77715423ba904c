"""The command line of `mcp` and `vaults`."""

import argparse
import json
from pathlib import Path

from pipeline.cli.options import Command, with_json
from pipeline.core.errors import UsageError, printable
from pipeline.vault.layout import SETTINGS, Vault


def declare(command: Command) -> None:
    mcp = command("mcp", _mcp, "serve the wiki to an agent over standard input and output")
    mcp.add_argument("served", nargs="?", metavar="VAULT", help="the default vault's name or folder")
    mcp.add_argument("--only", action="store_true", help="give the agent no other registered vault")

    vaults = command("vaults", _vaults, "list the registered vaults, or give one a name")
    vaults.add_argument("action", nargs="?", choices=("list", "add", "remove"), default="list", help="default: list")
    vaults.add_argument("name", nargs="?", metavar="NAME", help="the name that --vault takes")
    vaults.add_argument("folder", nargs="?", type=Path, metavar="DIR", help="default: this vault")
    with_json(vaults)


def _mcp(options: argparse.Namespace) -> int:
    from pipeline.commands.serving import serve

    serve(options.served, options.vault, only=options.only)
    return 0


def _vaults(options: argparse.Namespace) -> int:
    from pipeline.vault import registry

    if (options.action == "list") != (options.name is None) or (options.folder and options.action != "add"):
        raise UsageError("Use `vaults list`, `vaults add NAME [DIR]` or `vaults remove NAME`.")
    if options.action == "add":
        registry.register(options.name, Vault.find(options.folder.expanduser() if options.folder else options.vault))
    elif options.action == "remove":
        registry.unregister(options.name)
    vaults = [
        {"name": name, "path": str(folder), "exists": (folder / SETTINGS).is_file()}
        for name, folder in registry.registered().items()
    ]
    lines = [f"{each['name']}: {each['path']}{'' if each['exists'] else ' (gone)'}" for each in vaults]
    print(json.dumps({"vaults": vaults}) if options.json else printable("\n".join(lines) or "No vault is registered."))
    return 0
