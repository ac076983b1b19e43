"""One POST for each alarm."""

from functools import partial

import httpx

from lobula.controllers.surveillance.job.notifiers import TIMEOUT_S, News
from lobula.controllers.surveillance.job.outbox import Outbox
from lobula.controllers.surveillance.store.alarms import Alarm
from lobula.drivers.address import Address


class Webhook(Outbox):
    """It is sent at once, with the label if that is known by then."""

    title, longest_retry_s = "the webhook", 8.0

    def _takes(self, news: News) -> bool:
        return news.alarm.owed_to_webhook

    def _serve(self, address: Address) -> None:
        with httpx.Client(timeout=TIMEOUT_S) as client:
            self._deliver_all(partial(_post, client, address))


def _post(client: httpx.Client, address: Address, alarm: Alarm) -> str:
    try:
        reply = client.post(address.with_password(), json=alarm.facts)
    except (httpx.HTTPError, httpx.InvalidURL):
        return f"The webhook at {address.place} cannot be reached."
    return (
        "" if reply.is_success else f"The webhook at {address.place} answered {reply.status_code}."
    )
