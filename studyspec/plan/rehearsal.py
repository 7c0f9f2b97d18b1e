"""A study shrunk so that it runs anywhere in minutes: simulator stores, a narrow model, a few steps."""

from dataclasses import replace
from functools import cached_property
from math import gcd

from studyspec.language.schema.models import EarthformerSpec
from studyspec.language.schema.runs import Weighted
from studyspec.language.schema.stores import Simulator, StoreSpec
from studyspec.language.study import OutsideRun, Store, TrainedRun, trained_among
from studyspec.plan.factory import StepFactory
from studyspec.plan.settings import ModelSettings
from studyspec.plan.steps import Step

WIDTH = 16
RESAMPLES = 500
WINDOWS = 24
_KEPT = ("quantity", "allowed_use", "detrend", "holdout", "modes", "series", "domain", "indices")


class RehearsalFactory(StepFactory):
    def shaped(self, store: Store) -> Store:
        spec, window = store.spec, store.domain.context + store.domain.horizon
        members = spec.member_names() or ("sim1", "sim2", *spec.holdout)
        stand_in = StoreSpec(
            simulator=spec.simulator
            or Simulator(members=members, seed=store.train.first),  # pairs share their months
            months=None if store.observed else store.train.tail(self._longest_tail + window + WINDOWS),
            **{key: getattr(spec, key) for key in _KEPT},
        )
        return replace(store, spec=stand_in)

    @cached_property
    def _longest_tail(self) -> int:
        """The months that a rung needs for its train tail, besides its training windows."""
        rungs = (run for run in trained_among(self.study.reached_runs()) if run.role == "rung")
        return max((run.spec.select.months for run in rungs if run.selects_on == "train_tail"), default=0)

    def outside(self, run: OutsideRun) -> Step:
        """The file forecasts the real ocean, so the linear model stands in for it, in all folds alike."""
        return self.in_fold(None).baseline("lim", run)

    def model_settings(self, run: TrainedRun, seed: int) -> ModelSettings:
        settings = super().model_settings(run, seed)
        if run.is_estimator:
            return settings
        real = settings.options()[0].protocol
        steps = real.steps and max(2, real.steps.bit_length() - 6)  # different lengths stay different
        unnamed = (
            isinstance(real.sampling, Weighted)
            and not settings.pooled
            and not run.stores[0].spec.member_names()
        )
        protocol = {
            "steps": steps,
            "batch": min(real.batch, 2),
            "validate_every": "epoch" if real.validate_every == "epoch" else 10 * steps or 1,
            "sampling": "balanced" if unnamed else real.sampling,
        }
        model = (
            {"width": WIDTH, "heads": gcd(run.model.heads, WIDTH)}
            if isinstance(run.model, EarthformerSpec)
            else {}
        )
        return settings.model_copy(
            update={
                "protocol": real.model_copy(update=protocol),
                "model": settings.model.model_copy(update=model),
                "weights_sha256": None,
                "vary": {},
            }
        )
