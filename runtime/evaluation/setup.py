"""What every kind of forecaster is built from."""

from dataclasses import dataclass
from typing import Literal

from studyspec.audit.storage.artifacts import Artifact
from studyspec.plan.settings import EvaluateSettings, Realization
from studyspec.runtime.evaluation.windows import Windows
from studyspec.runtime.stores.series import Inputs, Series, open_stores, side_by_side


@dataclass(frozen=True)
class Setup:
    kind: str
    inputs: Inputs
    device: str = "cpu"
    spread: Literal["indices", "field"] | None = None
    realizations: tuple[Realization, ...] = ()

    @classmethod
    def of(cls, settings: EvaluateSettings, inputs: Inputs, device: str) -> "Setup":
        return cls(settings.forecaster, inputs, device, settings.spread, settings.realizations)

    @property
    def model(self) -> Artifact:
        return self.inputs["model"][0]

    def fitted(self, member: str) -> Series:
        """The months that everything was fitted on."""
        return next(one for one in side_by_side(open_stores(self.inputs, "fitted")) if one.member == member)

    def fitted_windows(self, like: Windows) -> list[Windows]:
        length = like.domain.context + like.domain.horizon
        stretches = self.fitted(like.series.member).unbroken()
        return [
            Windows(stretch, like.domain, with_fields=self.spread == "field")
            for stretch in stretches
            if stretch.windows(length)
        ]
