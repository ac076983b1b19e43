import multiprocessing
import os
import threading

import hypothesis
import keyring.backend
import keyring.errors
import pytest
from filelock import FileLock
from huggingface_hub import constants

from lobula.controllers import evolution, gimbal, surveillance, tracking
from lobula.controllers.station import Station
from lobula.controllers.workspace import ENVIRONMENT_VARIABLE, Workspace
from lobula.drivers.kernels.cache import load_kernels
from tests.onvif_rig import WatchedCamera
from tests.rigs import EmulatedRobot
from tests.support import eventually, guardians

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, and starve the workers
hypothesis.settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, max_examples=50
)
hypothesis.settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def _compiled_kernels(tmp_path_factory):
    """Side by side, each worker starts with another module, and none is compiled twice."""
    modules = ["lobula.drivers.sim.line_camera.robot", evolution.KERNELS, surveillance.KERNELS]
    modules += [tracking.KERNELS, gimbal.KERNELS]
    first = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]) % 2 * 2
    for module in modules[first:] + modules[:first]:
        with FileLock(tmp_path_factory.getbasetemp().parent / f"{module}.lock"):
            load_kernels(module)


@pytest.fixture(autouse=True)
def _nothing_left_running():
    before = set(threading.enumerate())
    yield
    eventually(lambda: not set(threading.enumerate()) - before, "threads were left running")
    assert not multiprocessing.active_children()
    for guardian in (left := guardians()):
        guardian.kill()  # or it would try for ever to stop a robot that has gone
    assert not left


class _MemoryKeyring(keyring.backend.KeyringBackend):
    priority = 0

    def __init__(self):
        self.passwords = {}

    def get_password(self, service, username):
        return self.passwords.get(username)

    def set_password(self, service, username, password):
        self.passwords[username] = password

    def delete_password(self, service, username):
        if not self.passwords.pop(username, None):
            raise keyring.errors.PasswordDeleteError


@pytest.fixture(autouse=True)
def passwords():
    """No test touches the keyring of whoever runs it."""
    keyring.set_keyring(memory := _MemoryKeyring())
    return memory.passwords


@pytest.fixture
def bench(tmp_path):
    """Makes emulated robots, and switches them off after the test."""
    made = []

    def bench(name="khepera", **choices):
        made.append(EmulatedRobot(name, tmp_path / f"tty{len(made)}", **choices))
        return made[-1]

    yield bench
    for robot in made:
        robot.unplug()


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.setenv(ENVIRONMENT_VARIABLE, str(tmp_path / "workspace"))
    return Workspace(tmp_path / "workspace")


@pytest.fixture
def station(workspace, bench):
    with Station(workspace) as station:
        yield station


@pytest.fixture
def onvif(station):
    """Makes cameras, and switches them off once the station has let go of them."""
    made = []

    def onvif(*quirks, **choices):
        made.append(WatchedCamera(*quirks, **choices))
        return made[-1]

    yield onvif
    for camera in made:
        camera.linked.set()
    station.close()
    for camera in made:
        camera.close()


@pytest.fixture
def offline(monkeypatch, tmp_path):
    """An empty model cache and no hub, here and in worker processes."""
    monkeypatch.setenv("LOBULA_MODELS", str(tmp_path / "pretrained"))
    for name, value in (("HF_HUB_CACHE", str(tmp_path / "hub")), ("HF_HUB_OFFLINE", "1")):
        monkeypatch.setenv(name, value)
        monkeypatch.setattr(constants, name, value)


@pytest.fixture(autouse=True)
def _nothing_downloaded(request):
    if not request.node.get_closest_marker("outside"):
        request.getfixturevalue("offline")
