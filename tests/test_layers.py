"""Imports go one way, and the data has one door."""

import ast
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
LAYERS = ["language", "plan", "audit", "runtime", "specs", "cli"]


def imports():
    """Each source file as a path within the package, with each module that it imports."""
    for top in ("studyspec", "runtime", "audit", "specs"):
        for file in (ROOT / top).rglob("*.py"):
            name = ".".join(file.relative_to(ROOT).with_suffix("").parts).removeprefix("studyspec.")
            for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
                if isinstance(node, ast.Import):
                    yield from ((name, alias.name) for alias in node.names)
                elif isinstance(node, ast.ImportFrom):
                    yield from ((name, f"{node.module}.{alias.name}") for alias in node.names)


def rank(name):
    top = name.partition(".")[0]
    top = "cli" if top in ("api", "__init__", "__main__") else top
    return LAYERS.index(top) if top in LAYERS else -1


def test_no_layer_imports_one_above_it():
    ours = [
        (name, used.removeprefix("studyspec.")) for name, used in imports() if used.startswith("studyspec.")
    ]
    assert len(ours) > 500
    assert [(name, used) for name, used in ours if rank(used) > rank(name)] == []


def test_only_the_runtime_imports_torch():
    assert {name.partition(".")[0] for name, used in imports() if used.split(".")[0] == "torch"} == {
        "runtime",
        "specs",
    }


def test_only_the_door_reads_a_source():
    readers = {name for name, used in imports() if used.startswith("studyspec.runtime.sources.read.")}
    assert {name for name in readers if not name.startswith("runtime.sources.")} == {"runtime.stores.door"}


def test_validate_and_plan_load_no_array_library(tmp_path):
    script = (
        "import atexit, sys\n"
        "atexit.register(lambda: print(sorted({'torch', 'xarray', 'scipy', 'pandas'} & set(sys.modules))))\n"
        "from studyspec.cli import main\nmain()"
    )
    for command in (["validate"], ["plan", "--device", "cpu"]):
        arguments = [sys.executable, "-c", script, *command, ROOT / "specs" / "phase_c.yaml"]
        done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True, check=True)
        assert done.stdout.splitlines()[-1] == "[]"
