"""A camera's alarms as binary sensors, announced by Home Assistant's MQTT discovery."""

import contextlib
import json
import threading
from typing import Any
from urllib.parse import unquote, urlsplit

from paho.mqtt import client as mqtt
from paho.mqtt.enums import CallbackAPIVersion

from lobula.controllers.surveillance.job.notifiers import TIMEOUT_S, Notifier
from lobula.controllers.surveillance.store.alarms import Alarm, AlarmKind
from lobula.drivers.address import Address

_KEEP_ALIVE_S, _LONGEST_RETRY_S = 30, 10
_DEVICE_CLASSES = {
    AlarmKind.INTRUDER: "occupancy",
    AlarmKind.COVERED: "tamper",
    AlarmKind.KNOCKED: "tamper",
    AlarmKind.LOST: "problem",
}


class HomeAssistant(Notifier):
    """What happens while the broker is away is queued, and sent in order once it is back."""

    title = "the MQTT broker"

    def __init__(self, address: Address, camera_key: str, camera_name: str) -> None:
        super().__init__(address)
        self._id, self._camera_name = f"lobula_{camera_key}", camera_name
        self._topic, self._status = f"lobula/{camera_key}", f"lobula/{camera_key}/status"
        self._ongoing: frozenset[AlarmKind] = frozenset()
        self._connected, self._telling = threading.Event(), threading.Lock()
        # Under a new id, the last will of a cut connection would follow the next one's "online".
        self._client = mqtt.Client(CallbackAPIVersion.VERSION2, self._id)

    def tell(self, alarm: Alarm, begins: bool) -> None:
        with self._telling:
            if begins:
                self._ongoing |= {alarm.kind}
                self._client.publish(
                    f"{self._topic}/{alarm.kind}/alarm", json.dumps(alarm.facts), 1
                )
            else:
                self._ongoing -= {alarm.kind}
            self._publish_state(alarm.kind)

    def _serve(self, address: Address) -> None:
        client, parts = self._client, urlsplit(address.with_password())
        is_secure = address.protocol == "mqtts"
        client.connect_timeout = TIMEOUT_S
        client.reconnect_delay_set(1, _LONGEST_RETRY_S)
        if parts.username:
            client.username_pw_set(unquote(parts.username), unquote(parts.password or ""))
        if is_secure:
            client.tls_set()
        client.will_set(self._status, "offline", qos=1, retain=True)
        client.on_connect, client.on_message = self._announce, self._stay_online
        client.on_connect_fail = lambda *_: self._fail("cannot be reached")
        port = parts.port or (8883 if is_secure else 1883)
        client.connect_async(parts.hostname or "", port, _KEEP_ALIVE_S)
        client.loop_start()
        self._closing.wait()
        # A short file may have been watched to its end before the broker has answered.
        if not self.error and self._connected.wait(TIMEOUT_S):
            with contextlib.suppress(RuntimeError, ValueError):
                client.publish(self._status, "offline", 1, True).wait_for_publish(TIMEOUT_S)
        client.disconnect()
        client.loop_stop()

    def _fail(self, problem: str) -> None:
        self.error = f"The MQTT broker at {self.address.place} {problem}. Lobula keeps trying."

    def _announce(self, client: mqtt.Client, _data: Any, _flags: Any, reason: Any, _: Any) -> None:
        if reason.is_failure:
            self._fail(f"refuses us: {reason}")
            return
        self.error = ""
        with self._telling:
            for kind, device_class in _DEVICE_CLASSES.items():
                name = f"{self._id}_{kind}"
                config = {
                    "name": kind.words,
                    "unique_id": name,
                    "device_class": device_class,
                    "state_topic": f"{self._topic}/{kind}",
                    "json_attributes_topic": f"{self._topic}/{kind}/alarm",
                    "availability_topic": self._status,
                    "device": {"identifiers": [self._id], "name": self._camera_name},
                    "origin": {"name": "Lobula"},
                }
                topic = f"homeassistant/binary_sensor/{name}/config"
                client.publish(topic, json.dumps(config), 1, True)
                self._publish_state(kind)
        client.publish(self._status, "online", 1, True)
        client.subscribe(self._status, 1)
        self._connected.set()

    def _stay_online(self, client: mqtt.Client, _data: Any, message: mqtt.MQTTMessage) -> None:
        """A broker may send an earlier connection's last will at any time."""
        if message.payload != b"online" and not self._closing.is_set():
            client.publish(self._status, "online", 1, True)

    def _publish_state(self, kind: AlarmKind) -> None:
        state = "ON" if kind in self._ongoing else "OFF"
        self._client.publish(f"{self._topic}/{kind}", state, 1, True)
