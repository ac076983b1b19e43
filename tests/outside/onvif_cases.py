"""Run by test_onvif.py, in a network with only loopback in it."""

import json
import os
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path

import psutil
import pytest

from lobula.drivers.emulators.catalogue import OnvifQuirk
from lobula.drivers.emulators.onvif.server import OnvifEmulator
from lobula.drivers.errors import Refused
from lobula.drivers.registry import open_device
from tests.outside.isolation import is_isolated
from tests.outside.test_onvif import ipycam_python
from tests.support import LOBULA, PATIENCE_S, eventually

pytestmark = pytest.mark.skipif(not is_isolated(), reason="it would call out on a real network")

ADDRESS = "onvif://admin:p@ss word@127.0.0.1:8080"


@contextmanager
def ipycam(folder, has_ffmpeg=True):
    """Yields a function that gives its true state. Without FFmpeg it serves no RTSP."""
    with subprocess.Popen(
        [ipycam_python(), Path(__file__).with_name("ipycam_camera.py")],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        cwd=folder,
        env=os.environ if has_ffmpeg else os.environ | {"PATH": ""},
    ) as process:

        def state():
            print(file=process.stdin, flush=True)
            line = next(line for line in process.stdout if line.startswith("state"))
            return json.loads(line.removeprefix("state"))

        state()
        yield state


def lobula(*arguments):
    return json.loads(subprocess.check_output([*LOBULA, *arguments, "--json"]))


def red_share(image):
    return ((image[..., 0] > 200) & (image[..., 2] < 60)).mean()


def test_ipycam_is_found_shown_and_moved(tmp_path, caplog):
    with ipycam(tmp_path) as state:
        found = {"kind": "onvif", "name": "Porch", "address": "onvif://127.0.0.1:8080"}
        assert found not in lobula("devices", "--no-bluetooth")
        assert found in lobula("devices", "--no-bluetooth", "--network")
        with pytest.raises(Refused, match="refuses that name and password"):
            open_device("onvif://admin:wrong@127.0.0.1:8080")
        with closing(open_device(f"{ADDRESS}?stream=2")) as device:
            image = device.read().image
            assert image.shape == (120, 160, 3)
            assert red_share(image) == pytest.approx(60 * 60 / 320 / 240, abs=0.01)
        assert "snapshots" not in caplog.text

        lobula("aim", ADDRESS, "--pan", "-0.5", "--tilt", "0.5", "--zoom", "0.5")
        now = state()
        assert now["pan"] < 0 < min(now["tilt"], now["zoom"])
        assert not now["moving"]
        sensors = lobula("aim", ADDRESS, "--preset", "Gate")["sensors"]
        assert [state()[axis] for axis in ("pan", "tilt", "zoom")] == [0.5, -0.25, 0.2]
        assert [sensors[axis] for axis in ("pan", "tilt", "zoom")] == pytest.approx(
            [90, -11.25, 20]
        )


def test_ipycam_ignores_the_timeout_so_the_guardian_stops_it_after_a_kill(tmp_path):
    with ipycam(tmp_path, has_ffmpeg=False) as state:
        line = [*LOBULA, "aim", ADDRESS, "--pan", "0.02", "--seconds", "60"]
        with subprocess.Popen(line) as station:
            try:
                eventually(lambda: state()["moving"])
            finally:
                orphans = psutil.Process(station.pid).children()
                station.kill()
        try:
            eventually(lambda: not state()["moving"])
        finally:
            # The camera stays until its stop is confirmed, or the guardian would try for ever.
            _, left = psutil.wait_procs(orphans, PATIENCE_S)
            for guardian in left:
                guardian.kill()
        assert orphans
        assert not left


@pytest.mark.parametrize("address", [ADDRESS, f"http{ADDRESS.removeprefix('onvif')}/snapshot.jpg"])
def test_ipycams_snapshots(tmp_path, address):
    with ipycam(tmp_path, has_ffmpeg=False), closing(open_device(address)) as device:
        assert red_share(device.read().image) == pytest.approx(60 * 60 / 320 / 240, abs=0.01)


def onvif_util(*arguments, typed=""):
    line = ["onvif-util", *arguments]
    return subprocess.run(line, input=typed, capture_output=True, text=True, timeout=60).stdout


def test_onvif_util_finds_the_emulator_and_logs_in_by_its_clock():
    quirks = OnvifQuirk.DISCOVERABLE, OnvifQuirk.PASSWORD, OnvifQuirk.WRONG_CLOCK
    # It sends its probe by the routing table, which is empty here.
    route = "ip route replace 224.0.0.0/4 dev lo src 127.0.0.1"
    subprocess.run(route.split(), check=True)
    with closing(OnvifEmulator(quirks=quirks)) as camera:
        assert "127.0.0.1 (Emulated dome)" in onvif_util("-a")
        typed = "get rtsp\nget profiles\nget profile 1\nquit\n"
        told = " ".join(onvif_util("-u", "admin", "-p", "lobula", "127.0.0.1", typed=typed).split())
        assert f"http://127.0.0.1:{camera.port}/stream/main" in told
        assert "Token 1: small" in told
        assert "Width: 160 Height: 120" in told
        assert "NotAuthorized" in onvif_util("-u", "admin", "-p", "bad", "127.0.0.1", typed=typed)
