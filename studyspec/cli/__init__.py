"""The command line. Commands import what they need when they run, so that `validate` starts fast."""

import atexit
import gc
import platform
import signal
import sys
from io import TextIOWrapper

import typer

import studyspec.runtime  # noqa: F401 (it sets up the libraries' threads before any is loaded)
from studyspec.cli import authoring, checking, data, governing, reporting, results, running
from studyspec.errors import StudyError, is_out_of_memory

app = typer.Typer(
    help="Declare a forecast study, run it under governance, and audit every number.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for panel, commands in {
    "Write": (*authoring.COMMANDS, *data.COMMANDS),
    "Run": running.COMMANDS,
    "Govern": governing.COMMANDS,
    "Read and check": (*results.COMMANDS, *reporting.COMMANDS, *checking.COMMANDS),
}.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)


def main() -> None:
    if platform.system() == "Windows":
        print(
            "studyspec runs on Linux and macOS. On Windows, install and run it inside WSL.", file=sys.stderr
        )
        sys.exit(2)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # stop as cleanly as on Ctrl-C
    atexit.register(gc.freeze)  # searching all the libraries' objects for cycles would delay the exit
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a terminal may lack ñ or →
    try:
        app(prog_name="studyspec")
    except StudyError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_code)
    except OSError as error:
        print(f"{error}. Every finished step is kept.", file=sys.stderr)
        sys.exit(1)
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        print(
            "Out of memory. Free some, or use a larger machine. Every finished step is kept.", file=sys.stderr
        )
        sys.exit(1)
