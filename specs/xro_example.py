"""The extended nonlinear recharge oscillator of Zhao et al. (2024), as a plugged-in estimator.

It needs the `xro` package (CC BY 4.0), from the extra `xro`. Its first two indices must be ENSO's
temperature and heat content. Write `type: xro_example:Xro`, with `representation: indices`.
"""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from XRO import XRO

from studyspec.runtime.representations.geometry import Geometry

Array = NDArray[Any]
_RUNAWAY = 10  # in standard deviations of the field or series


class Xro:
    """Its keywords are the spec's settings. By default it has the quadratic terms of ENSO's temperature."""

    def __init__(
        self,
        geometry: Geometry,
        harmonics: int = 2,
        enso_terms: Sequence[str] = ("T2", "TH"),
        quadratic: Sequence[str] = (),
    ) -> None:
        self.geometry, self.names = geometry, list(geometry.inputs)
        self.model = XRO(ncycle=12, ac_order=harmonics)
        self.terms = {"maskNT": list(enso_terms), "maskb": list(quadratic)}

    def fit(self, contexts: Array, targets: Array, month: Array) -> None:
        """The windows are consecutive, so their last months are the record. NaN fills the gaps of a fold."""
        states = self._windows(contexts)
        follows = np.r_[False, (states[1:, -2] == states[:-1, -1]).all(axis=1)]
        steps = np.where(follows, 1, 12 + (month - np.roll(month, 1)) % 12)
        positions = month[0] - 1 + np.cumsum(steps) - steps[0]
        record = np.full((positions[-1] + 1, len(self.names)), np.nan)
        record[positions] = states[:, -1]
        # XRO counts its seasons from the first month.
        first_january = next(at for at in positions if at % 12 == 0)
        self.record = self._dataset(record[first_january:], 1)
        self.nonlinear, self.linear = self._fitted(**self.terms), None

    def predict(self, contexts: Array, month: Array) -> Array:
        states = self._windows(contexts)[:, -1]
        return np.stack([self._forecast(state, own) for state, own in zip(states, month, strict=True)])

    def _forecast(self, state: Array, month: int) -> Array:
        """On a short record the quadratic terms can run away. The linear XRO then forecasts that start."""
        forecast = self._integrated(self.nonlinear, state, month)
        if not (abs(forecast) < _RUNAWAY).all():
            self.linear = self.linear or self._fitted()
            return self._integrated(self.linear, state, month)
        return forecast

    def _fitted(self, **terms: list[str]) -> Any:
        with warnings.catch_warnings(action="ignore"):  # XRO calls xarray in ways that it has deprecated
            return self.model.fit_matrix(self.record, **terms)

    def _integrated(self, fitted: Any, state: Array, month: int) -> Array:
        start = self._dataset(state[None], month)
        with warnings.catch_warnings(action="ignore"):
            found = self.model.reforecast(fitted, start, n_month=self.geometry.horizon, noise_type="zero")
        return np.transpose([found[name].to_numpy().ravel()[1:] for name in self.geometry.outputs])

    def _windows(self, contexts: Array) -> Array:
        return contexts.reshape(len(contexts), *self.geometry.input_shape)

    def _dataset(self, values: Array, first_month: int) -> xr.Dataset:
        time = np.datetime64(f"2000-{first_month:02d}") + np.arange(len(values))
        return xr.Dataset(
            {name: ("time", own) for name, own in zip(self.names, values.T, strict=True)},
            {"time": time.astype("datetime64[s]")},
        )
