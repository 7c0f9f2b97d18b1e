import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from studyspec.audit.reports import cells, vocabulary
from studyspec.audit.reports.charts.canvas import house_style, shortened
from studyspec.audit.reports.charts.lines import Line, line_panels
from studyspec.audit.reports.document import Style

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
    with house_style():
        (panel,) = line_panels({r"$\frac{$ <b>": [line], "Empty": [Line(line.style, [1], [None])]}, "Lead")
    assert r"$\frac{$ &lt;b&gt;" in panel.svg
