from studyspec.runtime.training.selection import Rule, Validation

RULE = Rule("train_tail", "corr", "rmse", {"corr": 1, "rmse": -1, "loss": -1}, guards={"rmse": 0.6})


def history(*rows):
    names = ("corr", "rmse", "loss")
    return [Validation(step, dict(zip(names, row, strict=True)), {}) for step, row in enumerate(rows, 1)]


def test_the_best_primary_that_passes_the_guards_wins():
    validations = history((0.9, 0.61, 3), (0.7, 0.6, 3), (0.5, 0.4, 2), (0.6, 0.5, 1), (0.7, 0.5, 3))
    assert RULE.choose(validations) == {"best": 2, "rmse": 3, "loss": 4, "last": 5}


def test_without_a_pass_the_best_rmse_is_taken():
    validations = history((0.9, 0.8, 1), (0.1, 0.7, 1), (0.5, 0.9, 1))
    assert not any(map(RULE.admits, validations))
    assert RULE.choose(validations)["best"] == 2


def test_an_undefined_score_never_wins_or_passes():
    assert RULE.choose(history((None, 0.1, 1), (-0.5, 0.5, 1)))["best"] == 2
    rule = Rule("train_tail", "rmse", "rmse", RULE.directions, guards={"corr": 0.2})
    assert [rule.admits(one) for one in history((None, 1, 1), (0.1, 1, 1), (0.2, 1, 1))] == [
        False,
        False,
        True,
    ]
