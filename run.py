"""Try or test wikimake from a fresh clone. What is needed goes into .venv/, and nowhere else.

python run.py example    rebuild the example's wiki from its cache, with no key
python run.py serve      read the example in a browser (further arguments go to `wikimake serve`)
python run.py install    only install what the next two need
python run.py test       run the tests (further arguments go to pytest)
python run.py check      run ruff, mypy and the check of imports
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
BIN = ROOT / ".venv" / ("Scripts" if os.name == "nt" else "bin")
# The tests start many processes, and each would compile what it imports.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
WORKERS = min((os.cpu_count() or 1) + 1, 4)  # one more than the cores, since some tests wait
TASKS = {
    "install": [],
    "example": [["doit", "clean"], ["wikimake", "build"]],
    "serve": [["wikimake", "serve"]],
    "test": [["pytest", "-q", "-n", str(WORKERS), "--dist", "worksteal"]],
    "check": [["ruff", "check", "."], ["ruff", "format", "--check", "."], ["mypy"], ["lint-imports"]],
}
WHAT_TO_OPEN = """
The wiki was rebuilt from raw/ and the model-written replies in .build-cache/. Open {root} in Obsidian, or read:
  wiki/overview.md                      what the sources add up to
  wiki/stories/february-2026-flood.md   a story that runs across sources
  wiki/entities/heron-brook.md          a brook, kept apart from the circuit board of the same name
  wiki/disagreements.md                 where the sources conflict, with both quotes
Or read it in a browser, with each quote beside its sentence: python3 run.py serve"""


def run(program: str, *arguments: str) -> None:
    if code := subprocess.run([str(BIN / program), *arguments], cwd=ROOT, env=ENVIRONMENT, check=False).returncode:
        raise SystemExit(code)


def install(requirement: str) -> None:
    marker = BIN.parent / ("installed" if requirement == "." else "installed-dev")
    wanted = (ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)
    if not marker.exists() or marker.read_bytes() != wanted:
        print("Installing into .venv/ ...", file=sys.stderr)
        venv.create(BIN.parent, with_pip=True, symlinks=os.name != "nt")
        pip = ["python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        if requirement == ".":
            run(*pip, "-e", requirement)
        else:  # for the many packages of the tests, uv saves most of a minute
            run(*pip, "uv")
            uv = [str(BIN / "uv"), "pip", "install", "--quiet", "--python", str(BIN.parent), "-e", requirement]
            if subprocess.run(uv, cwd=ROOT, check=False).returncode:
                run(*pip, "--no-compile", "-e", requirement)  # uv does not read pip's settings, such as a mirror
        marker.write_bytes(wanted)


def main(task: str = "", *arguments: str) -> None:
    if task not in TASKS:
        raise SystemExit(__doc__)
    install("." if task in ("example", "serve") else ".[dev]")
    for command in TASKS[task]:
        run(*command, *arguments)
    if task == "example":
        print(WHAT_TO_OPEN.format(root=ROOT))
        if sys.stdin.isatty() and sys.stdout.isatty() and input("Do that now? [Y/n] ").strip().lower()[:1] in ("", "y"):
            main("serve")


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except (KeyboardInterrupt, EOFError):
        raise SystemExit(130) from None
