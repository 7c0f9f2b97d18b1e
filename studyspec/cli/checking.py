"""Commands for the reviewer."""

import re
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from studyspec.cli.options import (
    DEFAULT_SPEC,
    AllowCode,
    DataDir,
    Device,
    SpecPath,
    WorkspaceDir,
    existing,
    following_up,
)
from studyspec.cli.terminal import note
from studyspec.errors import InputError, StudyError

if TYPE_CHECKING:
    from studyspec.audit.storage.workspace import Workspace
    from studyspec.audit.verification.report import VerificationReport
    from studyspec.audit.verification.verify import DeepCheck


def verify(
    bundle: Annotated[
        Path | None, typer.Argument(help="A zip or its folder. Default: the workspace.")
    ] = None,
    ledger_head: Annotated[
        str | None, typer.Option(metavar="HASH", help="A head from a report, which the ledger must hold.")
    ] = None,
    deep: Annotated[bool, typer.Option("--deep", help="Also evaluate each checkpoint again.")] = False,
    spec: Annotated[
        Path | None, typer.Option(help="With --deep, hash this study's source data again.")
    ] = None,
    data: DataDir = None,
    device: Device = "auto",
    allow_code: AllowCode = False,
    workspace: WorkspaceDir = None,
) -> None:
    """Derive every hash, number and decision again, and name each fault."""
    from studyspec.audit.verification import unpacking
    from studyspec.audit.verification.verify import verify

    if bundle and workspace:
        raise InputError("Give a bundle or --workspace, not both.")
    if (spec and not deep) or ((data or allow_code) and not spec):
        raise InputError("--spec, --data and --allow-code go with `verify --deep --spec SPEC`.")
    if ledger_head is not None and not re.fullmatch("[0-9a-f]{12,64}(,[0-9a-f]{12,64})*", ledger_head):
        raise InputError("--ledger-head takes a hash as a report prints it, or its first 12 digits or more.")
    with unpacking.opened(bundle) if bundle else nullcontext(existing(workspace)) as found:
        # A bundle has no say in where data is read from.
        recheck = _recheck(spec, None if bundle else found, data, allow_code, device) if deep else None
        _print_report(verify(found, ledger_head, recheck))


def bundle(
    spec: SpecPath = DEFAULT_SPEC,
    output: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: STUDY.bundle.zip.")] = None,
    no_checkpoints: Annotated[
        bool, typer.Option("--no-checkpoints", help="Withhold the weights too.")
    ] = False,
    workspace: WorkspaceDir = None,
) -> None:
    """Pack what a reviewer needs for `verify`, without the source data."""
    from studyspec.audit.verification.bundling import bundle
    from studyspec.language.load import load

    study = load(spec)
    output = output or Path(f"{study.name}.bundle.zip")
    if output.suffix != ".zip" or output.is_dir():
        raise InputError(f"--output must name a .zip file, and {output} does not.")
    packed = bundle(study, existing(workspace), output, note, checkpoints=not no_checkpoints)
    print(f"Wrote {output} ({_megabytes([output])}). It withholds, and lists in bundle.json:")
    for kind, files in sorted(packed.withheld.items()):
        print(f"  {kind}: {len(files)} files, {_megabytes(files)}")
    print(f"To check it: studyspec verify {output} --ledger-head {packed.ledger_head}")


def _recheck(
    spec: Path | None, own: "Workspace | None", data: Path | None, allow_code: bool, device: str
) -> "DeepCheck":
    from studyspec.language.load import load
    from studyspec.workflow.recheck import Recheck

    if spec and own:
        study, options = following_up(spec, own.root, data)
        return Recheck(study, options.data, allow_code, device)
    return Recheck(load(spec) if spec else None, data, allow_code, device)


def _print_report(report: "VerificationReport") -> None:
    for line in report.notes:
        print(f"Note: {line}")
    for line in report.faults:
        print(f"Fault: {line}")
    if count := len(report.faults):
        raise StudyError(f"Verification found {count} fault{'s' if count > 1 else ''}.")
    counts = ", ".join(f"{what} {count:,}" for what, count in report.checked.items() if count)
    print(f"No fault found. Checked: {counts or 'nothing, for the workspace is empty'}")
    print(f"Ledger head: {report.head}")


def _megabytes(files: list[Path]) -> str:
    return f"{sum(file.stat().st_size for file in files) / 1e6:.1f} MB"


COMMANDS = (verify, bundle)
