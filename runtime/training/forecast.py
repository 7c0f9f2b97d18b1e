"""The forecast task: predict the change from the last context month."""

from collections.abc import Sequence

from torch import Tensor

from studyspec.audit.statistics.records import WindowStats
from studyspec.audit.statistics.scores import defined, scores
from studyspec.errors import InputError
from studyspec.language.metrics import metrics_of
from studyspec.plan.settings import TrainSettings
from studyspec.runtime.evaluation.network import DeviceWindows
from studyspec.runtime.evaluation.reduction import Columns, window_stats
from studyspec.runtime.evaluation.windows import Windows
from studyspec.runtime.job import Job
from studyspec.runtime.models.predictor import Predictor
from studyspec.runtime.representations.base import Representation
from studyspec.runtime.stores.series import Series, of_split
from studyspec.runtime.training.loss import Errors, Objective
from studyspec.runtime.training.selection import Rule, Scores, Validation
from studyspec.runtime.training.task import read_series, set_aside


class ForecastTask:
    def __init__(self, job: Job[TrainSettings], representation: Representation) -> None:
        self.domain, self.representation = job.settings.domain, representation
        self.length = self.domain.context + self.domain.horizon
        self.objective = Objective(job.settings.protocol.loss, self.domain, representation)
        self.training, selection = _divide(job, self.length)
        self.members = [DeviceWindows(Windows(one, self.domain), representation) for one in selection]
        self.selection_windows = sum(len(member.windows) for member in self.members)
        columns = [self._measure(None, member) for member in self.members]
        self.persistence = self._scores(columns)
        self.rule = _rule(job.settings, self.persistence)

    def loss(self, predictor: Predictor, values: Tensor, scale: Tensor, weights: Tensor) -> Tensor:
        context, target = values[:, : self.domain.context], values[:, self.domain.context :, 0]
        forecast = context[:, -1:, 0] + predictor(context)
        return self.objective(Errors(forecast - target, scale, weights, self.representation))

    def validate(self, predictor: Predictor, step: int) -> Validation:
        groups: dict[str, list[Columns]] = {}
        for member in self.members:
            columns = self._measure(predictor, member)
            groups.setdefault(member.windows.series.group, []).append(columns)
        everyone = [columns for group in groups.values() for columns in group]
        by_group = {name: self._scores(group) for name, group in groups.items()} if len(groups) > 1 else {}
        return Validation(step, self._scores(everyone), by_group)

    def _measure(self, predictor: Predictor | None, member: DeviceWindows) -> Columns:
        """Evaluation's statistics, and the loss beside them."""

        def loss(error: Tensor) -> dict[str, Tensor]:
            errors = Errors(error, member.scale[None], member.weights[None], self.representation)
            return {"loss": self.objective(errors)[:, None].double()}

        return member.measure(predictor, more=loss)

    def _scores(self, columns: Sequence[Columns]) -> Scores:
        # A metric reads no member's name, so any of the series can label the windows.
        stats = WindowStats.of_members([window_stats(self.members[0].windows, one) for one in columns])
        return {"loss": defined(stats.columns["loss"].mean())} | scores(stats, self.domain)


def _divide(job: Job[TrainSettings], length: int) -> tuple[list[Series], list[Series]]:
    """The series that train, and those that select."""
    split, holdout = job.settings.protocol.select.split, job.settings.holdout
    series = read_series(job, "train")
    training = of_split(series, "train", holdout)
    selection = of_split(read_series(job, split) if split == "validation" else series, split, holdout)
    if split == "train_tail":
        training, selection = set_aside(training, lambda one: job.settings.protocol.select.months, length)
    shortest = min(len(one.months) for one in selection)  # pooled stores may differ in length
    return training, [one.tail(shortest) for one in selection]


def _rule(settings: TrainSettings, persistence: Scores) -> Rule:
    select = settings.protocol.select
    ranked = {name: m.direction for name, m in metrics_of(settings.domain).items() if m.direction}
    for name in (select.primary, *select.guards):
        if name not in ranked:
            raise InputError(f"`select` cannot use {name} on this domain. Choose from {', '.join(ranked)}.")
    guards = {name: persistence[name] for name in select.guards}
    return Rule(select.split, select.primary, "rmse", {"loss": -1, **ranked}, guards)
