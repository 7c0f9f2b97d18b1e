import base64
import io
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from studyspec.audit.reports import cells, vocabulary
from studyspec.audit.reports.charts.axis import Axis
from studyspec.audit.reports.charts.canvas import shortened
from studyspec.audit.reports.charts.grids import Scale, calendar_panel
from studyspec.audit.reports.charts.lines import Line, line_panels
from studyspec.audit.reports.document import Basis, Style, Table

seeded = settings(derandomize=True, max_examples=60, deadline=None)


@seeded
@given(st.floats(-1e9, 1e9, allow_subnormal=False).filter(bool))
def test_a_printed_difference_keeps_its_sign_and_never_reads_as_zero(value):
    text = cells.signed(value)
    read = float(text.replace("−", "-"))
    assert "-" not in text and text[0] == ("+" if value > 0 else "−")
    assert read != 0 and abs(read - value) <= max(5.1e-5 * (abs(value) >= 1e-4), 0.05 * abs(value))


@pytest.mark.parametrize("value", [None, float("nan"), float("inf")])
def test_an_undefined_value_is_a_dash_and_exports_as_nothing(value):
    assert (cells.cell(value).text, cells.cell(value).data) == ("—", (None,))


@seeded
@given(st.lists(st.integers(), max_size=40), st.integers(1, 9))
def test_batches_are_even_and_lose_nothing(items, most):
    found = list(vocabulary.batches(items, most))
    sizes = [len(batch) for batch in found] or [1]
    assert [item for batch in found for item in batch] == items
    assert 0 < min(sizes) <= max(sizes) <= min(most, min(sizes) + 1)


def test_a_long_name_keeps_both_its_ends():
    assert shortened("pretrained_on_everything_v7", 12) == "pretra…ng_v7"
    assert shortened("pretrained_v7 − pretrained_v6", 19) == "pret…_v7 − pret…_v6"


def test_text_in_a_panel_is_neither_mathematics_nor_markup():
    line = Line(Style("#000000"), [1, 2], [0.5, 1.0])
    (panel,) = line_panels({r"$\frac{$ <b>": [line], "Empty": [Line(line.style, [1], [None])]}, "Lead")
    assert r"$\frac{$ &lt;b&gt;" in panel.svg


@seeded
@given(st.lists(st.floats(-1e6, 1e6).map(lambda value: round(value, 9)), min_size=1), st.booleans())
def test_an_axis_holds_every_value_and_has_distinct_labels(values, whole):
    axis = Axis.over([None, *values], whole=whole)
    assert axis.start < min(values) <= max(values) < axis.end
    assert 1 <= len(set(axis.ticks.values())) == len(axis.ticks) <= 6
    assert all(0 <= axis.share(tick) <= 1 for tick in axis.ticks)


def test_a_line_breaks_where_its_value_is_undefined():
    (panel,) = line_panels({"Gap": [Line(Style("#123456"), range(5), [0, 1, None, 1, 0])]}, "Lead")
    (path,) = re.findall('d="([^"]*)" fill="none" stroke="#123456"', panel.svg)
    assert re.sub("[^ML]", "", path) == "MLML"


def test_cells_run_down_from_january_with_blue_below_zero_and_grey_for_none():
    values = np.zeros((12, 2))
    values[0], values[11, 0] = (-1, 1), np.nan
    svg = calendar_panel("Cells", values, Scale("Difference", -1, 1)).svg
    pixels = np.array(Image.open(io.BytesIO(base64.b64decode(re.findall('base64,([^"]*)', svg)[0]))))
    corners = [bytes(pixels[row, column]).hex() for row in (0, -1) for column in (0, -1)]
    assert corners == ["053061", "67001f", "b3b3b3", "f7f7f7"]


def test_a_table_drops_an_empty_column_and_prints_no_backtick():
    table = Table("Title", "", Basis(), ("Run", "Empty", "Score"), [["`a`", None, 1.0], ["b", None, None]])
    assert table.headings == ["Run", "Score"] and table.rows[0][0].text == "a"
