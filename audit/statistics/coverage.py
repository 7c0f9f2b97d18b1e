"""The starts and leads that forecasts with gaps can be judged on."""

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]


def shared_coverage(present: Mask) -> tuple[Mask, Mask]:
    """From (window, lead): the windows, and the leads, that leave no gap.

    A lead counts if at least half as many windows have it as have the commonest lead. A window counts if it
    has all those leads.
    """
    counts = present.sum(axis=0)
    leads = (2 * counts >= counts.max(initial=0)) & (counts > 0)
    return np.asarray(present[:, leads].all(axis=1) & leads.any()), leads
