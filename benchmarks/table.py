"""Time studyspec beside its peers, and print a Markdown table. All data is synthetic.

    make bench
    make bench SECTIONS="training evaluation"

A time is the median of rounds in which the two sides take turns. OMP_NUM_THREADS sets the threads of both.
`hindcast`, `grid`, `outside`, `reports`, `features` and `interfaces` take one round.
"""

import argparse
import compileall
import os
import pkgutil
import platform
import sys
import time
import warnings
from importlib.metadata import version
from pathlib import Path

from benchmarks import ROOT
from benchmarks.measuring import FULL, QUICK, Effort, apart

SECTIONS = {
    "training": "training:rows",
    "evaluation": "evaluation:rows",
    "bootstrap": "bootstrap:rows",
    "commands": "commands:rows",
    "shapes": "training:other_shapes",
    "operations": "operations:rows",
    "compare": "ensembles:rows",
    "linear": "hindcast:linear",
    "hindcast": "hindcast:with_network",
    "grid": "large_grid:rows",
    "outside": "outside:rows",
    "reports": "workspaces:reports",
    "stores": "stores:rows",
    "workspaces": "workspaces:rows",
    "memory": "memory:rows",
    "features": "features:rows",
    "interfaces": "interfaces:rows",
}
SLOW = ("hindcast", "grid", "outside", "reports", "stores", "workspaces", "memory", "features", "interfaces")
PACKAGES = (
    "studyspec",
    "torch",
    "earthformer",
    "pytorch_wavelets",
    "xskillscore",
    "arch",
    "climpred",
    "xarray",
)


def line(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def run(section: str, effort: Effort) -> None:
    warnings.filterwarnings("ignore", ".*(pkg_resources|torch.meshgrid)")  # the public Earthformer's
    for row in pkgutil.resolve_name(f"benchmarks.{SECTIONS[section]}")(effort):
        line(row.name, row.ours, row.other, row.result, row.target, "yes" if row.met else "**no**")


def processor() -> str:
    listing = Path("/proc/cpuinfo").read_text().splitlines() if sys.platform == "linux" else []
    names = (entry.partition(": ")[2] for entry in listing if entry.startswith("model name"))
    return next(names, platform.machine())


def hardware() -> str:
    import torch

    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 1e9
    vectors = torch.backends.cpu.get_cpu_capability()
    return (
        f"{processor()} ({vectors}), {os.cpu_count()} cores, {memory:.0f} GB. "
        f"Threads: {torch.get_num_threads()}. Load at the start: {os.getloadavg()[0]:.1f}.\n"
        f"Python {platform.python_version()}, {', '.join(f'{name} {version(name)}' for name in PACKAGES)}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    choices = f"`all`, or some of {', '.join(SECTIONS)}"
    parser.add_argument("sections", nargs="*", help=f"{choices}. Default: all but {', '.join(SLOW)}")
    parser.add_argument("--quick", action="store_true", help="one round on small inputs, to try the code")
    arguments = parser.parse_args()
    chosen = arguments.sections or [name for name in SECTIONS if name not in SLOW]
    if unknown := set(chosen) - {"all", *SECTIONS}:
        parser.error(f"unknown section {', '.join(sorted(unknown))}. Give {choices}.")
    # As installing does, even where Python writes no bytecode.
    for layer in ("studyspec", "runtime", "audit"):
        compileall.compile_dir(ROOT / layer, quiet=1)
    started = time.monotonic()
    print(apart(hardware), end="\n\n")
    line("Measurement", "studyspec", "Compared with", "Result", "Target", "Met")
    line(*["---"] * 6)
    for section in SECTIONS if "all" in chosen else chosen:
        apart(run, section, QUICK if arguments.quick else FULL)
    caveat = " With --quick, the figures mean little." if arguments.quick else ""
    print(f"\nThe run took {time.monotonic() - started:.0f} s.{caveat}")
