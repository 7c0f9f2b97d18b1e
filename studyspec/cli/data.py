"""Commands for data files, and for forecasts as files."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from studyspec.cli.options import (
    DEFAULT_SPEC,
    AllowCode,
    DataDir,
    Device,
    SpecPath,
    WorkspaceDir,
    options_for,
)
from studyspec.cli.terminal import note, print_table
from studyspec.errors import InputError

if TYPE_CHECKING:
    from studyspec.months import Months


def inspect(
    file: Annotated[str, typer.Argument(help="Maps, series or forecasts: a file, or a glob in quotes.")],
    variable: Annotated[
        str | None, typer.Option(help="The variable or sheet, when the choice is ambiguous.")
    ] = None,
    month: Annotated[
        str | None, typer.Option(help="Draw this month, as 1997-12. The ledger records it.")
    ] = None,
    output: Annotated[Path, typer.Option(help="The picture to write.")] = Path("map.png"),
    workspace: WorkspaceDir = None,
) -> None:
    """Say how a file would be read, without showing its values, and print the entry to paste."""
    from studyspec.language.schema.stores import StoreSpec
    from studyspec.language.source import Source
    from studyspec.runtime.sources.archives.explain import explain_forecasts, is_forecast_file
    from studyspec.runtime.sources.describe import describe

    no_map = f"--month draws a map of a store, and {file} holds none. Leave it out."
    if is_forecast_file(file, variable):
        if month:
            raise InputError(no_map)
        _explain(*explain_forecasts(file, variable))
        return
    found = describe(Source("data", StoreSpec(path=file, variable=variable), Path.cwd()))
    if month and "series" in found.settings:
        raise InputError(no_map)
    _explain(found.facts, found.warnings, found.entry())
    if month:
        from studyspec.audit.ledger.events import Read
        from studyspec.plan.steps import Reading
        from studyspec.runtime.forecasting.pictures import draw_map
        from studyspec.workflow.context import Context
        from studyspec.workflow.forecasts import shown_values

        source, months = Source(file, StoreSpec(**found.settings), Path.cwd()), _months(month, "--month")
        _check_picture(output)
        reading = Reading(source, found.domain, "train", months.tail(1))
        with Context.exclusive(options_for(None, workspace, None), None) as context:
            values = shown_values(context, reading, Read(study="-", months=reading.months, purpose="inspect"))
        draw_map(values[0], found.domain, f"{Path(file).name}, {month}", output)
        note(f"Wrote {output}. The ledger now holds {month} as read, so no study here can seal it.")


def _explain(facts: dict[str, str], warnings: tuple[str, ...], entry: str) -> None:
    for heading, fact in facts.items():
        print(f"{heading:<12} {fact}")
    print(*(f"Note: {warning}" for warning in warnings), "", entry, sep="\n")


def fetch(spec: SpecPath = DEFAULT_SPEC, data: DataDir = None) -> None:
    """Download the sources that a study declares. A file is fetched again only if it has grown."""
    from rich.console import Console

    from studyspec.language.load import load
    from studyspec.plan.compile import compile_plan
    from studyspec.runtime.sources.fetch import fetch as fetch_source

    study, rows = load(spec), []
    plans = [compile_plan(one, data) for one in [*(study.upstream[name] for name in study.awaited()), study]]
    readings = {r.source.name: r for plan in plans for step in plan.steps() for r in step.readings}
    with Console(stderr=True).status("Fetching") as status:

        def progress(label: str, done: int, total: int) -> None:
            from rich.text import Text

            status.update(Text(f"{label}: {done / total:.0%}" if total else f"{label}: {done:,}"))

        for name, reading in readings.items():
            rows += [
                (name, f.name, f.status, f.detail)
                for f in fetch_source(reading.source, progress, reading.grid)
            ]
    if rows:
        print_table(("store", "file", "status", "detail"), rows)
        if any(row[2] == "rejected" for row in rows):
            note("To try rejected datasets again, delete their pins.json under catalog/ in the data folder.")
    else:
        print("No store declares a `download` or a `catalog`.")


def forecast(
    spec: Annotated[Path, typer.Argument(metavar="SPEC")],
    run: Annotated[str, typer.Argument(help="A trained run, or a built-in one such as lim.")],
    issued: Annotated[str | None, typer.Option(help="The last observed month, or a range of them.")] = None,
    split: Annotated[
        Literal["validation", "test"] | None, typer.Option(help="Export what was scored.")
    ] = None,
    output: Annotated[Path, typer.Option(help="The NetCDF file. The plume goes beside it.")] = Path(
        "forecast.nc"
    ),
    data: DataDir = None,
    device: Device = "auto",
    allow_code: AllowCode = False,
    workspace: WorkspaceDir = None,
) -> None:
    """Forecast from a run and recent months, or export its scored forecasts."""
    from studyspec.api import load
    from studyspec.audit.storage.files import replacing
    from studyspec.runtime.forecasting.pictures import draw_plume

    if (issued is None) == (split is None):
        raise InputError("Give either --issued MONTH, to forecast from that month, or --split, to export.")
    if output.suffix != ".nc":
        raise InputError(f"--output {output} must end in .nc.")
    study = load(spec, data=data, workspace=workspace, device=device, allow_code=allow_code)
    dataset = (
        study.forecast(run, str(_months(issued, "--issued"))) if issued else study.forecasts(run, str(split))
    )
    with replacing(output) as draft:
        dataset.to_netcdf(draft)
    draw_plume(dataset, output.with_suffix(".png"))
    if "lat" not in dataset.dims:
        note("Note: the file holds indices, and no maps.")
    print(f"Wrote {output} and {output.with_suffix('.png')}.")


def _months(text: str, option: str) -> "Months":
    from studyspec.months import Months

    try:
        return Months.parse_either(text)
    except ValueError as error:
        raise InputError(f"{option}: {error}.") from None


def _check_picture(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".svg", ".pdf") or not path.parent.is_dir():
        raise InputError(f"--output {path} must be a .png, .svg or .pdf file in a folder that exists.")


COMMANDS = (inspect, fetch, forecast)
