"""The records of a DonkeyCar tub: in catalogs from version 2, and a file each before."""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Annotated, TypeVar

from pydantic import Field

from lobula.drivers.cars import car_command
from lobula.drivers.device import Command
from lobula.drivers.documents import ANY_CASE, Section
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import read_utf8

_PAUSE_MS = 1000
_MOST_BYTES = 64 * 1024 * 1024
_LISTING_LINE = 5
_OLD_RECORD = re.compile(r"record_(\d+)\.json", re.IGNORECASE)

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
        """As shares of full throttle, beyond which the car itself would not go."""
        angle, throttle = (min(max(each, -1), 1) for each in (self.angle, self.throttle))
        return car_command(angle, throttle)

    def image_in(self, tub: Path) -> Path:
        return (tub / "images" if has_manifest(tub) else tub) / PureWindowsPath(
            self.image_array
        ).name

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
        "milliseconds": "timestamp_ms",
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
    text = read_utf8(path, _MOST_BYTES)
    lines = enumerate(text.rstrip("\0 \r\n").splitlines(), 1)  # a power cut may leave zeros
    return [(f"{path.name}, line {number}", line) for number, line in lines if line.strip()]


def _parsed(kind: type[_Line], place: str, line: str, **known: object) -> _Line:
    """Raises `LobulaError`, naming the place."""
    try:
        given = json.loads(line)
    except (ValueError, RecursionError):
        raise LobulaError(f"{place}: it is cut short, or is not JSON.") from None
    if isinstance(given, dict):
        given = known | {
            name: given[key] for key, name in _FIELDS[kind].items() if given.get(key) is not None
        }
    return kind.checked(given, place)


def has_manifest(tub: Path) -> bool:
    return (tub / "manifest.json").exists()


def _old_records(tub: Path) -> list[tuple[int, Path]]:
    matches = ((_OLD_RECORD.fullmatch(path.name), path) for path in tub.glob("*"))
    return sorted((int(match[1]), path) for match, path in matches if match)


def is_tub(folder: Path) -> bool:
    return has_manifest(folder) or bool(_old_records(folder))


def _read_old(index: int, path: Path) -> TubRecord:
    return _parsed(TubRecord, path.name, "".join(line for _, line in _lines(path)), index=index)


def _read_manifest(manifest: Path) -> TubManifest:
    if len(lines := _lines(manifest)) < _LISTING_LINE:
        raise LobulaError(
            f"{manifest} has {len(lines)} of the {_LISTING_LINE} lines that a DonkeyCar tub of "
            "version 2 has. Copy it from the car again."
        )
    return _parsed(TubManifest, *lines[_LISTING_LINE - 1])


def read_tub(tub: Path) -> tuple[Iterator[Callable[[], TubRecord]], set[int]]:
    """What reads each record, or raises `LobulaError` for it alone; and the deleted indexes."""
    if has_manifest(tub):
        manifest = _read_manifest(tub / "manifest.json")
        lines = (
            line for name in manifest.paths for line in _lines(tub / PureWindowsPath(name).name)
        )
        return (partial(_parsed, TubRecord, *line) for line in lines), manifest.deleted_indexes
    if not (records := _old_records(tub)):
        raise LobulaError(
            f"{tub} has no manifest.json and no record_N.json, so it is not a DonkeyCar tub."
        )
    excluded = set()
    if (path := tub / "exclude.json").exists():
        listed = "".join(line for _, line in _lines(path))
        fields = f'{{"paths": [], "deleted_indexes": {listed}}}'
        excluded = _parsed(TubManifest, path.name, fields).deleted_indexes
    return (partial(_read_old, *each) for each in records), excluded
