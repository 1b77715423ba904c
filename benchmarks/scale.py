"""Measure whether a change costs the same in a large wiki as in a small one. It takes about an hour.

    python -m benchmarks.scale PEPS [--only cost|overhead|lint|hooks] [--plot FILE]

PEPS is a folder of real sources. Needs the `bench` extra.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from benchmarks import edit_cost

SIZES = [30, 100, 300]
OTHERS = {"overhead": "overhead", "lint": "lint_speed", "hooks": "hook_speed"}


def plot(medians, file):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    for name, colour in (("Cold", "#999999"), ("Append a sentence", "#0072B2")):
        axes.plot(list(medians[name]), list(medians[name].values()), "o-", color=colour)
        for size, chars in medians[name].items():
            label = f"{chars / 1e6:.1f}M" if chars >= 1e6 else f"{chars / 1e3:.0f}K"
            axes.annotate(label, (size, chars), (0, 7), textcoords="offset points", ha="center")
        axes.annotate(name, (size, chars), (12, -3), textcoords="offset points", color=colour)
    axes.set(xscale="log", yscale="log", xlim=(22, 750), ylim=(1e4, 4e7))
    axes.set(xlabel="Sources in the vault", ylabel="Prompt characters of a build")
    axes.set_xticks(SIZES, map(str, SIZES))
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(file, dpi=130, metadata={"Software": None})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", choices=["cost", *OTHERS])
    parser.add_argument("--plot", type=Path, help="a PNG file for cost against size")
    options = parser.parse_args()
    if options.only in (None, "cost"):
        medians = edit_cost.report(options.folder, SIZES, "anthropic", edits=40)
        if options.plot:
            plot(medians, options.plot)
    for name, module in OTHERS.items():
        if options.only in (None, name):
            print(flush=True)
            subprocess.run([sys.executable, "-m", f"benchmarks.{module}"], check=True)


if __name__ == "__main__":
    main()
