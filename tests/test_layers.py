"""Commands load no more than they need. import-linter holds the layers themselves."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_validate_and_plan_load_no_array_library(tmp_path):
    script = (
        "import atexit, sys\n"
        "atexit.register(lambda: print(sorted({'torch', 'xarray', 'numpy', 'pandas'} & set(sys.modules))))\n"
        "from studyspec.cli import main\nmain()"
    )
    for command in (["validate"], ["plan", "--device", "cpu"]):
        arguments = [sys.executable, "-c", script, *command, ROOT / "specs" / "phase_c.yaml"]
        done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True, check=True)
        assert done.stdout.splitlines()[-1] == "[]"
