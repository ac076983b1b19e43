"""One POST for each alarm, repeated until the server takes it."""

import threading
from collections.abc import Callable

import httpx

from lobula.controllers.surveillance.job.notifiers import TIMEOUT_S, Notifier
from lobula.controllers.surveillance.store.alarms import Alarm
from lobula.drivers.address import Address

FIRST_RETRY_S, LONGEST_RETRY_S = 1.0, 8.0


class Webhook(Notifier):
    """Alarms go out in order. The workspace knows which are owed, should the watch end first."""

    title = "the webhook"

    def __init__(self, address: Address, on_posted: Callable[[str], None]) -> None:
        super().__init__(address)
        self._on_posted = on_posted
        self._owed: dict[str, dict[str, object]] = {}
        self._posted: set[str] = set()
        self._news = threading.Condition()

    def tell(self, alarm: Alarm, begins: bool) -> None:
        with self._news:
            if begins and alarm.key not in self._posted:
                self._owed[alarm.key] = alarm.facts
                self._news.notify()

    def close(self) -> None:
        with self._news:
            super().close()
            self._news.notify()

    def _serve(self, address: Address) -> None:
        retry_s = FIRST_RETRY_S
        with httpx.Client(timeout=TIMEOUT_S) as client:
            while key := self._next_key():
                if self._post(client, address, self._owed[key]):
                    with self._news:
                        self._posted.add(key)
                        del self._owed[key]
                    self._on_posted(key)
                    retry_s = FIRST_RETRY_S
                elif self._closing.is_set():
                    return
                else:
                    self._closing.wait(retry_s)
                    retry_s = min(2 * retry_s, LONGEST_RETRY_S)

    def _next_key(self) -> str | None:
        with self._news:
            self._news.wait_for(lambda: self._owed or self._closing.is_set())
            return next(iter(self._owed), None)

    def _post(self, client: httpx.Client, address: Address, facts: dict[str, object]) -> bool:
        try:
            reply = client.post(address.with_password(), json=facts)
            problem = "" if reply.is_success else f"answered {reply.status_code}"
        except (httpx.HTTPError, httpx.InvalidURL):
            problem = "cannot be reached"
        self.error = problem and (
            f"The webhook at {address.place} {problem}. "
            "Its alarms are kept, and are sent while this camera is watched."
        )
        return not problem
