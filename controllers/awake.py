"""Keeps the computer from sleeping while a job or long work runs."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

GRACE_S = 5.0
"""No computer sleeps this soon, so short work is spared the cost of asking."""


@contextmanager
def kept_awake() -> Iterator[None]:
    """Never blocks. Where the system cannot be asked, it does nothing."""
    done = threading.Event()

    def hold() -> None:
        if not done.wait(GRACE_S):
            from wakepy import keep

            with keep.running(on_fail="pass"):
                done.wait()

    threading.Thread(target=hold, name="awake", daemon=True).start()
    try:
        yield
    finally:
        done.set()
