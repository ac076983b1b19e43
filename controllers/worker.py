"""A process that does long work, so that the window keeps the GIL to itself."""

import contextlib
import multiprocessing
import multiprocessing.connection
import os
import signal
import threading
import time
import traceback
from collections.abc import Callable
from typing import Any

from lobula.controllers.progress import Cancelled, Progress, Report
from lobula.drivers.errors import LobulaError

_REPORT_INTERVAL_S = 0.05
_PATIENCE_S = 0.5  # how long cancelled work gets to reach its next report
_NICENESS = 10


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _serve(pipe: multiprocessing.connection.Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the parent to act on
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    next_report_s = 0.0

    def report(progress: Progress) -> None:
        nonlocal next_report_s
        if time.monotonic() >= next_report_s:
            pipe.send(progress)
            if not pipe.recv():
                raise Cancelled
            next_report_s = time.monotonic() + _REPORT_INTERVAL_S

    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            work, arguments = pipe.recv()
            next_report_s = 0.0
            try:
                pipe.send((work(*arguments, report=report), None))
            except (LobulaError, Cancelled) as error:
                pipe.send((None, error))
            except Exception:
                pipe.send((None, RuntimeError(traceback.format_exc())))


class Worker:
    """It does one piece of work at a time, and keeps its imports and kernels for the next."""

    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")  # forking a process with threads can hang
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(far_end,), daemon=True)
        self._process.start()
        far_end.close()

    @property
    def alive(self) -> bool:
        return not self._pipe.closed and self._process.is_alive()

    def run(
        self,
        work: Callable[..., Any],
        arguments: tuple[object, ...],
        report: Report,
        cancelled: threading.Event,
    ) -> Any:
        """Block until `work(*arguments, report=...)` ends there; return or raise as it does."""
        try:
            self._pipe.send((work, arguments))
            while isinstance(message := self._receive(cancelled), Progress):
                try:
                    report(message)
                except Cancelled:
                    cancelled.set()
                self._pipe.send(not cancelled.is_set())
        except (EOFError, ConnectionError) as error:
            self.close()
            raise LobulaError("The worker process died. It may have run out of memory.") from error
        except BaseException:
            self.close()  # it is in mid-conversation, and of no use for other work
            raise
        result, failure = message
        if failure is not None:
            raise failure
        return result

    def _receive(self, cancelled: threading.Event) -> Any:
        while True:
            was_cancelled = cancelled.is_set()
            if self._pipe.poll(_PATIENCE_S / 2):
                return self._pipe.recv()
            if was_cancelled:
                raise Cancelled

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()
