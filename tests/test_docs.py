"""Every example of the manual runs, and its generated page is current.

Each page runs from top to bottom in an empty folder. A block that begins with a file's name is saved under
it, and so is a whole spec. Data that a reader must bring is replaced by synthetic files.
"""

import json
import re
import runpy
import shlex
import sys
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from studyspec.language.document import read_document
from studyspec.language.problems import Problems
from studyspec.language.schema.spec import Spec
from studyspec.language.validation import read_spec
from studyspec.months import Months
from studyspec.runtime.execution.executors.site import read_site
from support import stand_ins
from support.ocean import write_ocean

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = {page.stem: page for page in [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]}
RUNNABLE = ("sh", "python", "sql", "html")
ONLY_SLOW = ("enso-benchmark",)


def blocks(page):
    return re.findall(r"```(\w+)\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def shortened(spec):
    """Fewer steps, seeds and resamples take the same paths through the code."""
    spec = re.sub(r"\b(steps|validate_every): [1-9]\d*", r"\1: 2", spec).replace("[0, 1, 2]", "[0, 1]")
    if "study: xro" in spec:
        spec = re.sub("splits: .*", "splits: {train: 1981..2016, validation: 2017..2020}", spec)
    if "domain:" not in spec and "series:" not in spec and "uses:" not in spec:
        spec = spec.replace("months: 33", "months: 66") + "domain: {grid: [8, 16]}\n"
    return spec if "bootstrap:" in spec else spec + "bootstrap: {resamples: 200}\n"


class Reader:
    def __init__(self, folder, quick):
        self.folder, self.quick, self.names = folder, quick, {}

    def sh(self, text):
        for program, *arguments in (shlex.split(line, comments=True) for line in text.splitlines()):
            if program == "make":
                assert f"\n{arguments[0]}:" in (ROOT / "Makefile").read_text()
                continue
            assert program == "studyspec"
            if self.quick and arguments == ["demo"]:
                self.sh("studyspec init --example demo\nstudyspec execute demo.yaml")
                continue
            self.folder.run(*arguments)
            if self.quick and arguments[0] == "init":
                name = f"{arguments[-1]}.yaml" if "--example" in arguments else "study.yaml"
                self.save((self.folder.path / name).read_text(), name)

    def python(self, text):
        if named := re.match(r"# (\w+\.py)\n", text):
            self.folder.write(text, name=named[1])
        else:
            with chdir(self.folder.path):
                exec(text, self.names)

    def sql(self, text):
        rows = self.folder.sql(text)
        assert rows and None not in rows[0].values()

    def html(self, text):
        (self.folder.path / "layout").mkdir()
        self.folder.write(text, name="layout/report.html")
        self.folder.run("report", "demo.yaml", "--templates", "layout")
        assert "size: letter" in next(self.folder.path.glob("workspace/reports/editions/*.html")).read_text()

    def yaml(self, text):
        if named := re.match(r"# at the end of (\S+)\n", text):
            self.folder.write((self.folder.path / named[1]).read_text(), text, name=named[1])
        elif named := re.search(r"^study: (\w+)", text, re.MULTILINE):
            assert len(text.splitlines()) <= 32
            self.save(text, f"{named[1]}.yaml")

    def save(self, spec, name):
        self.folder.write(shortened(spec) if self.quick else spec, name=name)


def bring_arrays(path):
    time = pd.date_range("1990", "2010", freq="MS")
    index = xr.DataArray(np.sin(np.arange(len(time)) / 7), {"time": time})
    leads = xr.DataArray(range(1, 15), {"lead": range(1, 15)})
    truth = xr.concat([index.shift(time=-lead) for lead in leads.values], leads).rename(time="init")
    noise = np.random.default_rng(0).normal(size=(2, *truth.shape))
    index.to_netcdf(path / "nino34.nc")
    write_ocean(path / "sst.nc", months=Months.parse("1996..2018"))
    (truth + 0.2 * noise[0]).to_netcdf(path / "ours.nc")
    (truth + 0.6 * noise[1]).to_netcdf(path / "theirs.nc")


BROUGHT = {
    "README": bring_arrays,
    "python": bring_arrays,
    "forecast-files": stand_ins.write_plume,
    "enso-benchmark": stand_ins.write_benchmark_data,
    "enso-study": stand_ins.copy_published,
}


def follow(name, folder, monkeypatch, quick):
    monkeypatch.setattr(sys, "path", list(sys.path))
    BROUGHT.get(name, lambda path: None)(folder.path)
    reader = Reader(folder, quick)
    for language, text in blocks(PAGES[name]):
        getattr(reader, language)(text)
    if "result" in reader.names:
        assert reader.names["result"].verdict == "better"


WITH_EXAMPLES = [name for name, page in PAGES.items() if any(kind in RUNNABLE for kind, _ in blocks(page))]


@pytest.mark.parametrize("name", [name for name in WITH_EXAMPLES if name not in ONLY_SLOW])
def test_a_pages_examples_run_shortened(name, folder, monkeypatch, first_page_only, remembered_steps):
    follow(name, folder, monkeypatch, quick=True)


@pytest.mark.slow
@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_a_pages_examples_run_as_written(name, folder, monkeypatch):
    follow(name, folder, monkeypatch, quick=False)


def test_the_benchmarks_entry_is_planned_in_ten_lines(folder):
    (entry,) = (text for language, text in blocks(PAGES["enso-benchmark"]) if language == "yaml")
    folder.write(entry)
    assert len(entry.splitlines()) <= 10 and "mine vs seasonal_lim and xro" in folder.run("plan").out


def test_the_studys_page_gives_the_published_numbers():
    page = PAGES["enso-study"].read_text(encoding="utf-8").replace("−", "-")
    entries = map(json.loads, (ROOT / "published" / "ledger.jsonl").read_text().splitlines())
    concluded = [entry for entry in entries if (entry["kind"], entry["study"]) == ("concluded", "enso_study")]
    rows = [row for entry in concluded for row in entry["judgement"]["rows"]]
    line = "| {candidate_value:.2f} | {reference_value:.2f} | {delta:+.2f} [{low:+.2f}, {high:+.2f}] |"
    assert len(rows) == 9 and all(line.format(**row) in page for row in rows)


def test_the_tutorial_shows_the_shipped_spec():
    assert ("yaml", (ROOT / "specs/indian_ocean.yaml").read_text()) in blocks(PAGES["tutorial"])


def test_every_fragment_of_a_spec_has_the_right_shape(tmp_path):
    fragments = [text for page in PAGES.values() for language, text in blocks(page) if language == "yaml"]
    problems, path = Problems(), tmp_path / "s.yaml"
    for text in fragments:
        path.write_text(text)
        if text.startswith("# site.yaml"):
            assert read_site(path).gpus == 1
            continue
        assert re.search(r"^\w+", text, re.MULTILINE)[0] in Spec.model_fields
        path.write_text(text if "studyspec:" in text else f"studyspec: 1\nstudy: s\n{text}")
        read_spec(read_document(path, problems), problems)
    assert len(fragments) > 10 and not "\n".join(map(str, problems))


def test_the_spec_reference_is_current():
    generated = runpy.run_path(str(DOCS / "spec_reference.py"))["reference"]()
    assert generated == (DOCS / "spec-reference.md").read_text(encoding="utf-8"), "run `make docs`"


def test_links_lead_somewhere():
    for page in [*PAGES.values(), ROOT / "CHANGELOG.md"]:
        for target, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            file = page.parent / target if target else page
            assert file.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", file.read_text(encoding="utf-8"), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
