"""The window's memory: who collects its garbage, and handing what is freed back to the system."""

import ctypes
import gc
import platform
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_EVERY_S = 5.0
_M_ARENA_MAX = -8
_COLLECT_AFTER = (2000, 10, 100)
"""New objects, then collections of the generation below. A full one holds the window up."""


@contextmanager
def collecting_by_hand() -> Iterator[None]:
    """Within it, the GUI thread must call `collect_garbage` often.

    Python collects on whichever thread allocates. Another thread that frees a Qt object takes a
    lock of Qt's and then waits for the GIL, while the GUI thread holds the GIL and wants that lock.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def collect_garbage() -> None:
    counts = zip(gc.get_count(), _COLLECT_AFTER, strict=True)
    if due := [generation for generation, (count, most) in enumerate(counts) if count > most]:
        gc.collect(max(due))


@contextmanager
def trimming() -> Iterator[None]:
    """By default glibc keeps each thread's heap at its peak, and jobs bring ever new threads."""
    if sys.platform != "linux" or platform.libc_ver()[0] != "glibc":
        yield
        return
    ended, libc = threading.Event(), ctypes.CDLL(None)
    libc.mallopt(_M_ARENA_MAX, 1)  # only the first heap can be trimmed in full

    def trim() -> None:
        while not ended.wait(_EVERY_S):
            libc.malloc_trim(0)

    thread = threading.Thread(target=trim, name="trim", daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
