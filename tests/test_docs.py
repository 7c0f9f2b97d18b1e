"""The manual's examples run, and its generated page is current."""

import re
import runpy
import shlex
import sys
from contextlib import chdir
from pathlib import Path

from studyspec.audit.ledger import events
from studyspec.audit.verification.replay import replay
from studyspec.audit.verification.report import VerificationReport
from studyspec.language.document import read_document
from studyspec.language.problems import Problems
from studyspec.language.schema.spec import Spec
from studyspec.language.validation import read_spec

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *DOCS.glob("*.md")]


def blocks(page):
    return re.findall(r"```(\w+)\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def test_the_tutorial_and_the_how_to_run_as_written(folder, monkeypatch, short_reports):
    monkeypatch.setattr(sys, "path", list(sys.path))
    for language, text in [*blocks(DOCS / "tutorial.md"), *blocks(DOCS / "own-work.md")]:
        if language == "sh":
            for line in text.splitlines():
                folder.run(*shlex.split(line)[1:])
        elif language == "python":
            with chdir(folder.path):
                exec(text, names := {})
        elif "study: indian_ocean" in text:
            assert text == (folder.path / "indian_ocean.yaml").read_text(encoding="utf-8")
        elif text.startswith("final_test"):
            folder.write((folder.path / "indian_ocean.yaml").read_text(), text, name="indian_ocean.yaml")
        elif "study: outside" in text:
            folder.write(text, name="outside.yaml")
    assert names["outputs"].pdf.read_bytes().startswith(b"%PDF")
    assert names["latest"]["dipole"].shape == (1, 1, 6)
    assert set(names["steps"]["status"]) <= {"cached", "pinned"}
    assert len(names["by_lead"]) == 3 * 6
    folder.edit("min_effect: 0.005", "min_effect: 0.001", name="indian_ocean.yaml")
    folder.run("execute", "indian_ocean.yaml", code=3)
    folder.run("verify")


def test_every_fragment_of_a_spec_has_the_right_shape(tmp_path):
    fragments = [text for page in PAGES for language, text in blocks(page) if language == "yaml"]
    problems, checked = Problems(), 0
    for text in (text for text in fragments if text.partition(":")[0] in Spec.model_fields):
        (tmp_path / "s.yaml").write_text(text if "studyspec:" in text else f"studyspec: 1\nstudy: s\n{text}")
        checked += bool(read_spec(read_document(tmp_path / "s.yaml", problems), problems))
    assert checked > 10 and not "\n".join(map(str, problems))


def test_the_spec_reference_is_current():
    generated = runpy.run_path(str(DOCS / "spec_reference.py"))["reference"]()
    assert generated == (DOCS / "spec-reference.md").read_text(encoding="utf-8"), "run `make docs`"


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            file = page.parent / target if target else page
            assert file.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", file.read_text(encoding="utf-8"), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_published_ledger_obeys_the_rules_and_holds_the_published_result():
    """It was written by the first release, so this also holds later ones to reading it."""
    ledger = replay(DOCS / "open-data" / "ledger.jsonl", report := VerificationReport(DOCS))
    assert not report.faults
    page = (DOCS / "open-data.md").read_text(encoding="utf-8").replace("−", "-")
    rows = [dict(row) for row in ledger.find(events.Tested)[-1].judgement.rows if row.metric == "rmse"]
    assert len(rows) == 3
    assert all("{delta:+.3f} [{low:+.3f}, {high:+.3f}]".format(**row) in page for row in rows)
