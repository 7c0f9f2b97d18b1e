"""The registry of forecasters. Only a network needs torch."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from safetensors.numpy import load_file

from studyspec.baselines import BASELINES
from studyspec.language.schema.models import SeasonalLimSpec
from studyspec.plan.settings import EstimatorSettings
from studyspec.plan.summaries import EstimatorSummary, ModelSummary
from studyspec.runtime.evaluation.combination import combination
from studyspec.runtime.evaluation.outside import outside_forecaster
from studyspec.runtime.evaluation.setup import Setup
from studyspec.runtime.evaluation.spread import PastErrors, climatology, with_noise
from studyspec.runtime.evaluation.windows import Forecast, Forecaster, Forecasts, Windows
from studyspec.runtime.models.estimators import ESTIMATORS
from studyspec.runtime.models.estimators.contract import FittedEstimator
from studyspec.runtime.representations.encoding import Encoding
from studyspec.runtime.stores.series import open_stores, side_by_side, under

_DRESSING_REACH = 1  # a third of the fitted years gives few errors, so the neighbouring months' count too


def forecaster_for(setup: Setup) -> Forecaster:
    return _FORECASTERS.get(setup.kind, _baseline)(setup)


def _baseline(setup: Setup) -> Forecaster:
    baseline = BASELINES[setup.kind]
    fitted = load_file(setup.model.path(setup.model.summary(ModelSummary).best.file)) if baseline.fit else {}
    patterns = fitted.pop("patterns", None)

    def on(windows: Windows) -> Forecasts:
        contexts, horizon = windows.split(windows.anomalies)[0], windows.domain.horizon

        def forecast(batch: slice) -> Forecast:
            values = baseline.forecast(contexts[batch], windows.issued[batch], horizon, **fitted)[:, None]
            if patterns is None:
                return windows.of_outputs(values, (), batch)
            return windows.of_amplitudes(values, patterns, batch)

        return forecast

    return {None: on, "noise": with_noise(on, setup), "years": climatology(setup)}[baseline.spread]


def _estimator(setup: Setup) -> Forecaster:
    model = setup.model
    settings = model.settings(EstimatorSettings).with_option(model.summary(EstimatorSummary).chosen)
    forecaster = fitted_estimator(
        Encoding(settings, setup.inputs.get("modes", ())), FittedEstimator.read(model)
    )
    return with_noise(forecaster, setup) if isinstance(settings.model, SeasonalLimSpec) else forecaster


def fitted_estimator(encoding: Encoding, fitted: FittedEstimator) -> Forecaster:
    predict = ESTIMATORS[type(encoding.settings.model)].predictor(encoding, fitted)

    def on(windows: Windows) -> Forecasts:
        contexts, scale = windows.split(encoding.features(windows.series))[0], encoding.scale(windows.series)

        def forecast(batch: slice) -> Forecast:
            with np.errstate(over="ignore"):  # what is not finite is refused later, with its cause
                outputs = predict(contexts[batch], windows.issued[batch]).astype(np.float32) * scale
            if encoding.decoder is None:
                return windows.of_outputs(outputs, encoding.indices, batch)
            return windows.of_amplitudes(outputs, encoding.decoder, batch)

        return forecast

    return on


def _network(setup: Setup) -> Forecaster:
    from studyspec.runtime.evaluation.network import network_forecaster

    return network_forecaster(setup)


def _combined(setup: Setup) -> Forecaster:
    mean = _joined(setup)
    if "errors.fit" not in setup.inputs:
        return mean
    earlier = replace(setup, inputs=under(setup.inputs, "errors"), spread=None)

    def on(windows: Windows) -> Forecasts:
        past = [Windows(one, windows.domain) for one in side_by_side(open_stores(earlier.inputs, "scored"))]
        errors = PastErrors.of(_joined(earlier), past, with_fields=setup.spread == "field")
        return errors.around(mean(windows), windows, _DRESSING_REACH)

    return on


def _joined(setup: Setup) -> Forecaster:
    parts = [
        replace(setup, kind=one.forecaster, inputs=under(setup.inputs, position))
        for position, one in enumerate(setup.realizations)
    ]
    return combination(
        [(forecaster_for(part), part.inputs) for part in parts], [one.run for one in setup.realizations]
    )


_FORECASTERS: dict[str, Callable[[Setup], Forecaster]] = {
    "network": _network,
    "estimator": _estimator,
    "outside": outside_forecaster,
    "combined": _combined,
}
