import hashlib

import pytest

from lobula.controllers.devices.tuning import Tuning
from lobula.controllers.gimbal.job.rig_facts import rig_of
from lobula.controllers.gimbal.store.policies import PolicyStore
from lobula.drivers.files import write_bytes
from tests.gimbals import policy_with

CAMERA = "sim://gimbal?seed=1"


@pytest.fixture
def rig_at(station):
    def rig_at(address, camera=CAMERA):
        device = station.connect(address)
        device.wait_open()
        station.retune(device, Tuning(camera=camera))
        rig = rig_of(device)
        station.disconnect(device)
        return rig

    return rig_at


def test_two_gimbals_of_one_kind_keep_their_own_policies(rig_at, bench, workspace):
    address = bench("maestro").address
    mine = rig_at(address)
    PolicyStore(workspace, mine).adopt("history", policy := policy_with(rig=mine.name))
    others = [
        rig_at(bench("maestro").address),
        rig_at(f"{address}&pan=1&tilt=0"),
        rig_at(address, camera="sim://room"),
    ]
    for other in others:
        assert other.name == mine.name
        assert PolicyStore(workspace, other).policy("history") is None
    assert PolicyStore(workspace, rig_at(f"{address}&span=120")).policy("history")
    PolicyStore(workspace, others[0]).adopt("history", policy)
    assert PolicyStore(workspace, others[0]).policy("history").onnx == policy.onnx


def test_the_first_gimbal_with_a_camera_takes_over_the_folder_of_its_kind(rig_at, bench, workspace):
    first, second = (bench("maestro").address for _ in range(2))
    blind = rig_at(first, camera="")
    released = workspace.folder / "gimbal" / hashlib.sha256(blind.name.encode()).hexdigest()[:12]
    write_bytes(released / "history.onnx", policy_with(rig=blind.name).onnx)
    write_bytes(released / "original.npz", b"episodes")
    assert PolicyStore(workspace, blind).policy("history")
    store = PolicyStore(workspace, rig_at(first))
    assert store.policy("history")
    assert store.transitions_path("original").read_bytes() == b"episodes"
    assert PolicyStore(workspace, rig_at(second)).policy("history") is None


def test_a_camera_is_known_by_its_host_and_its_stream(rig_at, onvif):
    camera = onvif()
    rig = rig_at(camera.address, camera="")
    assert rig.folder_name.startswith("onvif-127-0-0-1-")
    assert rig == rig_at(f"{camera.address}&stream=1&delay=300", camera="")
    assert rig != rig_at(f"{camera.address}&stream=2", camera="")
