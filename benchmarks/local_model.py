"""Run the whole product on a few sources with a real model, served on this machine, and count what is kept.

python -m benchmarks.local_model NEW_VAULT --base-url http://127.0.0.1:8080/v1 --model NAME [--sources FILE...]
"""

import argparse
import json
import os
import re
import tempfile
from pathlib import Path

from tests.driver import REPOSITORY, Vault

SOURCES = ("raw/ultrasonic-sensor.md", "raw/notes/winter-field-report.md", "raw/daily/2026-03-03.md")
QUESTION = "Why does the ultrasonic sensor need temperature compensation?"
TALK = (
    ("user", "The weir node keeps losing its echo in foam. Let's put its ultrasonic sensor in a stilling tube."),
    ("assistant", "Agreed. A 110 mm drain pipe keeps foam out and is wide enough for the beam."),
)
SETTINGS = """backend = "openai"
jobs = 1
timeout = 1800
[models]
extract = {model}
write = {model}
[openai]
base_url = {address}
max_tokens = {tokens}
extra_body = {{ temperature = {temperature}, chat_template_kwargs = {{ enable_thinking = false }} }}
"""


def converse(home, project):
    """Leave a transcript where `flush` looks for those whose hook never fired."""
    rows = (
        {
            "type": role,
            "uuid": f"turn-{number}",
            "sessionId": "talk",
            "timestamp": f"2026-03-12T10:0{number}:00Z",
            "cwd": str(project),
            "message": {"role": role, "content": [{"type": "text", "text": text}]},
        }
        for number, (role, text) in enumerate(TALK)
    )
    (folder := home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(project))).mkdir(parents=True)
    (folder / "talk.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))


def show(vault, *arguments):
    result = vault.run(*arguments)
    print(f"\n$ wikimake {' '.join(map(str, arguments))}\n{result.err}{result.out}(exit {result.code})", flush=True)
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vault", type=Path)
    parser.add_argument("--base-url", required=True)
    parser.add_argument("--model", required=True)
    parser.add_argument("--sources", nargs="+", type=Path, default=[REPOSITORY / path for path in SOURCES])
    parser.add_argument("--max-tokens", type=int, default=1_500)
    parser.add_argument("--temperature", type=float, default=0)
    options = parser.parse_args()
    for name in [name for name in os.environ if name.startswith(("OPENAI_", "ANTHROPIC_", "CLAUDE", "XDG_"))]:
        del os.environ[name]
    vault = Vault(options.vault.resolve(), "openai")
    model, address = json.dumps(options.model), json.dumps(options.base_url)
    vault.write(
        "wikimake.toml",
        SETTINGS.format(model=model, address=address, tokens=options.max_tokens, temperature=options.temperature),
    )
    for file in options.sources:
        vault.write(f"raw/{'daily/' if file.parent.name == 'daily' else ''}{file.name}", file.read_bytes())
    built = show(vault, "build", "--json")
    vault.check()
    print(f"{built['claims']} claims kept, {built['dropped_claims']} dropped. Every quote on a page is in a source.")
    show(vault, "query", QUESTION)
    show(vault, "lint", "--deep")
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(dict.fromkeys(("HOME", "USERPROFILE", "APPDATA"), folder))
        (project := Path(folder).resolve() / "rivergauge").mkdir()
        show(vault, "hooks", "install", "--project", project)
        converse(Path(folder), project)
        show(vault, "flush", "--no-build")
    show(vault, "status")


if __name__ == "__main__":
    main()
