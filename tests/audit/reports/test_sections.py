import json
from unittest import mock

import numpy as np
import pytest

from studyspec.audit.reports.compose import study_report
from studyspec.audit.reports.context import ReportContext, styles_for
from studyspec.audit.reports.document import Captioned, Figure, Table
from studyspec.audit.reports.markup import to_html
from studyspec.audit.reports.render import html_text
from studyspec.audit.reports.sections import fields, forests
from support.reports import PLAIN, evidence_of, records, tables, visible


def context_of(folder):
    evidence = evidence_of(folder)
    return ReportContext(evidence, styles_for([evidence]))


def test_tiers_stand_in_separate_sections_and_none_is_empty(rich_report):
    sections = rich_report.parts[0].sections
    tiered = [(s.number, s.title.partition(",")[0], s.tier.partition(":")[0]) for s in sections if s.tier]
    assert tiered[:6] == [
        ("2", "Validation", "E3-VAL"),
        ("3", "Sealed test", "E4a-TEST"),
        ("A", "Further scores", "E3-VAL"),
        ("B", "Further scores", "E4a-TEST"),
        ("C", "Held-out members", "E2-SIM"),
        ("D", "Selection on the last train months", "E1-TRAIN"),
    ]
    headings = [(s.title, s.tier) for s in sections] + [
        b.text for b in rich_report.blocks() if b.kind == "heading"
    ]
    assert len(set(headings)) == len(headings)
    assert all(section.blocks and section.blocks[-1].kind != "heading" for section in sections)
    for block in rich_report.blocks():
        assert not isinstance(block, Table) or block.rows
        assert not isinstance(block, Figure) or block.panels


def test_whatever_rests_on_the_simulator_says_so(rich_report):
    sections = {section.number: section for section in rich_report.parts[0].sections}
    validation, held_out = sections["2"], sections["C"]
    assert all("synthetic data" in str(block.basis) for block in held_out.blocks)
    bases = {block.title: str(block.basis) for block in validation.blocks if isinstance(block, Captioned)}
    assert bases["Differences in `first`"] == "E3-VAL; `net` learnt partly from synthetic data"
    assert bases["Differences in `aside`"] == "E3-VAL"


def test_twins_split_the_difference_into_input_and_lineage(rich, rich_report):
    (whole,), (parts,) = (
        tables(rich_report, f"{title} in `first`") for title in ("Differences", "Input and lineage effects")
    )
    primary = [row for row in records(whole) + records(parts) if row["Metric"].endswith("primary")]
    total, by_input, by_lineage = (row["Difference"] for row in primary)
    assert [row["Comparison"] for row in primary[1:]] == [
        "Input effect: net − net_blind",
        "Lineage effect: net_blind − persistence",
    ]
    assert by_input + by_lineage == pytest.approx(total)
    where = "consultation = 'first' AND candidate = 'net' AND reference = 'persistence' AND role = 'primary'"
    (row,) = rich.sql(f"SELECT * FROM comparisons WHERE {where}")
    assert primary[0]["Percentile interval"] == (row["percentile_low"], row["percentile_high"])
    assert primary[0]["Calibrated interval"] == (row["calibrated_low"], row["calibrated_high"])


def test_the_final_test_counts_windows_and_leads(rich, rich_report):
    def count(key, ours, theirs):
        tested = "window_stats WHERE run = 'net' AND split = 'test'"
        found = rich.column(f"SELECT avg({ours}) < avg({theirs}) FROM {tested} GROUP BY {key}")
        return f"{sum(found)} of {len(found)}"

    rows = records(tables(rich_report, "Every test score of the field")[-1])
    (found,) = (row for row in rows if row["Run"] == "net")
    assert found["Windows beating persistence"] == count("issued", "mse", "persistence_mse")
    assert found["Leads beating zero"] == count("lead", "mse", "observed_square")


def test_held_out_members_are_scored_one_by_one(rich, rich_report):
    (table,) = tables(rich_report, "Scores on `sim`")
    found = {row["Member"]: row["Field RMSE (°C)"] for row in records(table) if row["Run"] == "simulated"}
    query = "SELECT member, sqrt(avg(mse)) AS rmse FROM window_stats WHERE run = 'simulated' GROUP BY member"
    expected = {row["member"]: row["rmse"] for row in rich.sql(query)}
    assert set(expected) == {"sim3", "sim4"}
    assert {member: found[member] for member in expected} == pytest.approx(expected)


def test_masked_diagnostics_run_from_step_zero_to_the_selected_step(rich, rich_report):
    (table,) = tables(rich_report, "Reconstruction of hidden values")
    found = {row["Store"]: row["Hidden MSE†"] for row in records(table)}
    (best,) = rich.column("SELECT step FROM checkpoints WHERE run = 'hidden' AND selector = 'best'")
    where = f"run = 'hidden' AND metric = 'hidden_mse' AND member = 'old' AND step IN (0, {best})"
    assert list(found) == ["sst", "old (synthetic)", "pooled"]
    assert list(found["old (synthetic)"]) == rich.column(
        f"SELECT value FROM training WHERE {where} ORDER BY step"
    )
    assert "not comparable" in table.caption


def test_thresholds_are_drawn_on_the_side_where_they_apply(rich):
    context = context_of(rich)
    result = next(result for result in context.evidence.consultations if result.name == "first")
    with mock.patch.object(forests, "forest_panel") as draw:
        list(forests.forests(context, result))
    found = {call.args[0]: [estimate.threshold for estimate in call.args[2]] for call in draw.call_args_list}
    assert found == {
        "Field RMSE (°C), primary": [-0.001, None, None],
        "Window ACC, guard": [-0.25, None, None],
    }


def test_maps_and_calendar_cells_add_up_to_the_scores(rich):
    context = context_of(rich)
    (group,) = context.groups("test")
    with mock.patch.object(fields, "map_panel") as maps, mock.patch.object(fields, "calendar_panel") as cells:
        list(fields.errors(context, group))
    seeds = "FROM window_stats WHERE run IN ('net', 'net#2') AND split = 'test'"
    field = maps.call_args_list[0].args[1]
    area = np.cos(np.deg2rad(group.domain.latitudes()))[:, None] * np.isfinite(field)
    (mse,) = rich.column(f"SELECT avg(mse) {seeds}")
    assert np.isnan(field).any()
    assert np.nansum(field**2 * area) / area.sum() == pytest.approx(mse, rel=1e-4)
    march = rich.column(f"SELECT sqrt(avg(mse)) {seeds} AND lead = 2 AND issued LIKE '%-01' GROUP BY run")
    assert len(march) == 2 and cells.call_args_list[0].args[1][2, 1] == pytest.approx(np.mean(march))


def test_the_trail_holds_full_hashes_and_the_command_that_verifies(rich, rich_report):
    hashes = {row["Item"]: row["SHA-256"] for row in records(tables(rich_report, "Hashes")[0])}
    (sha256,) = rich.column("SELECT sha256 FROM checkpoints WHERE run = 'net' AND selector = 'best'")
    assert hashes["Checkpoint net"] == sha256
    assert [row["Hash"] for row in records(tables(rich_report, "The ledger")[0])] == [
        e["hash"] for e in rich.ledger()
    ]
    assert (
        list(rich_report.blocks())[-1].text == f"studyspec verify --ledger-head {rich.ledger()[-1]['hash']}"
    )


def test_a_run_keeps_its_colour(rich_report):
    styles = {}
    for figure in (block for block in rich_report.blocks() if isinstance(block, Figure)):
        for run, style in figure.legend.items():
            assert " − " in run or styles.setdefault(run, style) == style
            assert any(style.colour in panel.svg for panel in figure.panels)
    assert len({styles[run] for run in ("net", "net_blind", "simulated", "hidden", "lim", "zero")}) == 6


@pytest.mark.usefixtures("no_reports")
@pytest.mark.parametrize("indices", [{}, {"west": {"lat": [-10, 10], "lon": [130, 160]}}])
def test_a_domain_without_nino34_never_mentions_it(plain, indices):
    plain.edit("lat: [-20, 20]", f"lat: [-20, 20], lon: [120, 180], indices: {json.dumps(indices)}")
    plain.run("execute")
    text = visible(html_text(evidence_of(plain)))
    assert "Niño" not in text and "nino34" not in text
    assert ("West anomaly, forecast and observed" in text) == bool(indices)


@pytest.mark.usefixtures("no_reports")
def test_an_index_forecast_from_a_file_is_unaudited_and_has_no_maps(plain):
    months = [f"{year}-{month:02d}" for year in range(2006, 2010) for month in range(1, 13)][3:-4]
    values = np.random.default_rng(0).normal(size=(len(months), 4))
    lines = [f"{month},{lead + 1},{values[n, lead]}" for n, month in enumerate(months) for lead in range(4)]
    plain.write("\n".join(["init,lead,nino34", *lines]), name="theirs.csv")
    plain.write(
        PLAIN.replace("[lim], thresholds: adoption", "[theirs], thresholds: index").replace(
            "thresholds:\n", "thresholds:\n  index: {primary: {metric: nino34_corr}}\n"
        ),
        "forecasts:\n  theirs: {path: theirs.csv, init: last_observed, first_lead: 1}\n",
        "case_studies: {event: 2008-01..2008-06}\n",
    )
    plain.run("execute")
    report = study_report(evidence_of(plain))
    figures = [block.title for block in report.blocks() if isinstance(block, Figure)]
    (scores,) = tables(report, "Scores over")
    assert "Error by place" not in figures and "Error by target month and lead" in figures
    assert scores.headings[1:3] == ["Niño-3.4 correlation", "Niño-3.4 RMSE (°C)"]
    assert not any("Field" in heading for heading in scores.headings)
    assert "theirs" not in [
        row["Run"] for row in records(tables(report, "Every validation score of the field")[0])
    ]
    text = visible(to_html(report))
    assert "The training of theirs could not be audited" in text and "Decision tree" not in text
    assert "theirs: outside forecasts of Niño-3.4; taken as anomalies by this study’s definition." in text
