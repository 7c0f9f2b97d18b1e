"""Studies to report on, and ways to read a report."""

import html
import re
from unittest import mock

from pypdf import PdfReader

from studyspec.audit.ledger.ledger import Ledger
from studyspec.audit.reports.document import Table
from studyspec.audit.results.evidence import Evidence
from studyspec.audit.results.record import StudyRecord
from studyspec.audit.storage.workspace import Workspace
from support.cli import FROM_FILE, HEADER

HOSTILE = "<img src=logo.png> {{ 7 * 7 }} $x^$ '; DROP TABLE scores; -- </style> /* fonts */"

# Nothing is trained: the linear model against persistence.
PLAIN = (
    HEADER
    + FROM_FILE
    + """\
consultations:
  first: {question: Is a line enough?, reference: persistence, candidates: [lim], thresholds: adoption}
"""
)

RICH = (
    HEADER.replace("Is the network better?", f'"{HOSTILE}"')
    + """\
stores:
  sst: {path: sst.nc, allowed_use: observed, credit: "=cmd() <b>Someone</b>"}
  heat: {path: heat.nc, quantity: heat, allowed_use: observed}
  sim: {simulator: {members: 4}, allowed_use: pretrain_forecast, months: 2000..2004, holdout: [sim3, sim4]}
  sim_heat: {like: sim, quantity: heat}
  old: {simulator: {seed: 3}, allowed_use: pretrain_only, months: 1970..1979}
target: sst
rungs:
  hidden: {task: masked, model: small, pool: [sst, old], masks: [element], protocol: quick}
  simulated: {model: small, inputs: [sim, sim_heat], protocol: quick, select: {split: holdout}}
candidates:
  net: {from: simulated, inputs: [sst, heat], protocol: quick, head: zero_output, seeds: [0, 1]}
twins:
  net_blind: {of: net, zero_inputs: [heat]}
diagnostics:
  bands: {type: band_audit}
  shift: {type: distribution_shift, simulated: [sim, sim_heat], observed: [sst, heat]}
budget: 2
consultations:
  first: {reference: persistence, candidates: [net], thresholds: adoption}
  aside: {reference: zero, candidates: [lim], thresholds: adoption, exploratory: true}
case_studies: {event: 2008-01..2008-06}
final_test: {model: net, expectation: Little skill.}
assumptions: [The ocean is made up.]
"""
)


def unreported():
    return mock.patch("studyspec.audit.reports.render.write_report", _write_nothing)


def _write_nothing(evidence, html, pdf, note):
    html.parent.mkdir(exist_ok=True)
    for path in (html, pdf):
        path.write_text("")


def evidence_of(folder, study="tiny", workspace="workspace"):
    workspace = Workspace(folder.path / workspace)
    return Evidence(workspace, Ledger.read(workspace.ledger), StudyRecord.find(workspace, study))


def tables(report, title):
    return [block for block in report.blocks() if isinstance(block, Table) and block.title.startswith(title)]


def records(table):
    """Each row's exact values, by heading."""
    return [
        {
            name: cell.data if len(cell.data) > 1 else cell.data[0]
            for name, cell in zip(table.headings, row, strict=True)
        }
        for row in table.rows
    ]


def visible(page):
    body = re.sub(r"<svg.*?</svg>", "", page[page.index("<body>") :], flags=re.S)
    return " ".join(html.unescape(re.sub("<[^>]*>", "", re.sub("</(td|th|dt|p)>", " ", body))).split())


def pages(pdf):
    return [" ".join(page.extract_text().split()) for page in PdfReader(pdf).pages]


def squeezed(text):
    """Text from a PDF has spaces of its own."""
    return "".join(text.split())
