"""What workers can save."""

from studyspec.language.schema.domain import Grid
from studyspec.plan import cost
from studyspec.plan.settings import ModeSettings
from studyspec.plan.steps import Step


def step(*needs):
    return Step("step", ModeSettings(grid=Grid(), count=1), {"train": needs})


def test_workers_save_nothing_of_a_chain():
    first = step()
    assert cost.spare_seconds({first: 50, step(first): 50}) == 0


def test_workers_share_the_time_of_independent_steps_and_add_their_memory():
    times = {step(): 50 for _ in range(4)}
    alone, shared = cost.of_command(times), cost.of_command(times, workers=2)
    assert 95 < alone.seconds - shared.seconds < 100
    assert shared.memory == 3 * alone.memory
