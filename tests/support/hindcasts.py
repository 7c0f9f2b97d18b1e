"""Small studies with folds."""

from support.cli import FROM_FILE, HEADER

SPLITS = "{train: 1991..2005, validation: 2006..2009, test: 2010..2013}"
ROLLING = (
    "{train: 1996..2005, validation: 2006..2009, test: 2010..2013, folds: {scheme: rolling, months: 16}}"
)
BLOCKED = "{validation: 1998..2009, test: 2010..2013, folds: {scheme: blocked, months: 48, gap: 3}}"
NETWORK = """\
candidates:
  net: {model: small, protocol: quick, steps: 3, select: {months: 12, metric: rmse}}
consultations:
  first: {reference: persistence, candidates: [net]}
final_test: {model: net, expectation: Little skill.}
"""
LINEAR = "consultations:\n  first: {reference: persistence, candidates: [lim]}\n"


def hindcast(folder, splits, rest=NETWORK, store=""):
    stores = FROM_FILE.replace("observed}", f"observed{store}}}")
    folder.write(HEADER.replace(SPLITS, splits), stores, rest)
    return folder
