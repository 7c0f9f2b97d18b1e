import random

from studyspec.months import Months, spans, stretches


def test_stretches_are_what_the_difference_of_sets_leaves():
    rng = random.Random(0)
    for _ in range(500):
        whole, *gaps = (Months(*sorted(rng.choices(range(30), k=2))) for _ in range(rng.randint(1, 5)))
        assert stretches(whole, gaps) == spans(set(whole).difference(*gaps))
