"""The command line. Commands import what they need when they run, so that `validate` starts fast."""

import sys

import typer

from studyspec.errors import StudyError

app = typer.Typer(
    help="Declare a forecast study, run it under governance, and audit every number.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def main() -> None:
    try:
        app()
    except StudyError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_code)
