"""The fixed choices that the command line, the settings and the graph share. It imports nothing slow."""

from typing import Literal, get_args

BackendName = Literal["offline", "anthropic"]
BACKENDS: tuple[BackendName, ...] = get_args(BackendName)
Target = Literal["read", "summarize", "link", "index"]
TARGETS: tuple[Target, ...] = get_args(Target)
MAX_JOBS = 256
