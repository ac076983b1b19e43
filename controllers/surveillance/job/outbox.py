"""One message for each alarm, repeated until its server takes it."""

import threading
from abc import abstractmethod
from collections import deque
from collections.abc import Callable

from lobula.controllers.surveillance.job.notifiers import News, Notifier
from lobula.controllers.surveillance.store.alarms import Alarm
from lobula.drivers.address import Address

FIRST_RETRY_S = 1.0

_REMEMBERED = 1000  # more news of an alarm comes only while it lasts


class Outbox(Notifier):
    """Alarms go out in order. The workspace knows which are owed, should the watch end first."""

    longest_retry_s: float

    def __init__(self, address: Address, on_delivered: Callable[[str], None]) -> None:
        super().__init__(address)
        self._on_delivered = on_delivered
        self._owed: dict[str, Alarm] = {}
        self._delivered: deque[str] = deque(maxlen=_REMEMBERED)
        self._news = threading.Condition()

    def tell(self, news: News) -> None:
        with self._news:
            if self._takes(news) and news.alarm.key not in self._delivered:
                self._owed[news.alarm.key] = news.alarm
                self._news.notify()

    def close(self) -> None:
        with self._news:
            super().close()
            self._news.notify()

    @abstractmethod
    def _takes(self, news: News) -> bool: ...

    def _deliver_all(self, send: Callable[[Alarm], str]) -> None:
        """Until it is closed. `send` returns what went wrong, or else nothing."""
        retry_s = FIRST_RETRY_S
        while alarm := self._next():
            if problem := send(alarm):
                self.error = (
                    f"{problem} Its alarms are kept, and are sent while this camera is watched."
                )
                if self._closing.is_set():
                    return
                self._closing.wait(retry_s)
                retry_s = min(2 * retry_s, self.longest_retry_s)
            else:
                with self._news:
                    self._delivered.append(alarm.key)
                    del self._owed[alarm.key]
                self._on_delivered(alarm.key)
                self.error, retry_s = "", FIRST_RETRY_S

    def _next(self) -> Alarm | None:
        with self._news:
            self._news.wait_for(lambda: self._owed or self._closing.is_set())
            return next(iter(self._owed.values()), None)
