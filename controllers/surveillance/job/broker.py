"""The connection to an MQTT broker, and the removal of what was once announced there."""

import contextlib
import re
import secrets
import threading
from abc import abstractmethod
from collections.abc import Callable, Collection
from typing import Any
from urllib.parse import unquote, urlsplit

from paho.mqtt import client as mqtt
from paho.mqtt.enums import CallbackAPIVersion

from lobula.controllers.surveillance.job.notifiers import TIMEOUT_S, News, Notifier
from lobula.drivers.address import Address

ALL_CONFIGS = "homeassistant/+/+/config"

_KEEP_ALIVE_S, _LONGEST_RETRY_S = 30, 10
_OUR_TOPIC = re.compile(r"(?:homeassistant/\w+/lobula_|lobula/)(?P<camera_key>[^_/]+)[_/].*")


class BrokerClient(Notifier):
    """It keeps connecting, and each time clears what removed cameras have left on the broker."""

    title = "the MQTT broker"

    def __init__(
        self, address: Address, client_id: str, removed: Callable[[], Collection[str]]
    ) -> None:
        """`removed` gives the keys of the cameras that are removed at that moment."""
        super().__init__(address)
        self._removed = removed
        self._removed_keys: Collection[str] = ()
        self._connected, self._swept = threading.Event(), threading.Event()
        self._echo_topic = f"lobula/echo/{client_id}"
        self._client = mqtt.Client(CallbackAPIVersion.VERSION2, client_id)

    @abstractmethod
    def _greet(self) -> None:
        """On each connection."""

    @abstractmethod
    def _hear(self, message: mqtt.MQTTMessage) -> None: ...

    @abstractmethod
    def _take_leave(self) -> None:
        """While it is still connected."""

    def _serve(self, address: Address) -> None:
        client, parts = self._client, urlsplit(address.with_password())
        is_secure = address.protocol == "mqtts"
        client.connect_timeout = TIMEOUT_S
        client.reconnect_delay_set(1, _LONGEST_RETRY_S)
        if parts.username:
            client.username_pw_set(unquote(parts.username), unquote(parts.password or ""))
        if is_secure:
            client.tls_set()
        client.on_connect, client.on_message = self._on_connect, self._on_message
        client.on_connect_fail = lambda *_: self._fail("cannot be reached")
        port = parts.port or (8883 if is_secure else 1883)
        client.connect_async(parts.hostname or "", port, _KEEP_ALIVE_S)
        client.loop_start()
        self._closing.wait()
        # A short file may have been watched to its end before the broker has answered.
        if not self.error and self._connected.wait(TIMEOUT_S):
            with contextlib.suppress(RuntimeError, ValueError):
                self._take_leave()
        client.disconnect()
        client.loop_stop()

    def _sweep(self) -> None:
        """A subscriber is sent all that is retained, and `_on_message` clears what is stale."""
        self._removed_keys = self._removed()
        topics = [ALL_CONFIGS, *(f"lobula/{key}/#" for key in self._removed_keys)]
        self._client.subscribe([(topic, 1) for topic in (*topics, self._echo_topic)])

    def _sweep_and_wait(self) -> bool:
        """One echo comes after all that is retained, and a second after our answers to that."""
        self._sweep()
        for _ in range(2):
            self._swept.clear()
            self._client.publish(self._echo_topic, "?", 1)
            if not self._swept.wait(TIMEOUT_S):
                return False
        return True

    def _clear(self, topic: str) -> None:
        self._client.publish(topic, b"", 1, True)

    def _fail(self, problem: str) -> None:
        self.error = f"The MQTT broker at {self.address.place} {problem}. Lobula keeps trying."

    def _on_connect(self, _client: Any, _data: Any, _flags: Any, reason: Any, _: Any) -> None:
        if reason.is_failure:
            self._fail(f"refuses us: {reason}")
            return
        self.error = ""
        self._greet()
        self._sweep()
        self._connected.set()

    def _on_message(self, _client: Any, _data: Any, message: mqtt.MQTTMessage) -> None:
        ours = _OUR_TOPIC.fullmatch(message.topic)
        if message.topic == self._echo_topic:
            self._swept.set()
        elif ours and ours["camera_key"] in self._removed_keys:
            if message.retain and message.payload:
                self._clear(message.topic)
        elif message.payload:
            self._hear(message)


class Sweeper(BrokerClient):
    """Connects only to clear removed cameras. Start it, close it, and wait."""

    def __init__(self, address: Address, removed_keys: Collection[str]) -> None:
        super().__init__(address, f"lobula_{secrets.token_hex(6)}", lambda: removed_keys)
        self.is_done = False

    def tell(self, news: News) -> None: ...

    def _greet(self) -> None: ...

    def _hear(self, message: mqtt.MQTTMessage) -> None: ...

    def _take_leave(self) -> None:
        self.is_done = self._sweep_and_wait()
