"""`verify`: every check, on a workspace or a bundle."""

from collections.abc import Callable

from studyspec.audit.verification.accounting import check_accounts
from studyspec.audit.verification.chain import Chain, read_chain
from studyspec.audit.verification.conclusions import check_conclusions
from studyspec.audit.verification.database import check_database
from studyspec.audit.verification.holdings import Holdings, take_stock
from studyspec.audit.verification.label import BundleLabel
from studyspec.audit.verification.lineage import check_lineage
from studyspec.audit.verification.reports import check_reports
from studyspec.audit.verification.rules import check_rules
from studyspec.audit.verification.studies import check_studies
from studyspec.audit.verification.tally import Tally
from studyspec.audit.workspace import Workspace

Check = Callable[[Holdings, Chain, Tally], None]


def verify(workspace: Workspace, ledger_head: str | None = None, deep: Check | None = None) -> Tally:
    """It writes nothing in the workspace. `deep` is a further check, made only if no fault is found."""
    tally = Tally(workspace.root)
    ledger = read_chain(workspace.ledger, tally)
    tally.head = ledger.head
    if ledger_head and not any(entry["hash"].startswith(ledger_head) for entry in ledger.entries):
        tally.fault(f"{workspace.ledger} does not hold the head {ledger_head}: it was truncated or rewritten")
    check_rules(ledger, tally)
    label = BundleLabel.check(workspace, ledger, tally)
    holdings = take_stock(workspace, set(label.withheld if label else ()), tally)
    for check in (check_lineage, check_accounts, check_conclusions):
        check(holdings, ledger, tally)
    records = check_studies(holdings, ledger, tally)
    check_database(holdings, ledger, records, tally)
    check_reports(holdings, ledger, records, tally)
    if deep and not tally.faults:
        deep(holdings, ledger, tally)
    return tally
