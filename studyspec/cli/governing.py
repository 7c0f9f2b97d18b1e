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
    data: DataDir = None,
    workspace: WorkspaceDir = None,
) -> None:
    """Record a departure from what was declared. The earlier result stays."""
    from studyspec.cli.bars import with_bars
    from studyspec.runtime.execution import amending

    study, options = following_up(spec, workspace, data)
    options.workspace.require()
    with with_bars(options) as options:
        entries = amending.amend(study, reason, options)
    for entry in entries:
        subject = entry.get("consultation") or "the budget"
        print(f"Ledger entry {entry.seq} amends {subject}:", *entry["changes"], sep="\n  ")
    print(f"Next: studyspec {'freeze' if entries[-1]['scope'] == 'test' else 'execute'} {spec}")


def freeze(spec: SpecPath = DEFAULT_SPEC, data: DataDir = None, workspace: WorkspaceDir = None) -> None:
    """Fix the final test: one checkpoint, its metrics and your expectation."""
    from studyspec.cli.bars import with_bars
    from studyspec.runtime.execution import final

    study, options = following_up(spec, workspace, data)
    with with_bars(options) as options:
        entry = final.freeze(study, options)
    protocol = entry["declaration"]
    model = protocol["comparisons"][0]["candidates"][0]
    print(f"Frozen in ledger entry {entry.seq}, for one read of {protocol['months']}:")
    print(f"  model        {model}")
    print(f"  checkpoint   {protocol['checkpoints'].get(model, 'none: it is not trained')}")
    print(f"  intervals    {', '.join(protocol['diagnostics'])}")
    print(f"  expectation  {protocol['expectation']}")
    print(f"Next: studyspec final-test {spec}")


def final_test(
    spec: SpecPath = DEFAULT_SPEC,
    data: DataDir = None,
    device: Device = "auto",
    allow_code: AllowCode = False,
    workspace: WorkspaceDir = None,
) -> None:
    """Read the sealed months, once, under the frozen protocol."""
    from studyspec.cli.bars import with_bars
    from studyspec.runtime.execution import final

    study, options = following_up(spec, workspace, data, device)
    with with_bars(replace(options, allow_code=allow_code)) as options:
        outputs = final.final_test(study, options)
    print_outputs(outputs)


COMMANDS = (amend, freeze, final_test)
