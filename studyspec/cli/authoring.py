"""Commands for writing a spec."""

import json
from pathlib import Path
from typing import Annotated

import typer

from studyspec.cli.options import DEFAULT_SPEC
from studyspec.cli.terminal import note
from studyspec.errors import InputError


def init(
    spec: Annotated[Path, typer.Argument(metavar="SPEC", help="The file to write.")] = DEFAULT_SPEC,
    source: Annotated[str | None, typer.Option("--from", metavar="FILE", help="Data to build it on.")] = None,
    example: Annotated[str | None, typer.Option(metavar="NAME", help="Copy a shipped study instead.")] = None,
) -> None:
    """Start a study that runs: on synthetic data, or on your own with --from."""
    from studyspec.cli.starter import copy_example, starter_spec

    if example:
        if source or spec != DEFAULT_SPEC:
            raise InputError("--example keeps the shipped names and data. Give it alone.")
        print(f"Wrote {', '.join(copy_example(example, Path()))}. Next: studyspec plan {example}.yaml")
        return
    spec = spec / DEFAULT_SPEC if spec.is_dir() or not spec.suffix else spec
    if spec.exists():
        raise InputError(f"{spec} already exists. Name another file.")
    text = starter_spec(spec, source)
    spec.parent.mkdir(parents=True, exist_ok=True)
    spec.write_text(text, encoding="utf-8")
    print(
        f"Wrote {spec}. Edit it, then try it without spending a look: studyspec execute {spec} --no-consult"
    )


def validate(specs: Annotated[list[Path] | None, typer.Argument(metavar="SPEC...")] = None) -> None:
    """Check specs without reading data, and list every mistake and finding."""
    from studyspec.language.findings import findings
    from studyspec.language.load import load

    failed = False
    for spec in specs or [DEFAULT_SPEC]:
        try:
            found = findings(load(spec))
        except InputError as error:
            note(str(error))
            failed = True
        else:
            counted = f", with {len(found)} finding{'s' if len(found) > 1 else ''}" if found else ""
            print(*found, f"{spec} is valid{counted}.", sep="\n")
    raise typer.Exit(InputError.exit_code if failed else 0)


def schema() -> None:
    """Print the JSON Schema of a spec, for editors."""
    from studyspec.language.schema.spec import Spec

    print(json.dumps(Spec.model_json_schema(), indent=2))


COMMANDS = (init, validate, schema)
