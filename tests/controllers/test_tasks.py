import itertools
import os
import threading
import time

import pytest

from lobula.controllers.controller import Controller, ControllerState, Notice
from lobula.controllers.progress import Progress
from lobula.controllers.tasks import TaskQueue, TaskState
from lobula.drivers.errors import LobulaError
from tests.support import eventually


def count_for_ever(report):
    for done in itertools.count():
        report(Progress(done))
        time.sleep(0.001)


def process_id(report):
    return os.getpid()


def refuse(report):
    raise LobulaError("No.")


def slip(report):
    return {}["key"]


def die(report):
    os._exit(1)


def hang(report):
    report(Progress(1))
    time.sleep(600)


def in_worker(station, work):
    return station.tasks.start("Work", lambda task: station.tasks.in_worker(task, work))


def in_thread(station, work):
    return station.tasks.start("Work", lambda task: work(task.report))


@pytest.mark.parametrize("start", [in_thread, in_worker])
def test_work_pauses_resumes_and_cancels(station, start):
    task = start(station, count_for_ever)
    eventually(lambda: task.progress.done)
    task.pause()
    seen = set()
    for _ in range(30):
        seen.add(task.progress.done)
        time.sleep(0.01)
    assert len(seen) <= 2
    assert task.state is TaskState.PAUSED
    task.resume()
    eventually(lambda: task.progress.done > max(seen))
    task.pause()
    task.cancel()
    task.wait()
    assert task.state is TaskState.CANCELLED


def test_a_worker_outlives_errors_and_is_replaced_when_it_dies(station, caplog):
    def ended(work):
        (task := in_worker(station, work)).wait()
        return task

    first = ended(process_id).result
    assert first != os.getpid()
    assert ended(refuse).error == "No."
    assert ended(slip).state is TaskState.FAILED
    assert "KeyError" in caplog.text
    assert ended(process_id).result == first
    assert "died" in ended(die).error
    assert ended(process_id).result not in (first, None)


def test_work_that_never_reports_can_still_be_cancelled(station):
    task = in_worker(station, hang)
    eventually(lambda: task.progress.done)
    station.close()
    assert task.state is TaskState.CANCELLED


def test_a_controllers_work_leaves_a_notice(station):
    controller = Controller(station, ControllerState())
    controller.enqueue(refuse).wait()
    assert controller.state.notice == Notice("No.", is_error=True)
    controller.enqueue(lambda _: None, when_done="Saved.").wait()
    assert controller.state.notice == Notice("Saved.")


def test_queued_work_that_is_cancelled_never_runs(station):
    queue, go_on, done = TaskQueue(station.tasks), threading.Event(), []
    queue.start("First", lambda _: go_on.wait())
    queue.start("Second", done.append)
    queue.cancel()
    queue.start("Third", lambda _: done.append("third"))
    go_on.set()
    eventually(lambda: not queue.busy)
    assert done == ["third"]
