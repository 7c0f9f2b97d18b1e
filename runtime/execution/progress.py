"""How a running plan tells its caller what is happening."""

from studyspec.plan.cost import Times
from studyspec.plan.steps import Step


class Progress:
    """Says nothing. The command line overrides it to draw progress bars."""

    def note(self, message: str) -> None:
        """Something worth a line of its own."""

    def expect(self, times: Times, seconds: float) -> None:
        """These steps are still to run, and the whole command should take about this long."""

    def started(self, step: Step) -> None:
        pass

    def advanced(self, step: Step, done: int, total: int) -> None:
        pass

    def finished(self, step: Step, failed: bool) -> None:
        pass


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s" if seconds >= 1 else "<1 s"
    return f"{seconds / 60:.2g} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
