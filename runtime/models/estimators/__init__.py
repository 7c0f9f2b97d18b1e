"""The registry of estimators: models that are fitted in one go, in NumPy."""

from studyspec.language.schema.models import AnalogSpec, PluginSpec, SeasonalLimSpec
from studyspec.runtime.models.estimators import analog, plugged, seasonal
from studyspec.runtime.models.estimators.contract import Estimator

ESTIMATORS: dict[type, Estimator] = {SeasonalLimSpec: seasonal, AnalogSpec: analog, PluginSpec: plugged}
