"""Checking files of forecasts against the truth before a look is spent. No check shows a score."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from studyspec.audit.governance.actions import Check
from studyspec.audit.governance.state import StudyState
from studyspec.audit.statistics.calibrated import MIN_WINDOWS
from studyspec.audit.statistics.coverage import shared_coverage
from studyspec.audit.statistics.ensembles import Members
from studyspec.audit.statistics.scores import Scorer
from studyspec.audit.storage.artifacts import Artifact
from studyspec.errors import InputError
from studyspec.language.checks.metrics import check_forecast_of
from studyspec.language.folds import issue_months
from studyspec.language.problems import listed
from studyspec.language.schema.domain import Index
from studyspec.language.schema.forecasts import ForecastSpec
from studyspec.language.schema.rules import Measure
from studyspec.language.study import OutsideRun, Run, Study
from studyspec.language.sufficiency import enough_windows
from studyspec.months import Months
from studyspec.plan.factory import StepFactory
from studyspec.plan.plan import PlannedComparison, PlannedConsultation
from studyspec.plan.settings import FitSettings
from studyspec.plan.steps import Reading, Step
from studyspec.plan.summaries import OutsideSummary
from studyspec.runtime.evaluation.outside import FEWEST_VERIFIED
from studyspec.runtime.evaluation.windows import running_mean
from studyspec.runtime.outside.hindcasts import Hindcasts
from studyspec.runtime.outside.screening import Sample
from studyspec.runtime.stores.arrays import Array
from studyspec.runtime.stores.fitted import Fitted, fit_member
from studyspec.runtime.stores.regions import index_weights
from studyspec.workflow.context import Context

_MOST_CELLS = 400
_MARGIN = 64  # months, which is more than any context or horizon
_STATE_BASE = (
    "Give its `base`, such as `base: 1991..2020`, and it is converted. If its anomalies are defined just as "
    "the truth's, write `base: target`. Or use `debias: true`."
)


def check_forecast_files(check: Check, state: StudyState, context: Context) -> None:
    plan, due = state.plan, set(check.steps)
    for planned in filter(None, [*plan.consultations.values(), plan.test]):
        if planned.split != check.stage:
            continue
        present: dict[Run, Array] = {}
        for scored in planned.runs.values():
            if any(
                step in due and not context.workspace.has(check.keys.key(step)) for step in scored.evaluations
            ):
                for run in (
                    run for run in scored.run.lineage() if isinstance(run, OutsideRun) and run not in present
                ):
                    (model,) = plan.runs[run].models.values()
                    file = _File(
                        run, model, planned, state, context, context.workspace.artifact(check.keys.key(model))
                    )
                    present[run] = file.checked()
        for comparison in planned.comparisons:
            runs = [a for name in comparison.runs for a in planned.runs[name].run.lineage() if a in present]
            _check_shared(
                {run: present[run] for run in runs}, comparison, planned, state, context
            ) if runs else None


def _check_shared(
    present: Mapping[Run, Array],
    comparison: PlannedComparison,
    planned: PlannedConsultation,
    state: StudyState,
    context: Context,
) -> None:
    study, names = state.plan.study, listed(run.name for run in present)
    issued, everywhere = (
        np.array(_issue_months(planned, study)),
        np.logical_and.reduce(list(present.values())),
    )
    measures = (
        comparison.thresholds.measures
        if comparison.thresholds
        else [Measure(metric=m) for m in planned.diagnostics[:1]]
    )
    for measure in measures:
        counted = np.array([measure.counts(month) for month in issued])
        windows, _ = shared_coverage(
            everywhere[counted][:, Scorer.of(measure.metric, study.domain, measure.leads).leads]
        )
        if windows.sum() <= MIN_WINDOWS:
            debias = (
                " `debias` needs three verified forecasts of each start month."
                if any(_debiases(run) for run in present)
                else ""
            )
            raise InputError(
                f"`{comparison.name}` has {windows.sum()} starts with forecasts of {names} for "
                f"`{measure.key}`, too few for an interval. Its windows are issued in "
                f"{Months(issued[0], issued[-1])}, where a month of issue is the last observed one. Check "
                f"`init`, `first_lead` and `select`.{debias}"
            )
        if (
            comparison.thresholds
            and measure is measures[0]
            and not enough_windows(issued[counted][windows].tolist())
        ):
            context.progress.note(
                f"Note: `{comparison.name}` has only {windows.sum()} starts, too few to adopt a candidate."
            )


def _debiases(run: Run) -> bool:
    return isinstance(run, OutsideRun) and run.spec.debias


def _issue_months(planned: PlannedConsultation, study: Study) -> range:
    return issue_months(study.splits, study.domain, "test" if planned.split == "test" else "validation")


class _File:
    def __init__(
        self,
        run: OutsideRun,
        model: Step,
        planned: PlannedConsultation,
        state: StudyState,
        context: Context,
        artifact: Artifact,
    ) -> None:
        self.run, self.name, self.planned, self.context = run, str(model.file), planned, context
        self.study, self.store = state.plan.study, state.plan.stores[state.plan.store_names[run.stores[0]]]
        self.summary, self.hindcasts = artifact.summary(OutsideSummary), Hindcasts(artifact)
        self.fits = list(state.artifacts(model.inputs.get("fit", ()), state.keys))
        self.issued = np.array(_issue_months(planned, self.study))
        self.source = StepFactory(self.study, context.options.data).source(run.stores[0])

    def checked(self) -> Array:
        """Which (window, lead) it forecasts."""
        for note in self.summary.notes:
            self.context.progress.note(f"Note: {self.name}: {note}")
        self._check_kind()
        sample, present = self._sample()
        if sample.leads:
            self._check_values(sample)
        return present & self._has_bias()[:, None] if self.run.spec.debias else present

    def _check_kind(self) -> None:
        """Only the file could tell that it holds an index."""
        known, index = self.study.domain.scored_indices(), self.hindcasts.index
        if index and index not in known:
            raise InputError(
                f"{self.name} holds no maps, and this domain has no `{index}`. Name its `index`."
            )
        problems = [self.run.spec.mismatch(known[index])] if index else []
        run = replace(self.run, spec=self.run.spec.model_copy(update={"index": index})) if index else self.run
        for comparison in self.planned.comparisons:
            if comparison.thresholds and any(
                self.run in self.planned.runs[name].run.lineage() for name in comparison.runs
            ):
                faults = check_forecast_of(run, comparison.thresholds.metrics, run.place, self.study.domain)
                problems += [(cause, fix) for _, cause, fix in faults]
        for cause, fix in filter(None, problems):
            raise InputError(f"{self.name}: {cause}. {fix}")

    def _check_values(self, sample: Sample) -> None:
        spec, stated = self.run.spec, self.summary.stated_base
        if not spec.debias and (sizes := sample.sizes()):
            fix = (
                "Use the target's units."
                if spec.values == "absolute"
                else "If they are whole temperatures, write `values: absolute`."
            )
            raise InputError(
                f"{self.name} does not hold anomalies like the truth's: its values are about {sizes[0]:.3g} "
                f"in size, and the observed anomalies {sizes[1]:.1g}. {fix}"
            )
        if leads := sample.impossible_leads():
            raise InputError(
                f"{self.name} has skill that no forecast can have. {_shift(leads, sample, spec)}"
            )
        if stated != "target" and sample.is_late():
            raise InputError(
                f"{self.name} follows the month before its month of issue, and hardly that month itself. So "
                "it is probably read one month too late. Check `init`, which is `first_forecast` if a start "
                "names the first month that is forecast."
            )
        if spec.base or spec.debias or spec.values == "absolute" or stated == "target":
            return
        if stated and stated != str(self.store.climatology):
            raise InputError(
                f"{self.name} says that its anomalies are from {stated}, and the truth's are not. "
                f"{_STATE_BASE}"
            )
        if self.store.spec.detrend:
            raise InputError(
                f"The truth is detrended, and the spec does not say if {self.name} is. {_STATE_BASE}"
            )
        if sample.is_offset():
            raise InputError(
                f"{self.name} is offset from the truth at its first lead, as anomalies from other years "
                f"are. {_STATE_BASE}"
            )

    def _sample(self) -> tuple[Sample, Array]:
        domain, months, name = self.study.domain, self.planned.months, self.hindcasts.index
        anomalies, expected, ocean = self._observed()
        cells = np.flatnonzero(ocean)[:: 1 + ocean.sum() // _MOST_CELLS]
        index = domain.scored_indices()[name] if name else Index()
        index = index if self.run.spec.mean != 1 else Index(lat=index.lat, lon=index.lon, minus=index.minus)

        def points(values: Array) -> Array:
            return values @ index_weights(name, index, domain, ocean)[:, None] if name else values[:, cells]

        def at(monthly: Array, offsets: Iterable[int]) -> Array:
            padded = np.pad(monthly.astype(float), ((_MARGIN, _MARGIN), (0, 0)), constant_values=np.nan)
            return np.asarray(padded[self.issued[:, None] + np.array(list(offsets)) - months.first + _MARGIN])

        leads, forecasts = range(1, domain.horizon + 1), []
        for month in self.issued:
            values = self.hindcasts.of(month[None])
            values[np.isnan(values[..., slice(None) if name else ocean]).any(axis=-1)] = np.nan
            forecasts.append(
                Members.of(values if name else values[..., cells], self.hindcasts.groups, maps=True).mean[0]
            )
        observed, usual = (at(running_mean(points(one).T, index).T, leads) for one in (anomalies, expected))
        forecast = np.array(forecasts) - (usual if self.run.spec.values == "absolute" else 0)
        known = at(points(anomalies), range(-2, 1))
        inside = np.isfinite(known).all(axis=(1, 2))
        present = np.asarray(np.isfinite(forecasts).all(axis=-1))
        return Sample(forecast[inside], observed[inside], known[inside], index.mean), present

    def _observed(self) -> tuple[Array, Array, Array]:
        """The split's (month, cell) anomalies, what was subtracted for them, and the ocean."""
        months, grid = self.planned.months, self.study.domain.space()
        reading = Reading(self.source, grid, "test" if self.planned.split == "test" else "validation", months)
        _, maps = next(self.context.gate.fields(reading, self.context.checking_permit(reading)))
        values, own = maps.reshape(len(maps), -1), FitSettings(grid=grid, months=months, climatology=months)
        fitted = Fitted.read(self.fits[0]) if self.fits else fit_member(values, own)
        return fitted.anomalies(values, months, grid), fitted.expected(months), fitted.ocean

    def _has_bias(self) -> Array:
        """For each window, whether its fold has enough verified forecasts of its start month."""
        domain, found = self.study.domain, np.zeros(len(self.issued), bool)
        for fold in self.planned.folds or [None]:
            stretches = self.store.in_fold(fold).stretches
            verified = [
                m % 12
                for m in self.hindcasts.issued
                for s in stretches
                if s.first + domain.context - 1 <= m <= s.last - domain.horizon
            ]
            own = np.isin(self.issued, list(fold.issued)) if fold else slice(None)
            found[own] = (
                np.bincount(np.array(verified, int), minlength=12)[self.issued[own] % 12] >= FEWEST_VERIFIED
            )
        return found


def _shift(leads: Sequence[int], sample: Sample, spec: ForecastSpec) -> str:
    if len(leads) == len(sample.leads) > 2:
        return "It matches the observations at every lead, so it seems to hold them, and no forecasts."
    months = max(leads) + 1
    fixes = {
        "`init: last_observed`": spec.init == "first_forecast",
        "a larger `first_lead`": spec.first_lead < 1,
    }
    fix = " or ".join(filter(fixes.__getitem__, fixes)) or "moving its dates"
    return (
        f"Up to lead {months} it knows the month that it forecasts, so it is probably read "
        f"{'one month' if months == 1 else f'{months} months'} too early. Try {fix}."
    )
