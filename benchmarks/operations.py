"""Where a training step spends its time, and the speed-up that is left if only the products had to be done.

Each operation is timed at PyTorch's dispatcher. Its profiler would fragment the heap, and charge the page
faults to whichever operation writes first.
"""

import time
from collections import Counter
from collections.abc import Iterator

from torch.utils._python_dispatch import TorchDispatchMode

from benchmarks.cases import Case
from benchmarks.measuring import Effort, Row, duration, race, speedup
from benchmarks.training import contestants
from studyspec.runtime.execution.allocator import keeping_freed_memory

PRODUCTS = "products and convolutions"
KINDS = {
    "attention": ("bmm", "_softmax"),
    PRODUCTS: ("mm", "addmm", "convolution"),
    "norms and GELU": ("native_", "gelu"),
    "dropout": ("addcmul", "_to_copy"),
}
STEPS = 5


class Timer(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.seconds = Counter()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        started = time.perf_counter()
        result = operation(*args, **kwargs or {})
        seconds = time.perf_counter() - started
        kinds = (kind for kind, names in KINDS.items() if operation.__name__.startswith(names))
        self.seconds[next(kinds, "copies, sums and the rest")] += seconds
        return result


def rows(effort: Effort) -> Iterator[Row]:
    for width in (64, 16):
        ours, theirs = contestants(Case(width=width))
        with keeping_freed_memory():
            step, peer = race(effort, ours, theirs)
            with Timer() as timer:
                for _ in range(STEPS):
                    ours()
        shares = {kind: seconds / timer.seconds.total() for kind, seconds in timer.seconds.most_common()}
        for kind, share in shares.items():
            yield Row(f"Step at width {width}: {kind}", duration(share * step), "", f"{share:.0%}", "", True)
        name = f"Step at width {width}, if only the {PRODUCTS} took time"
        yield speedup(name, shares[PRODUCTS] * step, peer, "public Earthformer", target=2)
