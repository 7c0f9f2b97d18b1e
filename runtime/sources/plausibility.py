"""Faults that show only over time: jumps that no sea makes, and fill values that pass for data.

Each level and each step is judged before any mean is taken, since a mean would dilute the fault.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from studyspec.errors import InputError
from studyspec.months import Months, month_name
from studyspec.runtime.sources.field_reader import FieldReader, Fields
from studyspec.runtime.sources.timeline import TimeStep
from studyspec.runtime.sources.values import Values

_LARGEST_JUMP = 20
"""In °C. From one month to the next, ERSSTv5 changes by up to 16.5."""
_LARGEST_JUMP_TO_FILL = 10
"""To or from 0 °C, where ERSSTv5 changes by up to 6.4."""
_COLDEST_SEA = -3
_MONTHS_TO_CALL_CONSTANT = 6


class _Sample(NamedTuple):
    step: TimeStep
    values: Values
    """By level and used point."""


class PlausibilityCheck:
    """Give it every step in order, then call `finish`."""

    def __init__(self, first: FieldReader, file: str, months: Months) -> None:
        self._first, self._file, self._months = first, file, months
        shape = len(first.thickness), len(first.crop.used)
        self._low, self._high = np.full((2, *shape), np.nan, np.float32)
        self._months_present = np.zeros(shape, np.int32)
        self._last: _Sample | None = None
        self._wraps, self._large_jumps, self._first_wrap = 0, 0, ""

    def add(self, fields: Fields, reader: FieldReader) -> None:
        steps, values = list(fields.steps), fields.values.take(self._first.crop.used, axis=2)
        np.fmin(self._low, np.fmin.reduce(values), out=self._low)
        np.fmax(self._high, np.fmax.reduce(values), out=self._high)
        months = [self._last.step.month if self._last else -1, *(step.month for step in steps)]
        self._months_present += (~np.isnan(values))[np.diff(months) != 0].sum(axis=0, dtype=np.int32)
        if self._last:
            steps, values = [self._last.step, *steps], np.concatenate([self._last.values[None], values])
        self._check_jumps(Fields(steps, values), reader)
        self._last = _Sample(steps[-1], values[-1])

    def finish(self) -> None:
        self._check_constants()
        # In a real field, the larger a jump the rarer it is. Wrapping makes the very largest common.
        if self._wraps > self._large_jumps:
            raise InputError(self._first_wrap)

    def _check_jumps(self, fields: Fields, reader: FieldReader) -> None:
        jumps, span = np.abs(np.diff(fields.values, axis=0)), reader.decoder.packed_span
        if reader.decoder.is_sea_temperature and (large := jumps > _LARGEST_JUMP_TO_FILL).any():
            fill = _looks_like_fill(fields.values)
            if (impossible := large & (fill[1:] | fill[:-1] | (jumps > _LARGEST_JUMP))).any():
                raise InputError(_explain_jump(fields, impossible, reader))
        if large_count := np.count_nonzero(jumps > span / 3):
            wraps = jumps > span * 2 / 3
            if wraps.any() and not self._wraps:
                self._first_wrap = _explain_jump(fields, wraps, reader)
            self._wraps += int(wraps.sum())
            self._large_jumps += int(large_count - wraps.sum())

    def _check_constants(self) -> None:
        """Land or sea floor in disguise is a value that never changes, and is 0 or colder than any sea."""
        low, zero = self._low, _is_zero(self._low)
        conspicuous = zero.mean() > 0.01 and np.nanmedian(low[0]) > 15
        lasting = self._months_present >= _MONTHS_TO_CALL_CONSTANT
        suspect = (low == self._high) & np.where(lasting, zero | (low < _COLDEST_SEA), zero & conspicuous)
        if suspect.any():
            at, what = int(suspect.argmax()), "land" if suspect[0].any() else "levels under the sea floor"
            value = float(low.flat[at])
            raise InputError(
                f"{self._file} stores {what} as {0 if zero.flat[at] else value:g}: {suspect.sum()} points, "
                f"such as {_place(at, self._first)}, hold nothing else in {self._months}. "
                f"Set {self._first.decoder.setting_to_mask([value])}."
            )


def _is_zero(values: Values) -> NDArray[np.bool_]:
    return np.abs(values) < 0.006  # packing may have blurred it


def _looks_like_fill(values: Values) -> NDArray[np.bool_]:
    return _is_zero(values) | (values < 2 * _COLDEST_SEA)


def _place(at: int, reader: FieldReader) -> str:
    level, point = divmod(at, len(reader.crop.used))
    return reader.place(level, int(reader.crop.used[point]))


def _explain_jump(fields: Fields, faulty: NDArray[np.bool_], reader: FieldReader) -> str:
    """Of the first jump's values, blame one that looks like a fill value, or else the more unusual."""
    first, at = divmod(int(faulty.argmax()), faulty[0].size)
    before, now = (_Sample(fields.steps[step], fields.values[step]) for step in (first, first + 1))
    decoder, usual = reader.decoder, np.nanmedian(now.values[at // len(reader.crop.used)])

    def is_fill(sample: _Sample) -> bool:
        return decoder.is_sea_temperature and bool(_looks_like_fill(sample.values).flat[at])

    good, bad = sorted((before, now), key=lambda one: (is_fill(one), abs(one.values.flat[at] - usual)))
    value, other, units = bad.values.flat[at], good.values.flat[at], decoder.units.replace("degC", "°C")
    fault = (
        f"{bad.step.file} holds {f'{value:.4g} {units}'.strip()} in {month_name(bad.step.month)} at "
        f"{_place(at, reader)}, but {other:.4g} one step {'before' if bad is now else 'later'}."
    )
    mask = f"If that value means no data, set {decoder.setting_to_mask([value])}."
    if abs(value - other) <= decoder.packed_span * 2 / 3:
        return f"{fault} No sea changes so fast. {mask} Otherwise get the file again."
    return (
        f"{fault} {f'{mask} Otherwise its' if is_fill(bad) else 'Its'} packed integers have wrapped round, "
        "as happens when merged files keep the first one's packing. "
        "Point `path` at the original files, or merge them again without packing."
    )
