"""The versions of the statistics. A conclusion names the one that it used, and `verify` uses that one.

A released version never changes. To change an interval or the rule, add a version, and raise the revision
of the step that estimates power.
"""

from collections.abc import Callable
from dataclasses import dataclass

from studyspec.audit.statistics.calibrated import variance_by_row, variance_in_time
from studyspec.audit.statistics.pairs import Pair, Variance


@dataclass(frozen=True)
class Method:
    window_variance: Callable[[Pair], Variance]
    rivals_are_distinct: bool = True
    """Whether a candidate that meets several references is adjusted for once."""
    rules_out: bool = True
    """Whether it gives the outcome `ruled_out`, and adopts nothing from too few windows."""


METHODS = {
    1: Method(variance_by_row, rivals_are_distinct=False, rules_out=False),
    2: Method(variance_in_time),
}


def current() -> Method:
    return METHODS[max(METHODS)]
