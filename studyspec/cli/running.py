"""Commands that plan and run a study."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from studyspec.cli.options import (
    DEFAULT_SPEC,
    AllowCode,
    DataDir,
    Device,
    SpecPath,
    WorkspaceDir,
    following_up,
    options_for,
)
from studyspec.cli.terminal import print_outputs

Rehearse = Annotated[bool, typer.Option("--rehearse", help="Take every branch on small synthetic data.")]
Jobs = Annotated[
    int | None,
    typer.Option("--jobs", metavar="N", help="Run up to N steps at once. Default: as many as pay off."),
]
ExecutorName = Annotated[Literal["local", "slurm"], typer.Option("--executor", help="Where steps run.")]
SiteFile = Annotated[Path | None, typer.Option("--site", metavar="FILE", help="What Slurm jobs ask for.")]


def plan(
    spec: SpecPath = DEFAULT_SPEC,
    data: DataDir = None,
    device: Device = "auto",
    rehearse: Rehearse = False,
    workspace: WorkspaceDir = None,
    allow_code: AllowCode = False,
) -> None:
    """Show the steps and branches, what is cached, and what the rest should cost."""
    from studyspec.cli.preview import Notes, print_preview
    from studyspec.language.load import load
    from studyspec.workflow.preview import preview

    study = load(spec)
    options = options_for(study, workspace, data, device, rehearse).recalling_data(study.name)
    print_preview(preview(study, replace(options, allow_code=allow_code, progress=Notes())))


def power(spec: SpecPath = DEFAULT_SPEC, data: DataDir = None, workspace: WorkspaceDir = None) -> None:
    """Say, before any look, what each consultation can detect."""
    from studyspec.audit.results.verdict import power_in_words
    from studyspec.workflow.bars import with_bars
    from studyspec.workflow.commands import estimate_power

    study, options = following_up(spec, workspace, data)
    with with_bars(options) as options:
        estimates = estimate_power(study, options)
    lines = [f"{name}: {power_in_words(artifact)}" for name, artifact in estimates.items()]
    print("\n".join(lines) or "This study takes no look at its validation split.")


def execute(
    spec: SpecPath = DEFAULT_SPEC,
    data: DataDir = None,
    device: Device = "auto",
    until: Annotated[str | None, typer.Option(metavar="RUN", help="Stop once this run is trained.")] = None,
    no_consult: Annotated[bool, typer.Option("--no-consult", help="Train, and spend no look.")] = False,
    rehearse: Rehearse = False,
    workspace: WorkspaceDir = None,
    allow_code: AllowCode = False,
    jobs: Jobs = None,
    executor: ExecutorName = "local",
    site: SiteFile = None,
) -> None:
    """Check the data, run the plan, and write the report."""
    from studyspec.language.load import load
    from studyspec.runtime.execution.executors.choice import Placement
    from studyspec.workflow import commands
    from studyspec.workflow.bars import with_bars

    study = load(spec)
    options = replace(
        options_for(study, workspace, data, device, rehearse),
        allow_code=allow_code,
        placement=Placement(executor, jobs, site),
    )
    with with_bars(options) as options:
        outputs = commands.execute(study, options, commands.Extent(until, not no_consult))
    print_outputs(outputs)


def demo(device: Device = "auto", workspace: WorkspaceDir = None) -> None:
    """Run the example study on real sea-surface temperatures."""
    from studyspec.audit.storage.workspace import Workspace
    from studyspec.language.scope import shipped_specs

    execute(shipped_specs() / "demo.yaml", device=device, workspace=Workspace.locate(workspace).root)


COMMANDS = (plan, power, execute, demo)
