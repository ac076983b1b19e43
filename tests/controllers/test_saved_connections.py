import keyring.backends.fail
import numpy as np
import pytest

from controllers.devices.address_book import address_named, unlocked
from controllers.devices.tuning import Tuning
from drivers.address import Address
from drivers.device import Actuator, Command
from drivers.errors import LobulaError
from tests.support import eventually

SECRET = "rtsp://me:p@ss@camera.invalid/live?token=hunter2"


def test_tuning_scales_trims_inverts_and_turns():
    tuning = Tuning(trim=0.1, inverted=frozenset({"left", "lift"}), rotation_deg=90)
    assert tuning.for_motors(Command(1, 1, 1), 0.5) == Command(-0.5, 0.45, -1)
    assert Tuning(trim=-0.25).for_motors(Command(1, 1), 1) == Command(0.75, 1)
    assert tuning.upright(np.array([[1], [2]], np.uint8)).tolist() == [[2, 1]]


def test_saved_tuning_is_in_force_from_the_first_command(station, bench):
    robot = bench("lobula")
    tuning = Tuning("Röver & co", 0.2, frozenset({"left"}), 180)
    station.book.save(Address.parse(robot.address.partition("?")[0]), tuning)
    assert address_named(station.book.entries(), " RÖVER & CO").startswith("lobula+serial")
    (connection := station.connect(robot.address)).wait_open()
    connection.arbiter.manual(Actuator.DRIVE, Command(1, 1))
    eventually(lambda: robot.moving)
    assert {each for each in robot.heard if each.left} == {Command(-1, 0.8)}
    assert connection.name == "Röver & co"


def test_passwords_go_to_the_keyring_alone(station, passwords):
    address = Address.parse(SECRET)
    assert station.book.save(address, Tuning())
    assert station.book.save(Address.parse("pitanq://robot.invalid"), Tuning(camera=SECRET))
    stored = b"".join(path.read_bytes() for path in station.workspace.folder.iterdir())
    assert b"camera.invalid" in stored
    assert b"p@ss" not in stored
    assert b"hunter2" not in stored
    assert unlocked(Address.parse(str(address))).with_password() == SECRET
    station.book.forget(address)
    assert passwords, "the robot's camera still needs it"
    station.book.forget(Address.parse("pitanq://robot.invalid"))
    assert (passwords, station.book.entries()) == ({}, {})


def test_with_no_keyring_the_password_is_asked_for_again(station):
    keyring.set_keyring(keyring.backends.fail.Keyring())
    assert not station.book.save(Address.parse(SECRET), Tuning())
    (saved,) = station.book.entries()
    with pytest.raises(LobulaError, match="Type it in place of"):
        unlocked(Address.parse(saved))
