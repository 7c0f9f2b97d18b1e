"""The versions of the statistics. A conclusion names the one that it used, and `verify` uses that one.

A released version never changes. To change an interval or the rule, add a version, and raise the revision
of the step that estimates power.
"""

from collections.abc import Callable
from dataclasses import dataclass

from studyspec.audit.statistics.calibrated import Variance, window_variance
from studyspec.audit.statistics.records import Array


@dataclass(frozen=True)
class Method:
    window_variance: Callable[[Array], Variance]


METHODS = {1: Method(window_variance)}


def current() -> Method:
    return METHODS[max(METHODS)]
