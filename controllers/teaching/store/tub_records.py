"""The manifest and the catalogs of a DonkeyCar tub of version 2."""

import json
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Annotated, TypeVar

from pydantic import Field

from lobula.drivers.device import Command
from lobula.drivers.documents import ANY_CASE, Section
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import read_bytes

_PAUSE_MS = 1000
_MOST_BYTES = 64 * 1024 * 1024
_LISTING_LINE = 5

_Line = TypeVar("_Line", bound=Section)


class TubManifest(Section):
    """A tub's catalogs, and the records that were deleted from them."""

    paths: list[str]
    deleted_indexes: set[int]


class TubRecord(Section):
    """One picture, with the steering and the throttle at that moment."""

    model_config = Section.model_config | {"str_strip_whitespace": True}

    index: int
    timestamp_ms: float | None = None
    session_id: object = None
    image_array: str = Field(min_length=1)
    angle: float
    throttle: float
    mode: Annotated[str, ANY_CASE] = "user"

    @property
    def command(self) -> Command:
        return Command(self.throttle * (1 + self.angle) / 2, self.throttle * (1 - self.angle) / 2)

    def image_in(self, tub: Path) -> Path:
        return tub / "images" / PureWindowsPath(self.image_array).name

    def follows(self, last: "TubRecord") -> bool:
        """By default, DonkeyCar records nothing while the car stands still."""
        now_ms, last_ms = self.timestamp_ms, last.timestamp_ms
        paused = now_ms is not None and last_ms is not None and now_ms - last_ms > _PAUSE_MS
        return self.index == last.index + 1 and self.session_id == last.session_id and not paused


_FIELDS = {
    TubManifest: {"paths": "paths", "deleted_indexes": "deleted_indexes"},
    TubRecord: {
        "_index": "index",
        "_timestamp_ms": "timestamp_ms",
        "_session_id": "session_id",
        "cam/image_array": "image_array",
        "user/angle": "angle",
        "user/throttle": "throttle",
        "user/mode": "mode",
    },
}
"""By DonkeyCar's keys. A line may hold any others, such as `pilot/angle`."""


def _lines(path: Path) -> list[tuple[str, str]]:
    """Each that is not blank, after its place in words."""
    try:
        text = read_bytes(path, _MOST_BYTES).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise LobulaError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    lines = enumerate(text.rstrip("\0 \r\n").splitlines(), 1)  # a power cut may leave zeros
    return [(f"{path.name}, line {number}", line) for number, line in lines if line.strip()]


def parsed(kind: type[_Line], place: str, line: str) -> _Line:
    """Raises `LobulaError`, naming the place."""
    try:
        given = json.loads(line)
    except (ValueError, RecursionError):
        raise LobulaError(f"{place}: it is cut short, or is not JSON.") from None
    if isinstance(given, dict):
        given = {
            name: given[key] for key, name in _FIELDS[kind].items() if given.get(key) is not None
        }
    return kind.checked(given, place)


def read_manifest(tub: Path) -> TubManifest:
    if not (manifest := tub / "manifest.json").exists():
        raise LobulaError(f"{tub} has no manifest.json, so it is not a DonkeyCar tub of version 2.")
    if len(lines := _lines(manifest)) < _LISTING_LINE:
        raise LobulaError(
            f"{manifest} has {len(lines)} of the {_LISTING_LINE} lines that a DonkeyCar tub of "
            "version 2 has. Copy it from the car again."
        )
    return parsed(TubManifest, *lines[_LISTING_LINE - 1])


def catalog_lines(tub: Path, manifest: TubManifest) -> Iterator[tuple[str, str]]:
    for catalog in manifest.paths:
        yield from _lines(tub / PureWindowsPath(catalog).name)
