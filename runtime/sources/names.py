"""Finding variables, columns and sheets by name, however they are spelt."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

MEMBER_NAMES = ("member", "memberid", "ensemblemember", "realization", "ensemble", "ens", "number", "m")
MODEL_NAMES = ("model", "modelname", "sourceid")
_MOST_LISTED = 40


def plain(name: str) -> str:
    """Lower-case letters and digits alone, so that `Niño 3.4` is `nino34`."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name).lower())


def identifier(name: str) -> str:
    """A name that a spec can use: `NINO3.4 ANOM` is `nino34_anom`."""
    words = (plain(word).encode("ascii", "ignore").decode() for word in re.split(r"[\s_]+", name))
    joined = "_".join(filter(None, words))[:48]
    return joined if joined[:1].isalpha() else f"x{joined}"


def named(wanted: str, names: Sequence[str]) -> str | None:
    """The one name that is meant: as written, or else in another case, or else in plain spelling."""
    for spelling in (str, str.lower, plain):
        if len(found := [name for name in names if spelling(name) == spelling(wanted)]) == 1:
            return found[0]
    return None


def first_of(usual: Iterable[str], names: Sequence[str]) -> str | None:
    """The name that comes first among the usual ones, which are given in plain spelling."""
    return next((name for wanted in usual for name in names if plain(name) == wanted), None)


def listed(names: Iterable[str]) -> str:
    known = list(dict.fromkeys(names))
    more = f" and {len(known) - _MOST_LISTED} more" if known[_MOST_LISTED:] else ""
    return ", ".join(known[:_MOST_LISTED]) + more or "none"
