"""A notice with the picture, through any of the services that Apprise knows."""

import apprise
from apprise.attachment.memory import AttachMemory

from lobula.controllers.surveillance.job.notifiers import News
from lobula.controllers.surveillance.job.outbox import Outbox
from lobula.controllers.surveillance.store.alarms import Alarm
from lobula.controllers.surveillance.store.outlets import phone_services
from lobula.drivers.address import Address


def send_notice(service: apprise.Apprise, title: str, body: str, jpeg: bytes = b"") -> bool:
    """Blocks. Where the service refuses the picture, the words still go."""

    def send(picture: AttachMemory | None) -> bool:
        kind, form = apprise.NotifyType.WARNING, apprise.NotifyFormat.TEXT
        return bool(service.notify(body, title, kind, body_format=form, attach=picture))

    if jpeg and send(AttachMemory(jpeg, "alarm.jpg", "image/jpeg")):
        return True
    return send(None)


class Phone(Outbox):
    """A notice cannot be put right later, so it waits a moment for the intruder's label."""

    title, longest_retry_s = "the phone", 60.0

    def _takes(self, news: News) -> bool:
        return news.alarm.owed_to_phone and news.is_settled

    def _serve(self, address: Address) -> None:
        services = phone_services(address)

        def send(alarm: Alarm) -> str:
            when = f"{alarm.started:%H:%M:%S on %d %b %Y}"
            sent = [send_notice(each, alarm.headline, when, alarm.thumbnail) for each in services]
            return "" if any(sent) else f"The phone's service ({address.place}) takes no notice."

        self._deliver_all(send)
