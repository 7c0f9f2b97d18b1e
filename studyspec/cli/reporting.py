"""The command that writes a report again."""

from studyspec.cli.options import DEFAULT_SPEC, DataDir, SpecPath, WorkspaceDir, following_up
from studyspec.cli.terminal import print_outputs


def report(spec: SpecPath = DEFAULT_SPEC, data: DataDir = None, workspace: WorkspaceDir = None) -> None:
    """Write the report again, training and scoring nothing."""
    from studyspec.cli.bars import with_bars
    from studyspec.runtime.execution import coordinator

    study, options = following_up(spec, workspace, data)
    options.workspace.require()
    with with_bars(options) as options:
        outputs = coordinator.report(study, options)
    print_outputs(outputs)


COMMANDS = (report,)
