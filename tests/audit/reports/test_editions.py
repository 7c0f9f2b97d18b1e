import csv
from unittest import mock
from xml.etree import ElementTree

import pytest

from studyspec.audit.reports import cells
from studyspec.audit.reports.document import Basis, Captioned, Figure, Part, Report, Table
from studyspec.audit.reports.export import export
from studyspec.audit.reports.markup import to_html
from studyspec.audit.reports.render import write_files
from studyspec.errors import InputError
from support.reports import pages, squeezed, visible

LATER = """\
studyspec: 1
study: later
title: And against zero?
uses: [study.yaml]
consultations:
  again: {reference: zero, candidates: [lim], thresholds: adoption}
"""


def report_of(*blocks, rehearsal=False):
    return Report("Title", "0" * 64, rehearsal, [Part("study", "Title", "", list(blocks), [])])


def read(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_csv_keeps_exact_numbers_and_defuses_formulas(tmp_path):
    rows = [
        ["=1+1", cells.delta(-1 / 3), cells.interval(-0.5, None), cells.out_of(3, 12)],
        ["\t@x", None, cells.interval(1e-9, 2), "-2+3"],
    ]
    table = Table("Scores of `../a`", "", Basis(("E2-SIM",)), ("Run", "+Gain", "Interval", "Wins"), rows)
    path, _ = export(report_of(table, rehearsal=True), tmp_path)
    assert path == tmp_path / "table-01-scores-of-a.csv"
    assert read(path) == [
        ["Run", "'+Gain", "Interval from", "Interval to", "Wins", "Evidence"],
        ["'=1+1", repr(-1 / 3), "-0.5", "", "3 of 12", "E2-SIM; rehearsal"],
        ["'\t@x", "", "1e-09", "2", "'-2+3", "E2-SIM; rehearsal"],
    ]


def test_latex_has_booktabs_rules_and_keeps_users_text_as_text(tmp_path):
    rows = [["`a_b`", r"[x] \input{y} 5% & #1", cells.delta(-0.25)]]
    table = Table("Of `a_b`", "Costs $3 ~^.", Basis(("E3-VAL",)), ("Group", "Run", "°C"), rows, grouped=True)
    _, path = export(report_of(table), tmp_path)
    assert path.read_text().splitlines()[1:-1] == [
        r"\caption{Of \textit{a\_b}. Costs \$3 \textasciitilde{}\textasciicircum{}. {[}E3-VAL{]}}",
        r"\centering\small",
        r"\begin{tabular}{lr}",
        r"\toprule",
        r"Run & \textdegree{}C \\",
        r"\midrule",
        r"\multicolumn{2}{l}{a\_b} \\",
        r"{[}x{]} \textbackslash{}input\{y\} 5\% \& \#1 & $-$0.2500 \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]


def test_a_long_table_has_its_rows_in_the_html_only_and_a_caption_is_printed_once(tmp_path):
    caption = "A caption that is long enough to be worth saying only once."
    short, long = (Table("T", caption, Basis(), ["Run"], [[f"{n}rows"]] * n) for n in (2, 41))
    write_files(page := to_html(report_of(short, long)), tmp_path / "r.html", tmp_path / "r.pdf", print)
    (printed,) = map(squeezed, pages(tmp_path / "r.pdf"))
    assert (
        page.count("41rows") == 41 and printed.count("41rows") == printed.count("Its41rowsareintheHTML") == 1
    )
    assert printed.count("2rows") == 2 and page.count(caption) == 1 and "AsinTable1." in printed


def test_every_table_and_figure_is_exported_with_its_legend_and_tier(rich_report, tmp_path):
    files = [path for path in export(rich_report, tmp_path) if path.suffix != ".tex"]
    blocks = [block for block in rich_report.blocks() if isinstance(block, Captioned)]
    assert len(set(files)) == len(blocks) > 30
    for block, path in zip(blocks, files, strict=True):
        if isinstance(block, Table):
            assert len(read(path)) == len(block.rows) + 1
        else:
            text = " ".join(ElementTree.parse(path).getroot().itertext())
            drawn = isinstance(block, Figure)
            words = (
                [*block.legend, *block.basis.tiers, block.panels[0].title]
                if drawn
                else ["any outcome → stop"]
            )
            assert all(word in text for word in words)


def test_a_template_may_extend_the_one_that_it_replaces(tmp_path):
    closing = "{% block closing %}<p>Checked: {{ report.parts[0].label }}</p>{% endblock %}"
    (tmp_path / "report.html").write_text('{% extends "default/report.html" %}' + closing)
    text = visible(to_html(report_of(), tmp_path))
    assert text.startswith("Study report") and text.endswith("Checked: study")


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("\n{{ report.__class__.__mro__ }}", "report.html:2: .*unsafe"),
        ("{{ report.parts.clear() }}", "report.html:1: .*unsafe"),
        ("\n\n{% if %}", "report.html:3: "),
        ("{{ report.tilte }}", "report.html:1: .*tilte"),
        ('{% include "../outside.txt" %}', "outside.txt"),
    ],
)
def test_a_faulty_template_is_refused_with_its_line(tmp_path, template, message):
    (tmp_path / "outside.txt").write_text("Not a template.")
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/report.html").write_text(template)
    with pytest.raises(InputError, match=message):
        to_html(report_of(), tmp_path / "mine")


@pytest.mark.usefixtures("no_reports")
def test_the_command_writes_a_programme_apart_from_the_study_s_own_report(plain):
    plain.write(LATER, name="later.yaml")
    plain.run("execute")
    plain.run("execute", "later.yaml")
    (plain.path / "mine").mkdir()
    plain.write("h1 { color: teal }", name="mine/screen.css")
    own = (plain.path / "workspace/reports/later.html").read_bytes()
    with mock.patch("studyspec.audit.reports.render.write_pdf"):
        outcome = plain.run("report", "later.yaml", "--programme", "--templates", "mine", "--export", "out")
    path = plain.path / "workspace/reports/editions/later.programme.custom.html"
    assert outcome.out.rstrip().endswith(path.name) and "color: teal" in path.read_text()
    assert visible(path.read_text()).count("Study report ·") == 3
    results = read(plain.path / "out/table-01-all-results.csv")
    assert [row[1] for row in results[1:]] == ["lim − persistence", "lim − zero"]
    assert (plain.path / "workspace/reports/later.html").read_bytes() == own


@pytest.mark.usefixtures("no_reports")
def test_bad_folders_are_refused_with_the_fix(plain):
    plain.run("execute", "--no-consult")
    assert "report.css" in plain.run("report", "--templates", "nowhere", code=2).err
    assert "Name a folder" in plain.run("report", "--export", "study.yaml", code=2).err
