"""From stored numbers to physical values: fill values, packing and units."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from studyspec.language.schema.stores import StoreSpec
from studyspec.months import month_name
from studyspec.runtime.sources.opening import Unreadable

Values = NDArray[np.float32]
Attributes = Mapping[Hashable, Any]
Place = Callable[[int, int], str]
"""Says where a level and a point lie."""
Tally = Counter[tuple[float, bool]]
"""How often each code stood among the values, and whether it was taken as missing."""

CELSIUS = "degC"
_BY_VALUE = "auto"
_ICE_FLAG = -1000.0
_HUGE = 1e19
"""No field reaches this, and the usual undeclared fill values all do."""
_SCALES = {"c": (0.0, 1.0), "k": (273.15, 1.0), "f": (32.0, 5 / 9)}
_SPELLING = re.compile(r"(?:°|deg(?:rees?)?\.?)?[ _]*(c|k|f|celsius|celcius|centigrade|kelvins?|fahrenheit)")
_OCEAN_RANGE, _AIR_RANGE = (-25, 50), (-100, 70)
_MOST_FILL_VALUES = 3


def is_temperature(units: str) -> bool:
    return units == _BY_VALUE or _scale(units) is not None


def _scale(units: str) -> str | None:
    match = _SPELLING.fullmatch(units.strip().lower())
    return match[1][0] if match else None


def in_celsius(values: Values, units: str) -> Values:
    """Indices and forecasts seldom say whether they are anomalies, so their size does."""
    scale = "k" if units == _BY_VALUE else _scale(units) or "c"
    if scale == "c":
        return values
    zero, degree = _SCALES[scale]
    absolute = np.count_nonzero(values > zero / 2) > np.count_nonzero(values <= zero / 2)
    return (values - np.float32(zero * absolute)) * np.float32(degree)


def stated_units(dataset: xr.Dataset, name: str) -> str:
    return str(dataset.variables[name].attrs.get("units") or dataset.attrs.get("units") or "").strip()


def resolution(attributes: Attributes, dtype: np.dtype[Any]) -> float:
    """The step between packed values."""
    return abs(sum(_numbers(attributes, "scale_factor"))) if dtype.kind != "f" else 0


def unpack(raw: NDArray[Any], attributes: Attributes, tally: Tally | None = None) -> NDArray[np.floating]:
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
    missing |= np.abs(values) > _HUGE
    if tally is not None:
        codes, counts = np.unique(raw[missing], return_counts=True)
        tally.update({(float(code), True): int(count) for code, count in zip(codes, counts, strict=True)})
    values[missing] = np.nan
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
    dtype: np.dtype[Any]
    stated: str
    """The units, as the spec or else the file gives them."""
    anomaly: bool
    spec: StoreSpec

    @classmethod
    def of(cls, dataset: xr.Dataset, name: str, spec: StoreSpec) -> "Decoder":
        attributes, dtype = dataset.variables[name].attrs, dataset.variables[name].dtype
        units = (spec.units or stated_units(dataset, name)).strip()
        if units and spec.quantity == "sst" and not is_temperature(units):
            raise Unreadable(
                f"holds {name} in {units!r}, which is no temperature. "
                "Say what it is with `quantity`, or correct the label with `units`."
            )
        description = f"{name} {attributes.get('long_name')} {attributes.get('standard_name')}"
        return cls(attributes, dtype, units, "anom" in description.lower(), spec)

    @property
    def units(self) -> str:
        """The units of the result."""
        return CELSIUS if is_temperature(self.stated) or self.spec.quantity == "sst" else self.stated

    @property
    def is_sea_temperature(self) -> bool:
        return self.units == CELSIUS and self.spec.quantity in ("sst", "heat")

    @property
    def packed_span(self) -> float:
        """The width of the range that packed integers can hold, in the units of the result."""
        degree = _SCALES[_scale(self.stated) or "c"][1]
        return self._resolution * 2.0 ** (8 * self.dtype.itemsize) * degree or np.inf

    @property
    def _resolution(self) -> float:
        return resolution(self.attributes, self.dtype)

    def __call__(self, raw: NDArray[Any], months: NDArray[np.int_], place: Place) -> Values:
        """Decode (step, level, point) numbers."""
        if len(blank := months[~raw.any(axis=(1, 2))]):
            raise Unreadable(
                f"holds only zeros in {month_name(blank[0])}. "
                "That month was never written: get the file again."
            )
        values = self._unpacked(raw)
        return self._masked(self._celsius(values, months, place)) if self.units == CELSIUS else values

    def means_missing(self, stored: Any) -> bool:
        return bool(np.isnan(self._unpacked(np.array([stored], self.dtype))).all())

    def setting_to_mask(self, values: Iterable[Any]) -> str:
        """The `missing_values` that mask these values as well as those already masked."""
        flags = [*self.spec.missing_values, *(self._shortest_flag(float(value)) for value in values)]
        return f"`missing_values: [{', '.join(f'{flag + 0:.15g}' for flag in flags)}]`"

    def _shortest_flag(self, value: float) -> float:
        roundings = (round(value, digits) for digits in range(8))
        return next((flag for flag in roundings if abs(value - flag) <= self._tolerance(flag)), value)

    def _tolerance(self, flag: float) -> float:
        """Packing or a change of units may blur a flag. Deep polar water is often truly next to 0 °C."""
        return self._resolution / 2 + (0 if self.spec.depth_mean and flag == 0 else 1e-4)

    def _unpacked(self, raw: NDArray[Any]) -> Values:
        return self._masked(unpack(raw, self.attributes).astype(np.float32, copy=False))

    def _masked(self, values: Values) -> Values:
        for flag in self.spec.missing_values:
            values[np.abs(values - np.float32(flag)) <= self._tolerance(flag)] = np.nan
        return values

    def _celsius(self, values: Values, months: NDArray[np.int_], place: Place) -> Values:
        values[values == _ICE_FLAG] = np.nan
        stated = _scale(self.stated)
        zero, degree = map(np.float32, _SCALES[stated or "k"])
        is_shifted = True if stated else _like_kelvin(values).any(axis=(1, 2), keepdims=True)
        celsius = values if stated == "c" else (values - zero * is_shifted * (not self.anomaly)) * degree
        coldest, warmest = _OCEAN_RANGE if self.is_sea_temperature else _AIR_RANGE
        if (impossible := (celsius < coldest) | (celsius > warmest)).any():
            step = impossible.any(axis=(1, 2)).argmax()
            raise Unreadable(self._explain(values[step], impossible[step], month_name(months[step]), place))
        return celsius

    def _explain(self, values: Values, impossible: NDArray[np.bool_], month: str, place: Place) -> str:
        """Wrong units spoil most of the distinct values. A fill value is just one, however common."""
        odd, sound = np.unique(values[impossible]), np.unique(values[~impossible & ~np.isnan(values)])
        where = place(*divmod(int(impossible.argmax()), values.shape[1]))
        first = values.flat[impossible.argmax()]
        if len(odd) > len(sound):
            return (
                f"{'is given' if self.spec.units else 'states'} the units {self.stated!r}, but its values in "
                f"{month} run from {odd[0]:.4g} to {odd[-1]:.4g}, with {first:.4g} at {where}. "
                f"{self._units_advice(float(np.median(odd)))}"
            )
        cause = "stores land as 0" if abs(first) < 0.01 else f"holds the impossible temperature {first:g}"
        fault = f"{cause} in {month} at {where}"
        if len(odd) > _MOST_FILL_VALUES:
            return f"{fault}, and {len(odd) - 1} other impossible values. Get the file again."
        return f"{fault}. If that marks land or no data, set {self.setting_to_mask(odd)}."

    def _units_advice(self, usual: float) -> str:
        """A fixed unit would be wrong for other months or members, if only some are mislabelled."""
        kelvin = _like_kelvin(np.array(usual)) and not self.anomaly
        if self.stated != _BY_VALUE and (kelvin or _OCEAN_RANGE[0] < usual < _OCEAN_RANGE[1]):
            return "If the values are right, set `units: auto`, which tells kelvin from °C in each month."
        return "Check its packing, or give the true `units`, for the store or for this one of its `members`."


def _like_kelvin(values: NDArray[Any]) -> NDArray[np.bool_]:
    return (values > 200) & (values < 350)
