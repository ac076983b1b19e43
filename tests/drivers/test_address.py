import contextlib
import re
from urllib.parse import unquote, urlsplit

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from lobula.drivers.address import Address, without_secrets
from lobula.drivers.errors import LobulaError
from lobula.drivers.registry import open_device


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sim://khepera", Address("sim", "khepera")),
        ("  SIM://blimp?Seed=3\n", Address("sim", "blimp", options={"seed": "3"})),
        (
            "khepera+serial:///dev/ttyUSB0?baud=38400",
            Address("khepera", "/dev/ttyUSB0", "serial", {"baud": "38400"}),
        ),
        ("epuck+bluetooth://10:00:E8:52:A9:C1", Address("epuck", "10:00:E8:52:A9:C1", "bluetooth")),
        (r'"C:\clips\what? #1.mp4"', Address("file", r"C:\clips\what? #1.mp4")),
        ("file:///clips/%C3%A9t%C3%A9%201.mp4", Address("file", "/clips/été 1.mp4")),
    ],
)
def test_parsing(text, expected):
    assert Address.parse(text) == expected


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("", "empty"),
        ("x" * 5000, "longer than"),
        ("sym://khepera", "protocol 'sym'"),
        ("sim://kepera", "sim://khepera, sim://epuck"),
        ("sim+serial://khepera", "link 'serial'"),
        ("sim://khepera?sead=1", "option 'sead'"),
        ("sim://khepera?seed=-1", "option 'seed'"),
        ("camera://front", "camera's number"),
        ("khepera", "no such file"),
    ],
)
def test_a_bad_address_names_its_field(text, named):
    with pytest.raises(LobulaError, match=named):
        open_device(text)


@pytest.mark.parametrize(
    "text",
    [
        "x://me:hunter2@host/",
        "x://me:hun@ter2/?#@host",
        "x://host?user=me&PassWord=hunter2",
        "x:/me:hunter2@host",
    ],
)
def test_no_password_is_shown(text):
    with pytest.raises(LobulaError) as raised:
        open_device(text)
    shown = f"{raised.value} {Address.parse(text)!r}"
    assert "hun" not in shown
    assert "ter2" not in shown


@given(st.tuples(st.sampled_from(["", "sim://", "file://", "a+b://"]), st.text()).map("".join))
def test_any_text_parses_or_is_refused_plainly(text):
    with contextlib.suppress(LobulaError):
        assert isinstance(str(Address.parse(text)), str)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("http://me@x.invalid:hunter2@camera.invalid/live", "http://camera.invalid/***"),
        ("http://camera.invalid:81?anything=hunter2", "http://camera.invalid:81/***"),
        ("rtsps://[fe80::1]:7441/hunter2?enableSrtp", "rtsps://[fe80::1]:7441/***"),
        ("http://nvr:8080/cam?user=me@mail.invalid", "http://nvr:8080/***"),
        ("https://hooks.invalid/a@b.invalid/hunter2", "https://hooks.invalid/***"),
        ("rtsp://admin:hunter2/live", "rtsp:///***"),
        ("rover+tcp://robot:5000?key=hunter2", "rover+tcp://robot:5000/***"),
        ("admin:hunter2@camera.invalid/live", "***"),
        ("rtsp:/camera.invalid/hunter2", "***"),
        ("192.0.2.1:554/hunter2", "***"),
    ],
)
def test_only_the_scheme_host_and_port_are_shown(text, shown):
    address = Address.parse(text)
    assert (str(address), address.with_password()) == (shown, text)


@pytest.mark.parametrize(
    "text",
    [
        "rtsp://camera.invalid:554",
        "sim://room?mount=fixed",
        "khepera+serial:///dev/ttyUSB0?baud=9600",
        "epuck+tcp://robot:1?camera=row",
        "pitanq://robot?camera_port=81",
        r"C:\clips\me@home.mp4",
    ],
)
def test_an_address_without_secrets_is_shown_whole(text):
    assert without_secrets(f"{Address.parse(text)}: oh.") == f"{text}: oh."


@given(st.text("ab1#?/@:&=[] ü", min_size=1), st.sampled_from(["192.0.2.1:554", "cam.invalid"]))
def test_a_password_may_hold_any_sign(password, host):
    assume(not re.search(r"\?\w+=", password))  # as typed, that may be a query with an "@" in it
    address = Address.parse(f"rtsp://me:{password}@{host}/live?a=1")
    parts = urlsplit(address.with_password())
    assert (unquote(parts.password), parts.path, parts.query) == (password, "/live", "a=1")
    assert str(address) == f"rtsp://{host}/***"


def test_a_url_without_its_scheme_is_not_quoted():
    with pytest.raises(LobulaError, match=r"^camera\.invalid: no such file"):
        open_device("camera.invalid/hunter2")
