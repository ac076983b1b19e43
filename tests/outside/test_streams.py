import signal
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest

from lobula.controllers.devices.connection import LinkState
from lobula.drivers.errors import DeviceError
from lobula.drivers.registry import open_device
from tests.support import eventually

pytestmark = pytest.mark.outside


@pytest.fixture
def server():
    line = ["/usr/bin/python3", Path(__file__).with_name("camera_server.py")]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
        rtsp_port, mjpeg_port = process.stdout.readline().split()
        process.addresses = {
            "rtsp": f"rtsp://me:hunter@2@127.0.0.1:{rtsp_port}/live",
            "mjpeg": f"http://127.0.0.1:{mjpeg_port}/",
        }
        yield process
        process.kill()


@pytest.mark.parametrize("kind", ["rtsp", "mjpeg"])
def test_a_stream_plays_freezes_and_comes_back(station, server, kind, caplog):
    (connection := station.connect(server.addresses[kind])).wait_open()
    image = connection.wait_snapshot(after=30, timeout_s=20).reading.image
    assert image.shape == (240, 320, 3)
    assert image[..., 0].max() > 200 > 80 > image[..., 2].max(), "the ball is red"
    server.send_signal(signal.SIGSTOP)
    eventually(lambda: connection.is_stale)
    assert connection.state is LinkState.CONNECTED
    eventually(lambda: connection.state is LinkState.LOST)
    server.send_signal(signal.SIGCONT)
    eventually(lambda: not connection.is_stale)
    assert "hunter" not in caplog.text + connection.name


@pytest.mark.parametrize("kind", ["rtsp", "mjpeg"])
def test_frames_that_were_not_read_in_time_are_skipped(server, kind):
    with closing(open_device(server.addresses[kind])) as stream:
        stream.read()
        time.sleep(1.5)
        server.send_signal(signal.SIGSTOP)
        time.sleep(0.2)
        stream.read()
        with pytest.raises(DeviceError, match="has stopped"):
            stream.read()


def test_a_wrong_password_or_path_is_explained_without_the_password(server):
    address = server.addresses["rtsp"]
    with pytest.raises(DeviceError, match="name and password") as refusal:
        open_device(address.replace("@2", "@3"))
    assert "hunter" not in str(refusal.value)
    with pytest.raises(DeviceError, match="no stream at that path"):
        open_device(address.replace("live", "dead"))
