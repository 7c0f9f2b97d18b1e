"""The Python interface, for notebooks. Each call imports what it needs, so `import studyspec` is instant."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from studyspec.errors import InputError
from studyspec.months import Months

if TYPE_CHECKING:
    from pandas import DataFrame
    from xarray import Dataset

    from studyspec.audit.reports.outputs import Outputs
    from studyspec.language import study as language
    from studyspec.language.findings import Finding
    from studyspec.workflow.context import Options

Location = str | PathLike[str]


def validate(spec: Location) -> list[Finding]:
    """Check a spec without reading data, and return its findings.

    Raises:
        InputError: with every mistake and its place.
    """
    from studyspec.language import findings, load

    return findings.findings(load.load(Path(spec)))


def load(
    spec: Location,
    *,
    data: Location | None = None,
    workspace: Location | None = None,
    device: str = "auto",
    allow_code: bool = False,
) -> Study:
    """Validate a spec and tie it to a workspace. The keywords mean what the command line's options do."""
    from studyspec.audit.storage.workspace import Workspace
    from studyspec.language.load import load as read
    from studyspec.workflow.context import Options

    study = read(Path(spec))
    folder = Path(data).expanduser().resolve() if data else None
    place = Workspace.locate(Path(workspace) if workspace else None, study)
    return Study(Path(spec).resolve(), Options(place, folder, device, allow_code=allow_code))


@dataclass(frozen=True)
class Study:
    """A spec in a workspace. The file is read again at each call, so it can be edited in between."""

    path: Path
    options: Options

    def plan(self) -> DataFrame:
        """One row for each step that runs or may run."""
        from pandas import DataFrame

        from studyspec.workflow.preview import preview

        rows = [
            (
                study.state.name,
                one.step.label,
                one.condition or "always",
                one.status,
                one.seconds,
                one.memory,
            )
            for study in preview(*self._following_up()).studies
            for one in study.steps
        ]
        return DataFrame(rows, columns=["study", "step", "when", "status", "seconds", "bytes"])

    def execute(self, *, until: str | None = None, consult: bool = True, rehearse: bool = False) -> Outputs:
        """Run the plan, and return the verdict and the report's paths."""
        from studyspec.workflow.bars import with_bars
        from studyspec.workflow.commands import Extent, execute

        with with_bars(replace(self.options, rehearse=rehearse)) as options:
            return execute(self._read(), options, Extent(until, consult))

    def sql(self, query: str, parameters: Sequence[object] = ()) -> DataFrame:
        """Query the whole workspace, read-only. No connection stays open."""
        from studyspec.workflow.querying import results

        with results(self.options.workspace) as connection:
            return connection.execute(query, parameters).df()

    def scores(self) -> DataFrame:
        return self._table("scores")

    def comparisons(self) -> DataFrame:
        return self._table("comparisons")

    def decisions(self) -> DataFrame:
        return self._table("decisions")

    def forecasts(self, run: str, split: str = "validation") -> Dataset:
        """The forecasts that were scored on `validation` or `test`."""
        from studyspec.workflow.forecasts import scored_forecasts

        return scored_forecasts(self.options.workspace, self._read().name, run, split)

    def forecast(self, run: str, issued: str) -> Dataset:
        """Forecast from a last observed month, as `2021-12`, or a range. The ledger records the read."""
        from studyspec.workflow.forecasts import fresh_forecasts

        try:
            months = Months.parse_either(str(issued))
        except ValueError as error:
            raise InputError(f"issued: {error}.") from None
        study, options = self._following_up()
        options.workspace.require()
        return fresh_forecasts(study, run, months, options)

    def _table(self, name: str) -> DataFrame:
        return self.sql(f"SELECT * FROM {name} WHERE study = ?", [self._read().name])

    def _read(self) -> language.Study:
        from studyspec.language.load import load

        return load(self.path)

    def _following_up(self) -> tuple[language.Study, Options]:
        study = self._read()
        return study, self.options.recalling_data(study.name)
