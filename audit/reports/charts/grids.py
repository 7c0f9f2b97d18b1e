"""Panels of coloured cells: maps, and calendar month against lead."""

import base64
import io
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from studyspec.audit.reports.charts.axis import Axis, round_values
from studyspec.audit.reports.charts.canvas import INK, Axes, Canvas, rectangle
from studyspec.audit.reports.document import Panel
from studyspec.audit.statistics.records import Array
from studyspec.language.schema.domain import Domain

# Cynthia Brewer's RdBu, reversed, and YlOrBr.
_DIVERGING = bytes.fromhex("053061 2166ac 4393c3 92c5de d1e5f0 f7f7f7 fddbc7 f4a582 d6604d b2182b 67001f")
_SEQUENTIAL = bytes.fromhex("ffffe5 fff7bc fee391 fec44f fe9929 ec7014 cc4c02 993404 662506")
_MISSING = 0xB3
_MAP_WIDTH, _BELOW, _PIXELS = 123, 42, 360
_MONTHS: dict[float, str] = {1: "Jan", 4: "Apr", 7: "Jul", 10: "Oct"}


@dataclass(frozen=True)
class Scale:
    label: str
    low: float
    high: float

    @classmethod
    def of(cls, label: str, *fields: Array, centred: bool = False) -> "Scale":
        """One scale for all the fields, which clips none of them."""
        values = np.abs(np.concatenate([field[np.isfinite(field)] for field in fields]))
        high = float(values.max(initial=0)) or 1.0
        return cls(label, -high if centred else 0.0, high)

    def colours(self, values: Array) -> NDArray[np.uint8]:
        """Red, green and blue along a new last axis."""
        stops = np.frombuffer(_DIVERGING if self.low else _SEQUENTIAL, np.uint8).reshape(-1, 3)
        at = np.linspace(self.low, self.high, len(stops))
        mixed = np.stack([np.interp(values, at, channel) for channel in stops.T], axis=-1)
        return np.asarray(np.nan_to_num(mixed, nan=_MISSING).round(), np.uint8)


def map_panel(title: str, field: Array, scale: Scale, domain: Domain) -> Panel:
    (south, north), (west, east) = domain.lat, domain.lon
    height = float(np.clip(round(_MAP_WIDTH * (north - south) / (east - west)), 36, 130))
    x, y = _degrees(west, east, 4, "EW"), _degrees(south, north, 3, "NS")
    axes = _cells(title, field[::-1], scale, x, y, height)
    for box in (box for index in domain.scored_indices().values() for box in index.boxes):
        start = west + (box.lon[0] - west) % 360
        axes.line(rectangle((start, start + box.lon[1] - box.lon[0]), box.lat), INK, 0.5)
    return axes.canvas.panel()


def calendar_panel(title: str, values: Array, scale: Scale, dots: NDArray[np.bool_] | None = None) -> Panel:
    """`values` is (calendar month, lead)."""
    leads = Axis.between(0.5, values.shape[1] + 0.5, "Lead (months)", whole=True)
    axes = _cells(title, values, scale, leads, Axis(12.5, 0.5, _MONTHS), 54)
    if dots is not None:
        axes.marks([(lead + 1, month + 1) for month, lead in np.argwhere(dots)], "speck", INK)
    return axes.canvas.panel()


def _cells(title: str, values: Array, scale: Scale, x: Axis, y: Axis, height: float) -> Axes:
    below = _BELOW + (9 if x.label else 0)
    canvas = Canvas(title, below + height + 15)
    axes = canvas.axes(x, y, bottom=below, height=height)
    bar = canvas.axes(Axis.between(scale.low, scale.high, scale.label), Axis(0, 1), bottom=23, height=4)
    _fill(axes, scale.colours(values))
    _fill(bar, scale.colours(np.linspace(scale.low, scale.high, _PIXELS)[None]))
    return axes


def _fill(axes: Axes, colours: NDArray[np.uint8]) -> None:
    """Each cell takes several pixels, since viewers blur an image that they enlarge."""
    times = max(1, _PIXELS // max(colours.shape))
    image = base64.b64encode(_png(colours.repeat(times, axis=0).repeat(times, axis=1))).decode()
    axes.canvas.parts.append(
        f'<image x="{axes.left}" y="{axes.base - axes.height:g}" width="{axes.width}" '
        f'height="{axes.height:g}" preserveAspectRatio="none" href="data:image/png;base64,{image}"/>'
    )
    axes.line(rectangle((axes.x.start, axes.x.end), (axes.y.start, axes.y.end)), INK, 0.5)


def _png(pixels: NDArray[np.uint8]) -> bytes:
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def _degrees(low: float, high: float, most: int, sides: str) -> Axis:
    values = round_values(low, high, most, (1, 2, 3, 6, 10), whole=False)
    return Axis(low, high, {value: degrees(value, sides) for value in values})


def degrees(value: float, sides: str) -> str:
    """Such as `170°W`. `sides` is `EW` or `NS`."""
    value = (value + 180) % 360 - 180
    return f"{abs(value):g}°{'' if abs(value) in (0, 180) else sides[int(value < 0)]}"
