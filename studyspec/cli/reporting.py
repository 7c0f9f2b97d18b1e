"""The command that writes a report again."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from studyspec.cli.options import DEFAULT_SPEC, DataDir, SpecPath, WorkspaceDir, following_up
from studyspec.cli.terminal import note, print_outputs

Export = Annotated[
    Path | None,
    typer.Option("--export", metavar="DIR", help="Also write tables as CSV and LaTeX, and figures as SVG."),
]
Templates = Annotated[
    Path | None,
    typer.Option("--templates", metavar="DIR", help="Also write a copy from your own templates."),
]
Programme = Annotated[
    bool, typer.Option("--programme", help="Also write one report that spans the studies that it uses.")
]


def report(
    spec: SpecPath = DEFAULT_SPEC,
    data: DataDir = None,
    workspace: WorkspaceDir = None,
    export: Export = None,
    templates: Templates = None,
    programme: Programme = False,
) -> None:
    """Write the report again, training and scoring nothing."""
    from studyspec.audit.reports.editions import Edition
    from studyspec.workflow import commands
    from studyspec.workflow.bars import with_bars

    study, options = following_up(spec, workspace, data)
    edition = Edition(programme, templates, export)
    if export and not options.workspace.require().writable:
        edition.write(options.workspace, study.name, note)
        return
    options.workspace.require()
    with with_bars(options) as options:
        outputs = commands.report(study, options)
    if edition != Edition():
        html, pdf = edition.write(options.workspace, study.name, note)
        outputs = replace(outputs, html=html, pdf=pdf if pdf.is_file() else None)
    print_outputs(outputs)


COMMANDS = (report,)
