"""The forecast task: predict the months after the context."""

from collections.abc import Sequence

from torch import Tensor

from studyspec.audit.statistics.records import WindowStats
from studyspec.audit.statistics.scores import defined, scores
from studyspec.plan.settings import TrainSettings
from studyspec.runtime.evaluation.network import DeviceWindows
from studyspec.runtime.evaluation.windows import Windows
from studyspec.runtime.job import Job
from studyspec.runtime.models.predictor import Predictor
from studyspec.runtime.representations.codec import Codec
from studyspec.runtime.representations.device import Batch
from studyspec.runtime.training.data import divide
from studyspec.runtime.training.loss import Errors, Objective
from studyspec.runtime.training.selection import Rule, Scores, Validation


class ForecastTask:
    def __init__(self, job: Job[TrainSettings], codec: Codec) -> None:
        self.domain, self.codec = job.settings.domain, codec
        self.length = self.domain.context + self.domain.horizon
        self.objective = Objective(job.settings.protocol.loss, self.domain, codec.predicted)
        self.training, selection = divide(job)
        self.members = [DeviceWindows(Windows(one, self.domain), codec) for one in selection]
        self.selection_windows = sum(len(member.windows) for member in self.members)
        self.persistence = self._scores([self._measure(None, member) for member in self.members])
        self.rule = Rule.of(job.settings, self.persistence)

    def loss(self, predictor: Predictor, batch: Batch) -> Tensor:
        context = self.domain.context
        forecast = predictor(batch.values[:, :context], batch.month(context - 1))
        if self.codec.predicts_change:
            forecast = batch.targets[:, context - 1 : context] + forecast
        errors = forecast - batch.targets[:, context:]
        return self.objective(Errors(errors, batch.scale, batch.weights, self.codec.predicted))

    def validate(self, predictor: Predictor, step: int) -> Validation:
        groups: dict[str, list[WindowStats]] = {}
        for member in self.members:
            groups.setdefault(member.windows.series.group, []).append(self._measure(predictor, member))
        everyone = [stats for group in groups.values() for stats in group]
        by_group = {name: self._scores(group) for name, group in groups.items()} if len(groups) > 1 else {}
        return Validation(step, self._scores(everyone), by_group)

    def _measure(self, predictor: Predictor | None, member: DeviceWindows) -> WindowStats:
        """Evaluation's statistics, and the loss beside them."""

        def loss(error: Tensor) -> dict[str, Tensor]:
            errors = Errors(error, member.scale[None], member.weights[None], self.codec.predicted)
            return {"loss": self.objective(errors)[:, None].double()}

        return member.measure(predictor, more=loss)

    def _scores(self, members: Sequence[WindowStats]) -> Scores:
        stats = WindowStats.of_members(members)
        return {"loss": defined(stats.columns["loss"].mean())} | scores(stats, self.domain)
