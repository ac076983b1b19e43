"""The ONVIF driver alone, against the emulator and against replies that no camera should give."""

import base64
import gzip
import socket
import threading
import time
from contextlib import closing

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lobula.drivers import discovery
from lobula.drivers.address import Address, Login
from lobula.drivers.device import STOP, Actuator, Command
from lobula.drivers.emulators.onvif.responder import ProbeResponder
from lobula.drivers.emulators.onvif.services import SoapFault
from lobula.drivers.errors import DeviceError, LobulaError, Refused
from lobula.drivers.onvif import messages, search
from lobula.drivers.onvif.media import MediaProfile, usual_profile
from lobula.drivers.onvif.reckoning import Reckoning
from lobula.drivers.onvif.session import CameraEndpoint
from lobula.drivers.registry import open_device
from tests.rigs import answering, number_in, numbered_picture
from tests.support import eventually


def hold(device, command, until):
    return eventually(lambda: (device.write(command), until(device.read().sensors))[1])


def test_the_digest_is_that_of_onvifs_programmers_guide():
    nonce = base64.b64decode("LKqI6G/AikKCQrN0zqZFlg==")
    digest = messages.password_digest(nonce, "2010-09-16T07:50:45Z", "userpassword")
    assert digest == "tuOSpGlFlIXsozq4HFNeeGeFLEI="


@pytest.mark.parametrize(
    "quirks", [("password", "wrong-clock", "wrong-host"), ("digest", "snapshots-only")]
)
def test_it_shows_turns_zooms_and_stops(onvif, quirks):
    camera = onvif(*quirks)
    camera.passwords.user = Login("ad<min", "p@ss/#?&é")
    with closing(open_device(camera.address_as("ad<min:p@ss/#?&é"))) as device:
        assert device.description.actuators == {Actuator.PAN_TILT, Actuator.ZOOM}
        assert device.description.presets == ("Home", "Left", "Close-up")
        assert device.read().image.shape == (240, 320, 3)
        hold(device, Command(pan=0.1, tilt=-0.05, zoom=1), lambda sensors: sensors["zoom"] > 0)
        device.write(STOP)
        device.confirm_stop()
        assert not camera.dome.is_moving
    assert np.sign(camera.dome.position).tolist() == [1, -1, 1]
    for move in camera.asked("ContinuousMove"):
        assert move.findtext("Timeout") == "PT1S"
        assert move.find("Velocity/PanTilt").get("x") == "0.100"


@pytest.mark.parametrize("quirk", ["password", "digest"])
def test_a_wrong_password_is_named_and_tried_once(onvif, quirk):
    camera = onvif(quirk)
    with pytest.raises(Refused, match="wants a name and a password"):
        open_device(camera.address)
    tries = []
    camera.passwords.takes_token = lambda *given: tries.append(given)
    camera.passwords.takes_digest = lambda *given: given[2] and tries.append(given)
    with pytest.raises(Refused, match="refuses that name and password") as refusal:
        open_device(camera.address_as("admin:hunter2"))
    assert len(tries) == 1
    assert "hunter2" not in str(refusal.value)


def test_a_clock_that_jumps_is_followed(onvif):
    camera = onvif("password")
    with closing(open_device(camera.address_as())) as device:
        camera.services.clock_behind_s = 3600
        hold(device, Command(pan=1), lambda _: camera.dome.is_moving)


def test_a_stream_is_chosen_by_its_number(onvif):
    camera = onvif("fixed")
    with closing(open_device(f"{camera.address}&stream=2")) as device:
        assert device.description.streams == ("Main, 320 × 240", "Small, 160 × 120")
        assert not device.description.actuators
        assert device.read().image.shape == (120, 160, 3)
    with pytest.raises(LobulaError, match="'stream' must be a whole number from 1 to 2"):
        open_device(f"{camera.address}&stream=3")


def test_the_usual_stream_is_the_largest_up_to_1080p():
    profiles = [MediaProfile(str(p), "", p * p * 16 // 9, None) for p in (2160, 360, 1080, 1440)]
    assert usual_profile(profiles).token == "1080"
    assert usual_profile(profiles[::3]).token == "1440"


@pytest.mark.parametrize(
    ("given", "used"),
    [
        ("http://10.0.0.9/onvif/media", "http://camera.test:8080/onvif/media"),
        ("http://10.0.0.9:8899/ptz", "http://camera.test:8899/ptz"),
        ("rtsp://guest:x@other.test/live?a=1", "rtsp://camera.test:554/live?a=1"),
        ("rtsp://[fe80::1]:8554/a@other.test/", "rtsp://camera.test:8554/a@other.test/"),
        ("file:///etc/hosts", ""),
        ("http://10.0.0.9:port/", ""),
    ],
)
def test_whatever_host_a_camera_names_we_stay_with_the_one_we_reached(given, used):
    endpoint = CameraEndpoint(Address.parse("onvif://a:b@camera.test:8080"))
    own = b"<r><c><Device><XAddr>http://10.0.0.9/onvif/device_service</XAddr></Device></c></r>"
    endpoint.locate(messages.parse(own))
    assert endpoint.reachable(given) == used


@pytest.mark.parametrize("host", ["camera", "192.0.2.1"])
@pytest.mark.parametrize("path", ["/a@other.test/", "/?user=a@other.test", "/a:b@other.test:1/"])
def test_an_at_sign_in_a_streams_path_does_not_change_its_host(host, path):
    endpoint = CameraEndpoint(Address.parse(f"onvif://a:b@{host}:80"))
    address = endpoint.signed(endpoint.reachable(f"rtsp://x{path}"))
    assert address.with_password() == f"rtsp://a:b@{host}:554{path}"


SIGNS = "a1 @:/?#%&*[]'\"\né"


@given(st.text(SIGNS, min_size=1, max_size=8), st.text(SIGNS, max_size=12))
def test_any_login_survives_being_an_address(name, password):
    address = Address.parse("onvif://old:one@camera:80?stream=2").with_login(Login(name, password))
    again = Address.parse(address.with_password())
    assert (again.login, again.options) == (Login(name, password), {"stream": "2"})
    assert str(again) == "onvif://camera:80/***"


@pytest.mark.parametrize(
    ("headers", "body"),
    [
        ({}, b"<html>Welcome"),
        ({}, b'<!DOCTYPE a [<!ENTITY b "c">]><Envelope><Body><a>&b;</a></Body></Envelope>'),
        ({}, b"<Envelope><Body>" + b"<a>" * 99 + b"</a>" * 99 + b"</Body></Envelope>"),
        ({}, b"<Envelope><Body><a>" + b" " * 2**21 + b"</a></Body></Envelope>"),
        ({}, b'<?xml version="1.0" encoding="nonsense"?><a/>'),
        ({"Content-Encoding": "gzip"}, gzip.compress(b"<Envelope><Body><a/></Body></Envelope>")),
    ],
    ids=["html", "entity", "deep", "long", "encoding", "packed"],
)
def test_a_reply_beyond_the_limits_is_a_plain_error(headers, body):
    with (
        answering(lambda _: (200, headers, body)) as place,
        pytest.raises(DeviceError, match="does not answer in ONVIF"),
    ):
        open_device(f"onvif://{place}")


def test_a_redirect_is_not_followed(onvif):
    other = onvif()
    moved = {"Location": f"http://127.0.0.1:{other.port}{messages.DEVICE_PATH}"}
    with answering(lambda _: (307, moved, b"")) as place, pytest.raises(DeviceError):
        open_device(f"onvif://admin:secret@{place}")
    assert not other.requests


def decline(camera, *tags):
    answer = camera.services.answer

    def declining(path, request):
        if request.tag in tags:
            raise SoapFault("ActionNotSupported")
        return answer(path, request)

    camera.services.answer = declining


def test_a_camera_with_no_stop_request_is_stopped_by_a_speed_of_nothing(onvif):
    decline(camera := onvif(), "Stop")
    with closing(open_device(camera.address)) as device:
        hold(device, Command(pan=1), lambda _: camera.dome.is_moving)
        device.write(STOP)
        device.confirm_stop()
        assert not camera.dome.is_moving


def test_a_camera_that_cannot_be_stopped_is_only_watched(onvif):
    decline(camera := onvif(), "Stop", "ContinuousMove")
    with closing(open_device(camera.address)) as device:
        assert not device.description.actuators


def test_a_stop_passes_a_move_in_flight_and_is_sent_again_after_it(onvif):
    camera, released = onvif(), threading.Event()
    move = camera.dome.move
    camera.dome.move = lambda speeds, timeout_s: (
        any(speeds) and released.wait(),
        move(speeds, timeout_s),
    )
    with closing(open_device(camera.address)) as device:
        device.write(Command(pan=1))
        eventually(lambda: camera.asked("ContinuousMove"))
        device.write(STOP)
        eventually(lambda: len(camera.asked("Stop")) == 2)
        assert device.is_stopping
        released.set()
        device.confirm_stop()
        assert len(camera.asked("Stop")) == 3
        assert not camera.dome.is_moving


def test_a_move_ends_when_its_thread_hangs(onvif):
    camera = onvif("no-timeout")
    with closing(open_device(camera.address)) as device:
        device.write(Command(pan=0.1))
        eventually(lambda: camera.dome.is_moving)
        eventually(lambda: not camera.dome.is_moving)


@pytest.mark.parametrize("quirk", ["no-position", "fake-position"])
def test_many_commands_become_few_and_the_angles_are_reckoned(onvif, quirk):
    camera, started_s = onvif(quirk, "few-commands"), time.monotonic()
    with closing(open_device(camera.address)) as device:
        speeds = iter(np.random.default_rng(0).uniform(0.2, 0.8, 1000))
        while device.read().sensors["pan"] < 35:
            device.write(Command(pan=next(speeds)))
        device.write(STOP)
        device.confirm_stop()
        device.read(), device.read()
        assert device.read().sensors["pan"] == pytest.approx(camera.angles_deg[0], abs=8)
    assert len(camera.asked("ContinuousMove")) <= (time.monotonic() - started_s) / 0.3 + 1


def test_reckoning_leads_by_what_is_ordered_and_yields_to_reports_that_change():
    reckoning, right, still = Reckoning(60, (180, 60)), np.array([0.5, 0]), np.zeros(2)
    reckoning.report(0, 0, np.array([10.0, 0]))
    reckoning.order(1, right)
    reckoning.obeyed(1, 1, right, lasting_s=0.3)
    assert reckoning.angles_deg(1.1) == pytest.approx([10 + 30 * 0.4, 0])
    reckoning.order(2, still)
    assert reckoning.mean_rates(1.5, 2.5) == pytest.approx(right / 2)
    reckoning.obeyed(2, 2, still, lasting_s=0.3)
    reckoning.report(3, 3.1, np.array([10.0, 0]))
    assert reckoning.angles_deg(4) == pytest.approx([40, 0])
    reckoning.report(4, 4.1, np.array([33.0, 1]))
    assert reckoning.angles_deg(5) == pytest.approx([33, 1])
    reckoning.order(5, right)
    assert reckoning.angles_deg(60)[0] == 90
    reckoning.order(60, -right)
    assert reckoning.angles_deg(61)[0] == pytest.approx(60)


def test_a_first_move_turns_ten_degrees_at_most():
    reckoning = Reckoning(100, (180, 60))
    assert reckoning.first_rates(np.array([0.6, -0.8]), 0.5) == pytest.approx([0.12, -0.16])
    assert reckoning.first_rates(np.array([0.1, 0]), 0.5) == pytest.approx([0.1, 0])


def test_a_plain_snapshot_address_with_a_basic_password_and_a_damaged_picture():
    served = []

    def reply(request):
        if request.headers["Authorization"] != f"Basic {base64.b64encode(b'me:p#w').decode()}":
            return 401, {"WWW-Authenticate": 'Basic realm="camera"'}, b""
        served.append(jpeg := cv2.imencode(".jpg", numbered_picture(len(served)))[1].tobytes())
        return 200, {"Content-Type": "image/jpeg"}, jpeg[:99] if len(served) == 2 else jpeg

    with answering(reply) as place:
        with closing(open_device(f"http://me:p#w@{place}/snap.cgi?channel=1")) as device:
            assert [number_in(device.read().image) for _ in range(3)] == [0, 2, 3]
        with pytest.raises(Refused, match="right name and password"):
            open_device(f"http://me:wrong@{place}/snap.cgi")


def test_a_camera_that_has_locked_its_user_out_counts_as_refusing():
    with answering(lambda _: (403, {}, b"")) as place, pytest.raises(Refused):
        open_device(f"http://me:right@{place}/snap.cgi")


def test_a_search_finds_the_host_that_answers_and_not_the_one_it_names(monkeypatch):
    (listener := socket.socket(socket.AF_INET, socket.SOCK_DGRAM)).bind(("127.0.0.1", 0))
    monkeypatch.setattr(search, "GROUP", listener.getsockname())
    monkeypatch.setattr(search, "own_addresses", lambda: ["127.0.0.1"])
    monkeypatch.setattr(search, "_SEARCH_S", 0.15)
    with closing(ProbeResponder(listener, "http://other.test:8899/onvif/device_service")):
        (found,) = eventually(discovery.onvif_cameras)
    assert (found.name, found.address()) == ("Emulated dome", "onvif://127.0.0.1:8899")
