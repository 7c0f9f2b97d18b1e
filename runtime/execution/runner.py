"""Running steps in dependency order. A failed step stops only what depends on it."""

from collections.abc import Callable, Sequence
from graphlib import TopologicalSorter

from studyspec.errors import StudyError
from studyspec.runtime.execution.executors.base import Executor
from studyspec.runtime.execution.progress import Progress
from studyspec.runtime.execution.worker import StepRequest


def run_steps(
    requests: Sequence[StepRequest],
    executor: Executor,
    progress: Progress,
    on_built: Callable[[StepRequest], None],
) -> None:
    """Failures are raised together at the end."""
    position = {request.key: index for index, request in enumerate(requests)}
    graph = TopologicalSorter(
        {r.key: position.keys() & {key for keys in r.bound.inputs.values() for key in keys} for r in requests}
    )
    graph.prepare()
    ready: list[str] = []
    failures: dict[str, StudyError] = {}
    running: dict[str, int] = {}
    built = 0
    while (ready := sorted([*ready, *graph.get_ready()], key=position.__getitem__)) or running:
        free = executor.capacity - sum(running.values())
        if ready and executor.slots(requests[position[ready[0]]]) <= free:
            request = requests[position[ready.pop(0)]]
            progress.started(request.step)
            executor.submit(request)
            running[request.key] = executor.slots(request)
            continue
        request, failure = executor.wait()
        del running[request.key]
        progress.finished(request.step, failed=failure is not None)
        if failure:
            failures[request.step.label] = failure
        else:
            on_built(request)
            graph.done(request.key)
            built += 1
    if skipped := len(requests) - built - len(failures):
        progress.note(f"Skipped {skipped} of {len(requests)} steps because `{next(iter(failures))}` failed.")
    for failure in failures.values():
        raise type(failure)("\n".join(dict.fromkeys(map(str, failures.values()))))
