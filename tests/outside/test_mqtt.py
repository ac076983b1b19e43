import contextlib
import json
import select
import shutil
import socket
import subprocess
import threading
import time
from dataclasses import replace

import pytest
from paho.mqtt import client as mqtt
from paho.mqtt.publish import single

from lobula.app.main import run
from lobula.controllers.devices.address_book import AddressBook
from lobula.controllers.surveillance.job.home_assistant import HomeAssistant
from lobula.controllers.surveillance.job.notifiers import News
from lobula.controllers.surveillance.store.alarms import Alarm, AlarmKind
from lobula.controllers.surveillance.store.settings import CameraSettings
from lobula.controllers.surveillance.store.zones import NamedZone
from lobula.drivers.address import Address
from tests.support import eventually

pytestmark = pytest.mark.outside


def answers(port):
    with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True


@contextlib.contextmanager
def broker(port):
    """A real mosquitto, and all that it passes on, by topic."""
    program = shutil.which("mosquitto") or "/usr/sbin/mosquitto"
    heard, listener = {}, mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
    listener.on_message = lambda _, __, said: heard.update(
        {said.topic: said.payload.decode("latin-1")}
    )
    with subprocess.Popen([program, "-p", str(port)], stderr=subprocess.DEVNULL) as process:
        try:
            eventually(lambda: answers(port))
            listener.connect("127.0.0.1", port)
            listener.subscribe("#")
            listener.loop_start()
            yield heard
        finally:
            listener.disconnect()
            listener.loop_stop()
            process.terminate()


def test_home_assistant_discovers_the_camera_and_hears_of_alarms_across_a_restart(workspace):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    alarm = Alarm("key", "camera", "Hall #1/+", AlarmKind.INTRUDER, time.time(), open_at_s=1)
    notifier = HomeAssistant(
        Address.parse(f"mqtt://127.0.0.1:{port}"), "camera", alarm.camera_name, print
    )
    notifier.start(AddressBook(workspace))
    eventually(lambda: notifier.error)
    with broker(port) as heard:
        topic = eventually(
            lambda: [each for each in list(heard) if each.endswith("intruder/config")]
        )[0]
        config = json.loads(heard[topic])
        assert topic == f"homeassistant/binary_sensor/{config['unique_id']}/config"
        assert config["device"]["name"] == "Hall #1/+"
        eventually(lambda: heard.get(config["availability_topic"]) == "online")
        assert (heard[config["state_topic"]], notifier.error) == ("OFF", "")
        notifier.tell(News(alarm, begins=True))
        eventually(lambda: heard[config["state_topic"]] == "ON")
        assert json.loads(heard[config["json_attributes_topic"]])["id"] == "key"
    with broker(port) as heard:
        eventually(lambda: heard.get(config["state_topic"]) == "ON")
        notifier.tell(News(replace(alarm, open_at_s=None)))
        eventually(lambda: heard[config["state_topic"]] == "OFF")
        notifier.close()
        eventually(lambda: heard.get(config["availability_topic"]) == "offline")


class Network:
    """Between us and the broker. After a cut, the broker still believes in the old connection."""

    def __init__(self, broker_port):
        self._server, self._broker_port = socket.create_server(("127.0.0.1", 0)), broker_port
        self.port, self.pairs, self.ghosts = self._server.getsockname()[1], {}, []
        self.is_cut = self._is_closed = False
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def _run(self):
        while not self._is_closed:
            for ready in select.select([self._server, *self.pairs], [], [], 0.02)[0]:
                if ready is self._server:
                    ours = self._server.accept()[0]
                    theirs = socket.create_connection(("127.0.0.1", self._broker_port))
                    self.pairs |= {ours: theirs, theirs: ours}
                elif not self.is_cut:
                    with contextlib.suppress(OSError):
                        self.pairs[ready].sendall(ready.recv(4096))
            if self.is_cut and self.pairs:
                (ours, theirs), self.pairs = self.pairs, {}
                ours.close()
                self.ghosts.append(theirs)

    def close(self):
        self._is_closed = True
        self._thread.join()
        for each in (self._server, *self.pairs, *self.ghosts):
            each.close()


def test_after_a_short_cut_the_sensors_are_available_and_have_missed_nothing(workspace):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    alarm = Alarm("key", "camera", "Hall", AlarmKind.INTRUDER, time.time())
    with broker(port) as heard, contextlib.closing(Network(port)) as network:
        notifier = HomeAssistant(
            Address.parse(f"mqtt://127.0.0.1:{network.port}"), "a", "Hall", print
        )
        notifier.start(AddressBook(workspace))
        eventually(lambda: heard.pop("lobula/a/status", "") == "online")
        network.is_cut = True
        eventually(lambda: network.ghosts)
        notifier.tell(News(alarm, begins=True))
        notifier.tell(News(replace(alarm, open_at_s=None)))
        network.is_cut = False
        eventually(lambda: heard.get("lobula/a/status") == "online")
        network.ghosts[0].close()  # the broker's keep-alive finds it dead
        eventually(lambda: "lobula/a/intruder/alarm" in heard)
        time.sleep(0.5)
        assert (heard["lobula/a/status"], heard["lobula/a/intruder"]) == ("online", "OFF")
        notifier.close()
        notifier.wait()


def test_labels_zones_the_snapshot_and_the_switch_are_announced_and_removed(workspace):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"mqtt://127.0.0.1:{(port := free.getsockname()[1])}"
    book, orders = AddressBook(workspace), []
    topic = f"lobula/{(key := book.camera_key('sim://room'))}"
    man = Alarm(
        "1", "", "Hall", AlarmKind.INTRUDER, 0, thumbnail=b"JPEG", open_at_s=1, label="person"
    )
    with broker(port) as heard:
        notifier = HomeAssistant(Address.parse(address), key, "Hall", orders.append)
        notifier.follow(CameraSettings(zones=[NamedZone("Door", []), NamedZone("#/+", [])]))
        notifier.start(book)
        eventually(lambda: heard.get(f"{topic}/status") == "online")
        notifier.tell(News(man, begins=True, zones=frozenset({"Door"})))
        notifier.tell(News(replace(man, key="2", label="animal"), begins=True))
        notifier.tell(News(replace(man, key="2", label="animal", open_at_s=None)))
        notifier.follow(CameraSettings(armed=False, zones=[NamedZone("Door", [])]))
        eventually(lambda: "" in heard.values())
        paths = ("intruder", "person", "zone/door", "animal", "armed", "snapshot")
        assert [heard[f"{topic}/{each}"] for each in paths] == [
            "ON",
            "ON",
            "ON",
            "OFF",
            "OFF",
            "JPEG",
        ]
        single(f"{topic}/armed/set", "ON", 1, port=port, hostname="127.0.0.1")
        eventually(lambda: orders == [True])
        notifier.close()
        notifier.wait()
        assert sum(bool(text) for name, text in heard.items() if name.endswith("/config")) == 11
        assert run(["cameras", "remove", "sim://room", "--mqtt", address]) == 0
        passing = ("/alarm", "/set")
        kept = [name for name in heard if not (name.endswith(passing) or "/echo/" in name)]
        eventually(lambda: not any(heard[name] for name in kept))
