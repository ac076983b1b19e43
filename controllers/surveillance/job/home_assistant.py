"""A camera as a device in Home Assistant, announced by MQTT discovery."""

import hashlib
import json
import re
import threading
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from paho.mqtt import client as mqtt

from lobula.controllers.surveillance.job.broker import BrokerClient
from lobula.controllers.surveillance.job.notifiers import TIMEOUT_S, News
from lobula.controllers.surveillance.store.alarms import LABELS, AlarmKind
from lobula.controllers.surveillance.store.settings import CameraSettings
from lobula.drivers.address import Address

_DEVICE_CLASSES = {
    AlarmKind.INTRUDER: "occupancy",
    AlarmKind.COVERED: "tamper",
    AlarmKind.KNOCKED: "tamper",
    AlarmKind.LOST: "problem",
    AlarmKind.DARK: "problem",
}
_STATES = {True: "ON", False: "OFF"}


class _Entity(NamedTuple):
    platform: str
    path: str
    """Its topic, after the camera's."""
    config: dict[str, str]


def zone_path(name: str) -> str:
    """A name that is more than plain letters gets a hash, so that no two become the same."""
    plain = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")
    if plain != name.lower():
        plain = f"{plain}-{hashlib.sha256(name.encode()).hexdigest()[:6]}".strip("-")
    return f"zone/{plain}"


class HomeAssistant(BrokerClient):
    """What happens while the broker is away is queued, and sent in order once it is back."""

    def __init__(
        self,
        address: Address,
        camera_key: str,
        camera_name: str,
        arm: Callable[[bool], None],
        removed: Callable[[], Collection[str]] = tuple,
    ) -> None:
        self._id, self._camera_name = f"lobula_{camera_key}", camera_name
        # Under a new id, the last will of a cut connection would follow the next one's "online".
        super().__init__(address, self._id, removed)
        self._topic, self._status = f"lobula/{camera_key}", f"lobula/{camera_key}/status"
        self._arm, self._settings = arm, CameraSettings()
        self._ongoing: dict[str, set[str]] = {}
        """The paths of the sensors that each alarm holds on."""
        self._snapshot = b""
        self._telling = threading.RLock()
        self._client.will_set(self._status, "offline", qos=1, retain=True)

    def tell(self, news: News) -> None:
        alarm = news.alarm
        paths = {alarm.kind.value, alarm.label, *map(zone_path, news.zones)} - {""}
        with self._telling:
            if news.begins or paths - self._ongoing.get(alarm.key, paths):  # a new label or zone
                self._publish(f"{alarm.kind}/alarm", json.dumps(alarm.facts), retain=False)
            if alarm.thumbnail and alarm.thumbnail != self._snapshot:
                self._snapshot = alarm.thumbnail
                self._publish_snapshot()
            if news.begins or alarm.open_at_s:
                self._hold_on(alarm.key, paths)
            if not alarm.open_at_s:
                self._hold_on(alarm.key, set())

    def follow(self, settings: CameraSettings) -> None:
        with self._telling:
            earlier, self._settings = self._settings, settings
            has_changed = (earlier.zones, earlier.armed) != (settings.zones, settings.armed)
            if has_changed and self._client.is_connected():
                self._announce()
                self._sweep()

    @property
    def _paths_on(self) -> set[str]:
        return set().union(*self._ongoing.values())

    def _hold_on(self, key: str, paths: set[str]) -> None:
        before = self._paths_on
        self._ongoing[key] = paths
        if not paths:
            del self._ongoing[key]
        for path in before ^ self._paths_on:
            self._publish(path, _STATES[path not in before])

    def _entities(self) -> Iterator[_Entity]:
        def sensor(path: str, name: str, device_class: str = "occupancy", **more: str) -> _Entity:
            topic = f"{self._topic}/{path}"
            config = {"name": name, "device_class": device_class, "state_topic": topic}
            return _Entity("binary_sensor", path, config | more)

        for kind, device_class in _DEVICE_CLASSES.items():
            facts = f"{self._topic}/{kind}/alarm"
            yield sensor(kind, kind.words, device_class, json_attributes_topic=facts)
        for label in filter(None, LABELS):
            yield sensor(label, LABELS[label])
        for zone in self._settings.zones:
            if zone.effect != "ignore":
                yield sensor(zone_path(zone.name), zone.name)
        armed, snapshot = f"{self._topic}/armed", f"{self._topic}/snapshot"
        switch = {"name": "Armed", "state_topic": armed, "command_topic": f"{armed}/set"}
        yield _Entity("switch", "armed", switch | {"icon": "mdi:shield-home"})
        yield _Entity("image", "snapshot", {"name": "Snapshot", "image_topic": snapshot})

    def _unique_id(self, entity: _Entity) -> str:
        return f"{self._id}_{entity.path.replace('/', '_')}"

    def _config_topic(self, entity: _Entity) -> str:
        return f"homeassistant/{entity.platform}/{self._unique_id(entity)}/config"

    def _announce(self) -> None:
        for entity in self._entities():
            config = entity.config | {
                "unique_id": self._unique_id(entity),
                "availability_topic": self._status,
                "device": {"identifiers": [self._id], "name": self._camera_name},
                "origin": {"name": "Lobula"},
            }
            self._client.publish(self._config_topic(entity), json.dumps(config), 1, True)
            if entity.platform == "binary_sensor":
                self._publish(entity.path, _STATES[entity.path in self._paths_on])
        self._publish("armed", _STATES[self._settings.armed])

    def _greet(self) -> None:
        with self._telling:
            self._announce()
            self._publish_snapshot()
        self._publish("status", "online")
        self._client.subscribe([(self._status, 1), (f"{self._topic}/armed/set", 1)])

    def _hear(self, message: mqtt.MQTTMessage) -> None:
        topic, payload = message.topic, message.payload
        zones = f"homeassistant/binary_sensor/{self._id}_zone_"
        if topic == self._status:
            # A broker may send an earlier connection's last will at any time.
            if payload != b"online" and not self._closing.is_set():
                self._publish("status", "online")
        elif topic == f"{self._topic}/armed/set":
            # A retained order is an old one, which would undo the user's choice at each start.
            if payload in (b"ON", b"OFF") and not message.retain:
                self._arm(payload == b"ON")
        elif topic.startswith(zones) and topic not in map(self._config_topic, self._entities()):
            self._clear(topic)
            self._publish(f"zone/{topic.removeprefix(zones).removesuffix('/config')}", "")

    def _take_leave(self) -> None:
        if self._settings.removed:
            self._sweep_and_wait()
        else:
            self._publish("status", "offline").wait_for_publish(TIMEOUT_S)

    def _publish(self, path: str, text: str, retain: bool = True) -> mqtt.MQTTMessageInfo:
        return self._client.publish(f"{self._topic}/{path}", text, 1, retain)

    def _publish_snapshot(self) -> None:
        if self._snapshot:  # it is not queued, since only the newest counts
            self._client.publish(f"{self._topic}/snapshot", self._snapshot, 0, True)
