"""The addresses of the programs that are told of alarms."""

import logging
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote, urlsplit

from lobula.drivers.address import Address
from lobula.drivers.errors import LobulaError

if TYPE_CHECKING:
    import apprise

_SCHEMES = {"mqtt": ("mqtt", "mqtts"), "webhook": ("https", "http")}
_APPRISE = "apprise"


def notifier_address(notifier: str, text: str) -> Address:
    """Raises `LobulaError` unless it is an address for `mqtt`, `webhook` or `phone`.

    No error quotes the text, since nobody can say which part of a mistyped one is secret.
    """
    if notifier == "phone":
        return _phone_address(text)
    address, schemes = Address.parse(text), _SCHEMES[notifier]
    try:
        parts = urlsplit(address.with_password())
        host = (parts.hostname or "").encode("idna")
        if address.protocol in schemes and address.place and host and parts.port != 0:
            return address
    except ValueError:
        pass
    raise LobulaError(
        f"The {notifier} address should look like {schemes[0]}://HOST, with any NAME:PASSWORD@ "
        "before the host, and any port or path after it."
    )


def phone_services(address: Address) -> list["apprise.Apprise"]:
    """One for each URL within a whole address of `phone`."""
    return [_service(url) for url in unquote(address.target.partition("/")[2]).split()]


def _phone_address(text: str) -> Address:
    """Apprise's URLs have tokens even in place of the host, so they become the path of ours.

    The host of ours, which is all that is ever shown, is the kind of service.
    """
    address = Address.parse(text)
    if address.protocol == _APPRISE and address.is_short_form:
        return address
    for url in text.split():
        _service(url)
    return Address.parse(f"{_APPRISE}://{address.protocol}/{quote(text.strip(), safe='')}")


def _service(url: str) -> "apprise.Apprise":
    import apprise

    logging.getLogger("apprise").disabled = True  # its messages quote the URLs
    # We have a thread for it already, so it needs none of its own.
    asset = apprise.AppriseAsset(app_id="Lobula", async_mode=False, service_timeout=0)
    if not (service := apprise.Apprise(asset=asset)).add(url):
        raise LobulaError(
            "The phone's address should be an Apprise URL, such as ntfys://TOPIC or "
            "tgram://TOKEN/CHAT. Put a space between several."
        )
    return service
