"""Commands that write to the ledger, besides `execute`."""

from dataclasses import replace
from typing import Annotated

import typer

from studyspec.cli.options import (
    DEFAULT_SPEC,
    AllowCode,
    DataDir,
    Device,
    SpecPath,
    WorkspaceDir,
    following_up,
)
from studyspec.cli.terminal import print_outputs


def amend(
    reason: Annotated[str, typer.Option(help="Why. The report prints it on its first page.")],
    spec: SpecPath = DEFAULT_SPEC,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what it would cost, and write nothing.")
    ] = False,
    data: DataDir = None,
    allow_code: AllowCode = False,
    workspace: WorkspaceDir = None,
) -> None:
    """Record a change to what was registered. The earlier result stays."""
    from studyspec.audit.ledger.events import Amended
    from studyspec.workflow import commands
    from studyspec.workflow.bars import with_bars

    study, options = following_up(spec, workspace, data)
    options.workspace.require()
    with with_bars(replace(options, allow_code=allow_code)) as options:
        entries = commands.amend(study, reason, options, print, write=not dry_run)
    if not entries:
        print("Nothing was written. Without --dry-run, this amendment goes on the report's first page.")
        return
    of_test = isinstance(entries[-1], Amended) and entries[-1].scope == "test"
    print(f"Recorded in ledger entry {', '.join(str(entry.number) for entry in entries)}.")
    print(f"Next: studyspec {'freeze' if of_test else 'execute'} {spec}")


def freeze(
    spec: SpecPath = DEFAULT_SPEC,
    data: DataDir = None,
    device: Device = "auto",
    allow_code: AllowCode = False,
    workspace: WorkspaceDir = None,
) -> None:
    """Fix the final test: its checkpoints, its metrics and your expectation. A hindcast is refitted first."""
    from studyspec.workflow import commands
    from studyspec.workflow.bars import with_bars

    study, options = following_up(spec, workspace, data, device)
    with with_bars(replace(options, allow_code=allow_code)) as options:
        entry = commands.freeze(study, options)
    protocol = entry.declaration
    model = protocol.comparisons[0].candidates[0]
    print(f"Frozen in ledger entry {entry.number}, for one read of {protocol.months}:")
    print(f"  model        {model}")
    print(f"  references   {', '.join(comparison.reference for comparison in protocol.comparisons)}")
    for fold in protocol.folds:
        print(f"  fitted on    {fold.fitted}")
    for run, sha256 in protocol.checkpoints.items():
        print(f"  checkpoint   {sha256} ({run})")
    print(f"  intervals    {', '.join(protocol.diagnostics)}")
    print(f"  expectation  {protocol.expectation}")
    print(f"Next: studyspec final-test {spec}")


def final_test(
    spec: SpecPath = DEFAULT_SPEC,
    data: DataDir = None,
    device: Device = "auto",
    allow_code: AllowCode = False,
    workspace: WorkspaceDir = None,
) -> None:
    """Read the sealed months, once, under the frozen protocol."""
    from studyspec.workflow import commands
    from studyspec.workflow.bars import with_bars

    study, options = following_up(spec, workspace, data, device)
    with with_bars(replace(options, allow_code=allow_code)) as options:
        outputs = commands.final_test(study, options)
    print_outputs(outputs)


COMMANDS = (amend, freeze, final_test)
