import multiprocessing
import os
import threading

import hypothesis
import pytest

from controllers.evolution.catalogue import KERNELS
from controllers.station import Station
from controllers.workspace import ENVIRONMENT_VARIABLE, Workspace
from drivers.kernels.cache import load_kernels
from tests.support import eventually

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
hypothesis.settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, max_examples=50
)
hypothesis.settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def _compiled_kernels():
    for module in ("drivers.sim.robot", KERNELS):
        load_kernels(module)


@pytest.fixture(autouse=True)
def _nothing_left_running():
    before = set(threading.enumerate())
    yield
    eventually(lambda: not set(threading.enumerate()) - before, "threads were left running")
    assert not multiprocessing.active_children()


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.setenv(ENVIRONMENT_VARIABLE, str(tmp_path / "workspace"))
    return Workspace.find()


@pytest.fixture
def station(workspace):
    with Station(workspace) as station:
        yield station
