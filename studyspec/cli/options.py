"""The arguments and options that commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from studyspec.audit.storage.workspace import Workspace
    from studyspec.language.study import Study
    from studyspec.workflow.context import Options

DEFAULT_SPEC = Path("study.yaml")

SpecPath = Annotated[Path, typer.Argument(metavar="SPEC", help="The study's YAML file.")]
WorkspaceDir = Annotated[
    Path | None,
    typer.Option("--workspace", help="Default: $STUDYSPEC_WORKSPACE, else the nearest workspace/ folder."),
]
DataDir = Annotated[Path | None, typer.Option("--data", help="Where relative data paths start.")]
Device = Annotated[str, typer.Option("--device", help="auto, cpu, cuda or cuda:N.")]
AllowCode = Annotated[bool, typer.Option("--allow-code", help="Run the Python of plugged-in models.")]
Rehearsed = Annotated[bool, typer.Option("--rehearse", help="Use the rehearsal instead of the real study.")]


def options_for(
    study: "Study | None",
    workspace: Path | None,
    data: Path | None,
    device: str = "auto",
    rehearse: bool = False,
) -> "Options":
    from studyspec.audit.storage.workspace import Workspace
    from studyspec.workflow.context import Options

    return Options(Workspace.locate(workspace, study), data and data.expanduser().resolve(), device, rehearse)


def following_up(
    spec: Path, workspace: Path | None, data: Path | None, device: str = "auto"
) -> tuple["Study", "Options"]:
    """A study that has been executed, with its data where `execute` found it."""
    from studyspec.language.load import load

    study = load(spec)
    return study, options_for(study, workspace, data, device).recalling_data(study.name)


def existing(given: Path | None, rehearse: bool = False) -> "Workspace":
    from studyspec.audit.storage.workspace import Workspace

    workspace = Workspace.locate(given)
    return (workspace.rehearsal if rehearse else workspace).require()
