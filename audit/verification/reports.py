"""Each report against its receipt, and against the page that the evidence gives now."""

import json
import re
from collections.abc import Iterator
from difflib import unified_diff
from pathlib import Path
from textwrap import shorten

from studyspec.audit.provenance import code_hash
from studyspec.audit.results.evidence import Evidence
from studyspec.audit.results.record import StudyRecord
from studyspec.audit.verification.chain import Chain
from studyspec.audit.verification.holdings import Holdings
from studyspec.audit.verification.tally import Tally
from studyspec.hashing import Json, file_digest

# Drawings and fonts differ between releases of matplotlib. A bundle also lacks the maps behind some figures.
_DRAWN = re.compile(r"<svg\b.*?(?:</svg>|\Z)|base64,[\w+/=]+", re.DOTALL)
_FIGURE = re.compile(r'<figure class="drawing">.*?(?:</figure>|\Z)|(?<=Figure )\d+', re.DOTALL)


def check_reports(holdings: Holdings, ledger: Chain, records: list[StudyRecord], tally: Tally) -> None:
    by_name = {record.study: record for record in records}
    for study in sorted(
        {path.stem for kind in ("html", "pdf") for path in holdings.reports.glob(f"*.{kind}")}
    ):
        place = holdings.reports / study
        if ledger.rehearsed and not place.with_name(f"{study}.json").is_file():
            tally.note(f"The report of `{study}` is from an earlier rehearsal, and was not checked.")
        elif study in by_name:
            with tally.checking(f"{place}.html"):
                _Report(holdings, ledger, by_name[study], tally).check()
        else:
            tally.fault(f"{place}: this report has no readable record in studies/")


class _Report:
    def __init__(self, holdings: Holdings, ledger: Chain, record: StudyRecord, tally: Tally) -> None:
        self.holdings, self.ledger, self.record, self.tally = holdings, ledger, record, tally
        self.html, self.pdf, self.receipt = (
            holdings.reports / f"{record.study}.{kind}" for kind in ("html", "pdf", "json")
        )

    def check(self) -> None:
        receipt: Json = json.loads(self.receipt.read_bytes()) if self.receipt.is_file() else {"files": {}}
        altered = list(self._altered(receipt["files"]))
        if altered and self._was_interrupted(receipt):
            self.tally.lagging(f"{self.html} is right, but was not finished, so its PDF is unchecked")
            return
        for path in altered:
            self.tally.fault(f"{path} was altered: it does not match its receipt, {self.receipt}")
        for path in (self.html, self.pdf):
            if path.name in receipt["files"] and not path.is_file():
                self.tally.lagging(f"{path} is missing")
        if self.html.is_file() and self.html not in altered:
            self._check_text(receipt)

    def _altered(self, hashes: Json) -> Iterator[Path]:
        for path in filter(Path.is_file, (self.html, self.pdf)):
            if hashes.get(path.name) != file_digest(path):
                yield path

    def _was_interrupted(self, receipt: Json) -> bool:
        """A crash came between the page and its receipt, which is then an earlier one or none."""
        stamp = receipt.get("record"), receipt.get("ledger_head"), receipt.get("code")
        if stamp == (self.record.sha256, self.ledger.head, code_hash()) or not self.html.is_file():
            return False
        if receipt["files"].get(self.html.name) == file_digest(self.html):
            return False
        heads = filter(self.ledger.holds, {self.record.ledger_head, self.ledger.head})
        return any(not self._changes(head) for head in heads)

    def _check_text(self, receipt: Json) -> None:
        head = receipt["ledger_head"]
        if not (self.ledger.holds(head) and self.ledger.holds(self.record.ledger_head)):
            self.tally.fault(f"{self.html}: it reports on a head that ledger.jsonl does not hold")
        elif receipt["record"] not in (self.record.sha256, self._record_at(head).sha256):
            self.tally.lagging(
                f"{self.html} is older than its study's record, so only its receipt was checked"
            )
        elif receipt["code"] != code_hash():
            self.tally.note(
                f"{self.html} comes from another build of studyspec, so only its receipt was checked."
            )
        else:
            if head != self.ledger.head:
                entry = self.ledger.length(head)
                self.tally.lagging(
                    f"{self.html} is older than the ledger, and was checked as of entry {entry}"
                )
            if changes := self._changes(head):
                self.tally.fault(f"{self.html} is not what the evidence gives: {' '.join(changes[:6])}")
            self.tally.checked["reports"] += 1

    def _record_at(self, head: str) -> StudyRecord:
        """`freeze` moves a record's head, and changes nothing else in it."""
        earlier = min(head, self.record.ledger_head, key=self.ledger.length)
        return self.record.model_copy(update={"ledger_head": earlier})

    def _changes(self, head: str) -> list[str]:
        from studyspec.audit.reports.render import html_text

        holdings = self.holdings.without_withheld_maps() if self.tally.bundled else self.holdings
        fresh = html_text(Evidence(holdings, self.ledger.as_of(head), self._record_at(head)))
        page = self.html.read_text(encoding="utf-8", errors="replace")
        stored, derived = self._lines(page), self._lines(fresh)
        if stored == derived and page != fresh:
            self.tally.note(f"The text and tables of {self.html} were checked, and not its figures.")
        lines = unified_diff(derived, stored, n=0, lineterm="") if stored != derived else ()
        return [shorten(line, 120) for line in lines if not line.startswith(("---", "+++", "@@"))]

    def _lines(self, page: str) -> list[str]:
        text = _DRAWN.sub("", _FIGURE.sub("", page) if self.tally.bundled else page)
        return list(filter(str.strip, text.splitlines()))
