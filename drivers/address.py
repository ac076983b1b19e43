"""The URIs and paths that name devices."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import parse_qsl, quote, unquote, urlencode
from urllib.request import url2pathname

from lobula.drivers.errors import LobulaError

FILE, SIM = "file", "sim"
MAX_LENGTH = 4096
HIDDEN = "***"

_URI = re.compile(r"(?P<protocol>[a-z][\w.-]+)(?:\+(?P<link>\w+))?://(?P<rest>.*)", re.I | re.S)
_HOST = r"(?P<host>[\w.-]+|\[[\da-fA-F:.]+(?:%\w+)?\])(?::(?P<port>\d{1,5}))?"
_HOST_AND_PORT = re.compile(rf"{_HOST}/?")
_POSSIBLE_HOST = re.compile(rf"(?:^|(?<=@)){_HOST}(?=[/?]|#[^@]*$|$)")
_FULL_HOST_NAME = re.compile(r"localhost|\[.*|\d+(\.\d+){3}|.+\.[a-z]{2,}", re.I)
_LOGIN = re.compile(r"([^/?#:]*(:.*)?@)?", re.S)
_QUERY_FIELD = re.compile(r"\?[\w.-]+=")
_ESCAPES = str.maketrans({sign: quote(sign, safe="") for sign in "/?#[] "})
_SHORT_FORM = re.compile(rf"(?P<place>.*)/{re.escape(HIDDEN)}\d*")
_MISTYPED_URL = re.compile(
    r"""[\w+.-]{2,} (:[/\\] | ;// | :[^/\\].*[/@?])  # a slash too few, or no scheme
    | (rtsp|http|mqtt)s?//                           # no colon
    | \w:/.*[:?]                                     # too odd for a path on Windows""",
    re.IGNORECASE | re.VERBOSE,
)
_URL_IN_TEXT = re.compile(r"\b[a-z][\w.+-]{1,30}://\S*[^\s.,:;)'\"]", re.I)

_SECRETLESS_PROTOCOLS = (FILE, SIM, "camera", "ros2")
_LOCAL_LINKS = ("serial", "bluetooth")
_ROBOT_OPTIONS = {
    *("baud", "channel", "listen", "pixels", "camera", "camera_port"),
    *("pan", "tilt", "span", "stream", "speed", "view", "delay", "zoom"),
}
"""Our own robot drivers'. Any other option may be a secret."""


def _find_host(text: str) -> re.Match[str] | None:
    """In what follows `://`. People do not escape the signs in their passwords, so try each "@"."""
    found = None
    for possible in _POSSIBLE_HOST.finditer(text):
        login = text[: possible.start()]
        if not _LOGIN.fullmatch(login) or (found and _QUERY_FIELD.search(login, found.end())):
            break
        found = possible
        if _FULL_HOST_NAME.fullmatch(found["host"]):
            break
    return found


def without_secrets(text: str) -> str:
    """For a message that may quote a URL, as a library's can."""

    def shown(url: re.Match[str]) -> str:
        address = Address.parse(url[0][:MAX_LENGTH])
        return str(address) if address.has_secrets else url[0]

    return _URL_IN_TEXT.sub(shown, text)


@dataclass(frozen=True)
class Login:
    """The name and password before an address's host."""

    name: str = field(repr=False)
    password: str = field(repr=False)


@dataclass(frozen=True, repr=False)
class Address:
    """`protocol[+link]://target[?option=value]`. A path has the protocol `file`.

    Cameras and webhooks put their secrets anywhere. So as text, such an address has a short form
    with its scheme, host and port alone: `rtsp://192.168.1.30:554/***2`.
    """

    protocol: str
    target: str
    link: str = ""
    options: Mapping[str, str] = field(default_factory=dict)
    query: str = field(default="", compare=False)
    """The options as they were typed."""
    number: int = field(default=0, compare=False)
    """A workspace's, which tells apart the short forms at one host. 0 until it has given one."""

    @classmethod
    def parse(cls, text: str) -> "Address":
        if len(text) > MAX_LENGTH:
            raise LobulaError(f"The address is longer than {MAX_LENGTH} characters.")
        text = text.strip()
        if text.startswith(('"', "'")):  # file managers copy a path with quotes around it
            text = text.strip("\"'")
        if not text:
            raise LobulaError("The address is empty. Try sim://khepera, camera://0 or a path.")
        if not (uri := _URI.fullmatch(text)):
            return cls(FILE, text)
        protocol, rest = uri["protocol"].lower(), uri["rest"]
        if protocol == FILE:
            return cls(FILE, url2pathname(re.sub(r"^[^/]*|[?#].*", "", rest)))
        if host := _find_host(rest):
            rest = rest[: host.start()].translate(_ESCAPES) + rest[host.start() :]
        target, _, query = rest.partition("?")
        pairs = parse_qsl(query.replace("+", "%2B"), keep_blank_values=True)  # "+" is no space here
        options = {name.lower(): value for name, value in pairs}
        return cls(protocol, target, (uri["link"] or "").lower(), options, query)

    def __repr__(self) -> str:
        if self.is_short_form or not self.has_secrets:
            return self.with_password()
        if self.is_file:
            return HIDDEN
        return f"{self.scheme}://{self.place}/{HIDDEN}{self.number or ''}"

    def with_password(self) -> str:
        """The whole address, for the driver and the store of secrets alone."""
        if self.is_file:
            return self.target
        query = f"?{self.query}" if self.query else ""
        return f"{self.scheme}://{self.target}{query}"

    @property
    def login(self) -> Login | None:
        if not ((host := _find_host(self.target)) and host.start()):
            return None
        name, _, password = self.target[: host.start() - 1].partition(":")
        return Login(unquote(name), unquote(password))

    def with_login(self, login: Login | None) -> "Address":
        """In place of any that it has."""
        host = _find_host(self.target)
        rest = self.target[host.start() :] if host else self.target
        start = f"{quote(login.name, safe='')}:{quote(login.password, safe='')}@" if login else ""
        return replace(self, target=start + rest, number=0)

    def with_option(self, option: str, value: str) -> "Address":
        options = {**self.options, option: value}
        return replace(self, options=options, query=urlencode(options, quote_via=quote), number=0)

    @property
    def scheme(self) -> str:
        return f"{self.protocol}+{self.link}" if self.link else self.protocol

    @property
    def place(self) -> str:
        """The host and port, or a serial port's name. Empty where none can be made out."""
        if short := _SHORT_FORM.fullmatch(self.target):
            return short["place"]
        if self.link in _LOCAL_LINKS:
            return self.target
        host = _find_host(self.target)
        return host[0] if host else ""

    @property
    def has_secrets(self) -> bool:
        if self.is_file:
            return bool(_MISTYPED_URL.match(self.target)) and not os.path.lexists(self.target)
        if self.protocol in _SECRETLESS_PROTOCOLS:
            return False
        is_robot = self.link or self.protocol in ("pitanq", "onvif")
        has_plain_query = self.options.keys() <= _ROBOT_OPTIONS if is_robot else not self.query
        return not has_plain_query or self.target.rstrip("/") != self.place.rstrip("/")

    @property
    def is_short_form(self) -> bool:
        """If so, a workspace must give it its secrets back before it can be opened."""
        return not (self.is_file or self.query) and bool(_SHORT_FORM.fullmatch(self.target))

    def host_and_port(self, default_port: int | None = None) -> tuple[str, int]:
        """The host is in brackets if it is an IPv6 address."""
        found = _HOST_AND_PORT.fullmatch(self.target)
        port = int(found["port"] or default_port or 0) if found else 0
        if not (found and 0 < port < 2**16):
            raise self.error("give the host and port, as in 192.168.1.20:5000.")
        return found["host"], port

    @property
    def is_file(self) -> bool:
        return self.protocol == FILE

    @property
    def is_simulated(self) -> bool:
        return self.protocol == SIM

    @property
    def simulator(self) -> str:
        """The name after `sim://`, however it was typed. Empty for any other address."""
        return self.target.rstrip("/").lower().replace("-", "") if self.is_simulated else ""

    @property
    def path(self) -> Path:
        return Path(self.target).expanduser()

    def error(self, problem: str) -> LobulaError:
        return LobulaError(f"{self}: {problem}")

    def allow(self, *options: str, links: tuple[str, ...] = ("",)) -> None:
        """Raise for any other option or link, so that a slip is not silently ignored."""
        if self.link not in links:
            choices = " or ".join(f"{replace(self, link=link).scheme}://" for link in links)
            problem = f"the link '{self.link}' is not available" if self.link else "name the link"
            raise self.error(f"{problem}. Use {choices}.")
        for name in self.options:
            if name not in options:
                known = f"Options: {', '.join(options)}." if options else "It takes none."
                raise self.error(f"unknown option '{name}'. {known}")

    def choice(self, option: str, *values: str) -> str:
        """The option's value. The first is the default."""
        if (value := self.options.get(option, values[0]).lower()) not in values:
            raise self.error(f"option '{option}' must be {' or '.join(values)}.")
        return value

    def whole_number(self, option: str, low: int, high: int) -> int | None:
        """The option's value, or None where it is not given."""
        if (text := self.options.get(option)) is None:
            return None
        if not (text.isdecimal() and low <= int(text) <= high):
            raise self.error(f"option '{option}' must be a whole number from {low} to {high}.")
        return int(text)
