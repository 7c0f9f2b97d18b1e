"""A study without the optional forecasts whose files are missing."""

from dataclasses import replace
from pathlib import Path

from studyspec.language.study import Comparison, OutsideRun, Run, Study


def find_file(path: str, beside: Path, data: Path | None) -> Path:
    """Beside the spec, or else under the data folder."""
    near = beside / Path(path).expanduser()
    return near if near.exists() or data is None else data / path


def missing_forecasts(study: Study, data: Path | None) -> list[OutsideRun]:
    optional = (run for run in study.reached_runs() if isinstance(run, OutsideRun) and run.optional)
    return [run for run in optional if not find_file(run.spec.path, run.folder, data).exists()]


def without(study: Study, missing: list[OutsideRun]) -> Study:
    """A comparison that has no reference or no candidate left goes too."""

    def kept(runs: tuple[Run, ...]) -> tuple[Run, ...]:
        return tuple(run for run in runs if run not in missing)

    def remaining(comparisons: tuple[Comparison, ...]) -> tuple[Comparison, ...]:
        cut = (replace(c, references=kept(c.references), candidates=kept(c.candidates)) for c in comparisons)
        return tuple(one for one in cut if one.references and one.candidates)

    consultations = {
        name: replace(one, comparisons=remaining(one.comparisons))
        for name, one in study.consultations.items()
    }
    return replace(study, runs=kept(study.runs), consultations=consultations) if missing else study
