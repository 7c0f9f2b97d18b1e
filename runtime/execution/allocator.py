"""Sparing a network the page faults of getting its activations back from the kernel at every step.

These are settings of glibc's allocator: see mallopt(3). Other allocators are left as they are.
"""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
"""For a new process. It asks for transparent huge pages, where the kernel gives them only on request."""

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _MMAP_MAX = -1, -3, -4
_KEEPING = {_TRIM_THRESHOLD: -1, _MMAP_MAX: 0}
# Setting any of them stops glibc from raising the thresholds itself, so these are where it would end up.
_USUAL = {_TRIM_THRESHOLD: 64 << 20, _MMAP_THRESHOLD: 32 << 20, _MMAP_MAX: 65_536}


@contextmanager
def keeping_freed_memory() -> Iterator[None]:
    _set(_KEEPING)
    try:
        yield
    finally:
        _set(_USUAL)


def _set(options: dict[int, int]) -> None:
    if platform.libc_ver()[0] == "glibc":
        for option, value in options.items():
            ctypes.CDLL(None).mallopt(option, value)
