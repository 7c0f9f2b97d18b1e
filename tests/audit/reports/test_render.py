import builtins
import os
import re
import subprocess
import sys
from unittest import mock

import pytest
from pypdf import PdfReader

from studyspec.audit.reports.markup import to_html
from studyspec.audit.reports.pdf import write_pdf
from support.reports import HOSTILE, visible

AGAIN = """
import sys
from pathlib import Path
from studyspec.audit.reports.render import write_report
from support.cli import Folder
from support.reports import evidence_of
write_report(evidence_of(Folder(Path())), Path("again.html"), Path("again.pdf"), print)
assert "torch" not in sys.modules and "duckdb" not in sys.modules
"""


def without_pango():
    """Importing WeasyPrint then fails with OSError."""
    real = builtins.__import__

    def importing(name, *arguments, **options):
        if name == "weasyprint":
            raise OSError("cannot load library 'libpango-1.0-0'")
        return real(name, *arguments, **options)

    return mock.patch("builtins.__import__", importing)


def test_users_text_stays_text_and_the_page_stands_alone(rich_report):
    page = to_html(rich_report)
    text = visible(page)
    assert HOSTILE in text and "The guard was <too> lax." in text and "=cmd() <b>Someone</b>" in text
    assert not re.search("<(img|script|link|too)|<b>Someone", page)
    addresses = re.findall(r'href="([^"]*)"|url\(([^)]*)\)', page)
    assert addresses and all("".join(address).startswith(("data:", "#")) for address in addresses)


@pytest.mark.slow
def test_another_process_gives_the_same_bytes_from_the_evidence_alone(plain):
    plain.run("execute")
    for unneeded in ("sst.nc", "workspace/results.duckdb"):
        (plain.path / unneeded).unlink()
    plain.write("axes.facecolor: red\nfont.size: 30\ntext.usetex: True\n", name="matplotlibrc")
    environment = os.environ | {
        "PYTHONHASHSEED": "1",
        "TZ": "Asia/Tokyo",
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    subprocess.run([sys.executable, "-c", AGAIN], cwd=plain.path, env=environment, check=True)
    for suffix in ("html", "pdf"):
        first = (plain.path / f"workspace/reports/tiny.{suffix}").read_bytes()
        assert (plain.path / f"again.{suffix}").read_bytes() == first


def test_without_pango_the_html_is_written_and_the_pdf_follows_later(plain):
    reports = plain.path / "workspace/reports"
    reports.mkdir(parents=True)
    (reports / "tiny.pdf").write_text("stale")
    with without_pango():
        outcome = plain.run("execute", "--no-consult")
    assert "apt install libpango" in outcome.err and outcome.out.rstrip().endswith("tiny.html")
    assert "unfinished" in (reports / "tiny.html").read_text() and not (reports / "tiny.pdf").exists()
    outcome = plain.run("execute", "--no-consult")
    assert "Writing the report" not in outcome.err and outcome.out.rstrip().endswith("tiny.pdf")
    assert "unfinished" in PdfReader(reports / "tiny.pdf").pages[0].extract_text()


@pytest.mark.parametrize(("scheme", "loaded"), [("data", True), ("file", False)])
def test_the_pdf_loads_data_urls_and_no_file(tmp_path, scheme, loaded):
    style = "p::after { content: 'loaded' }"
    (tmp_path / "extra.css").write_text(style)
    url = f"data:text/css,{style}" if scheme == "data" else (tmp_path / "extra.css").as_uri()
    (tmp_path / "page.html").write_text(f'<link rel="stylesheet" href="{url}"><p>Page </p>')
    write_pdf(tmp_path / "page.html", tmp_path / "page.pdf", print)
    assert ("loaded" in PdfReader(tmp_path / "page.pdf").pages[0].extract_text()) == loaded
