"""The URIs and paths that name devices."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit
from urllib.request import url2pathname

from drivers.errors import LobulaError

FILE = "file"
MAX_LENGTH = 4096

_URI = re.compile(r"(?P<protocol>[a-z][\w.-]+)(?:\+(?P<link>\w+))?://(?P<rest>.*)", re.IGNORECASE)
# Up to the last "@", since people do not escape the ones in their passwords.
_USER_PASSWORD = re.compile(r"(:/+[^/:@\s]*:).*@")
_QUERY_PASSWORD = re.compile(r"([?&]\w*(?:pass|pwd|token|secret)\w*=)[^&\s]*", re.IGNORECASE)


def without_password(text: str) -> str:
    return _QUERY_PASSWORD.sub(r"\1***", _USER_PASSWORD.sub(r"\1***@", text))


@dataclass(frozen=True, repr=False)
class Address:
    """`protocol[+link]://target[?option=value]`. A path has the protocol `file`.

    As text it shows no password.
    """

    protocol: str
    target: str
    link: str = ""
    options: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def parse(cls, text: str) -> "Address":
        if len(text) > MAX_LENGTH:
            raise LobulaError(f"The address is longer than {MAX_LENGTH} characters.")
        text = text.strip().strip("\"'")  # file managers copy a path with quotes around it
        if not text:
            raise LobulaError("The address is empty. Try sim://khepera, camera://0 or a path.")
        if not (uri := _URI.fullmatch(text)):
            return cls(FILE, text)
        protocol = uri["protocol"].lower()
        if protocol == FILE:
            return cls(FILE, url2pathname(urlsplit(text).path))
        target, _, query = uri["rest"].partition("?")
        options = {name.lower(): value for name, value in parse_qsl(query, keep_blank_values=True)}
        return cls(protocol, target, (uri["link"] or "").lower(), options)

    def __repr__(self) -> str:
        if self.protocol == FILE:
            return without_password(self.target)
        scheme = f"{self.protocol}+{self.link}" if self.link else self.protocol
        query = "&".join(f"{name}={value}" for name, value in self.options.items())
        return without_password(f"{scheme}://{self.target}{'?' * bool(query)}{query}")

    @property
    def path(self) -> Path:
        return Path(self.target).expanduser()

    def error(self, problem: str) -> LobulaError:
        return LobulaError(f"{self}: {problem}")

    def allow(self, *options: str, links: tuple[str, ...] = ("",)) -> None:
        """Raise for any other option or link, so that a slip is not silently ignored."""
        if self.link not in links:
            choices = " or ".join(f"{self.protocol}{'+' * bool(link)}{link}://" for link in links)
            raise self.error(f"the link '{self.link}' is not available. Use {choices}.")
        for name in self.options:
            if name not in options:
                known = f"Options: {', '.join(options)}." if options else "It takes none."
                raise self.error(f"unknown option '{without_password(name)}'. {known}")

    def whole_number(self, option: str, low: int, high: int) -> int | None:
        """The option's value, or None where it is not given."""
        if (text := self.options.get(option)) is None:
            return None
        if not (text.isdecimal() and low <= int(text) <= high):
            raise self.error(f"option '{option}' must be a whole number from {low} to {high}.")
        return int(text)
