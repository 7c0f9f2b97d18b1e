"""From stored numbers to physical values: fill values, packing and units."""

import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from studyspec.language.schema.stores import StoreSpec
from studyspec.runtime.sources.opening import Unreadable

Values = NDArray[np.float32]
Attributes = Mapping[Hashable, Any]

CELSIUS = "degC"
_ICE_FLAG = -1000.0
_HUGE = 1e19
"""No field reaches this, and the usual undeclared fill values all do."""
_SCALES = {"c": (0.0, 1.0), "k": (273.15, 1.0), "f": (32.0, 5 / 9)}
_SPELLING = re.compile(r"(?:°|deg(?:rees?)?\.?)?[ _]*(c|k|f|celsius|celcius|centigrade|kelvins?|fahrenheit)")
_OCEAN_RANGE, _AIR_RANGE = (-25, 50), (-100, 70)


def is_temperature(units: str) -> bool:
    return _scale(units) is not None


def _scale(units: str) -> str | None:
    match = _SPELLING.fullmatch(units.strip().lower())
    return match[1][0] if match else None


def unpack(raw: NDArray[Any], attributes: Attributes) -> NDArray[np.floating]:
    """CF decoding, in one fixed precision so that a digest outlives library versions. Missing is NaN."""
    flags = [flag for key in ("_FillValue", "missing_value") for flag in _numbers(attributes, key)]
    if raw.dtype.kind == "i" and raw.itemsize == 2 and not flags:
        flags = [-32767]  # what NetCDF leaves in unwritten cells
    missing = np.zeros(raw.shape, bool)
    with np.errstate(over="ignore"):
        for flag in flags:
            missing |= raw == (raw.dtype.type(flag) if raw.dtype.kind == "f" else flag)
    if raw.dtype.kind == "i" and str(attributes.get("_Unsigned")).lower() == "true":
        raw = raw.astype(f"u{raw.itemsize}")
    (scale,), (offset,) = (
        _numbers(attributes, "scale_factor") or [1],
        _numbers(attributes, "add_offset") or [0],
    )
    packed = raw.dtype.kind != "f" or (scale, offset) != (1, 0)
    values = raw.astype(np.float64) * scale + offset if packed else raw.astype(raw.dtype.newbyteorder("="))
    values[missing | (np.abs(values) > _HUGE)] = np.nan
    return values


def _numbers(attributes: Attributes, key: str) -> list[float]:
    try:
        return [float(number) for number in np.ravel(attributes.get(key, []))]
    except ValueError:
        raise Unreadable(f"has a {key} that is not a number. Correct the attribute.") from None


@dataclass(frozen=True)
class Decoder:
    """Turns one variable's stored numbers into values, with temperatures in °C."""

    attributes: Attributes
    stated: str
    """The units, as the spec or else the file gives them."""
    anomaly: bool
    spec: StoreSpec

    @classmethod
    def of(cls, name: str, attributes: Attributes, shared: Attributes, spec: StoreSpec) -> "Decoder":
        units = str(spec.units or attributes.get("units") or shared.get("units") or "").strip()
        if units and spec.quantity == "sst" and not is_temperature(units):
            raise Unreadable(
                f"holds {name} in {units!r}, which is no temperature. "
                "Say what it is with `quantity`, or correct the label with `units`."
            )
        description = f"{name} {attributes.get('long_name')} {attributes.get('standard_name')}"
        return cls(attributes, units, "anom" in description.lower(), spec)

    @property
    def units(self) -> str:
        """The units of the result."""
        return CELSIUS if is_temperature(self.stated) or self.spec.quantity == "sst" else self.stated

    def __call__(self, raw: NDArray[Any], month: str) -> Values:
        if not raw.any():
            raise Unreadable(
                f"holds only zeros in {month}. That month was never written: get the file again."
            )
        values = unpack(raw, self.attributes).astype(np.float32, copy=False)
        self._blank(values, raw)
        return self._blank(self._celsius(values, month), raw) if self.units == CELSIUS else values

    def _blank(self, values: Values, raw: NDArray[Any]) -> Values:
        """Remove the spec's `missing_values`, which packing or a change of units may have blurred."""
        step = sum(_numbers(self.attributes, "scale_factor")) if raw.dtype.kind != "f" else 0
        for flag in self.spec.missing_values:
            values[np.abs(values - np.float32(flag)) <= abs(step) / 2 + 1e-4] = np.nan
        return values

    def _celsius(self, values: Values, month: str) -> Values:
        values[values == _ICE_FLAG] = np.nan
        extremes = float(np.fmin.reduce(values, axis=None)), float(np.fmax.reduce(values, axis=None))
        zero, degree = _SCALES[_scale(self.stated) or ("k" if extremes[1] > 200 else "c")]
        zero *= not self.anomaly
        coldest, warmest = _OCEAN_RANGE if self.spec.quantity in ("sst", "heat") else _AIR_RANGE
        odd = [
            value
            for value in extremes
            if (value - zero) * degree < coldest or (value - zero) * degree > warmest
        ]
        if odd:
            raise Unreadable(self._contradiction(values, odd, month))
        return (values - np.float32(zero)) * np.float32(degree) if (zero, degree) != (0, 1) else values

    def _contradiction(self, values: Values, odd: list[float], month: str) -> str:
        low, high = np.nanmin(values), np.nanmax(values)
        true = "K" if low > 200 and high < 350 else CELSIUS if low > -50 and high < 60 else None
        if len(odd) == 2:
            fix = f"If they are right, set `units: {true}`." if true else "Check its packing and `units`."
            span = f"{low:.4g} to {high:.4g}"
            return f"states the units {self.stated!r}, but its values in {month} run from {span}. {fix}"
        flag = 0 if abs(odd[0]) < 0.01 else odd[0]
        cause = "stores land as 0" if flag == 0 else f"holds the impossible temperature {flag:g}"
        return f"{cause} in {month}. If that marks land or no data, set `missing_values: [{flag:.7g}]`."
