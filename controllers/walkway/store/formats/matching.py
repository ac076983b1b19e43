"""Which photo a label belongs to."""

import io
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePath, PureWindowsPath
from typing import NamedTuple
from urllib.parse import unquote

from lobula.controllers.progress import Progress, Report, unwatched
from lobula.controllers.walkway.store.formats.annotations import ForeignLabel, refusing
from lobula.controllers.walkway.store.formats.fitting import look_alike
from lobula.controllers.walkway.store.layout import (
    data_set_root,
    is_label_folder,
    is_photo_folder,
    photo_folders_for,
    split_of,
    unmarked,
)
from lobula.drivers.cameras.photos import is_photo, photos_in
from lobula.drivers.errors import LobulaError

_ROBOFLOW = re.compile(r"(.+)\.rf\.[0-9a-z]{8,}")
# Eight hexadecimal digits, unless they are a date or a counter.
_LABEL_STUDIO = re.compile(r"(?!(?:19|20)\d\d[01]\d[0-3]\d|0000)[0-9a-f]{8}(?:-|__)(.+)")


def _plain(name: str) -> str:
    """macOS writes accents apart from their letters, and Windows ignores letter case."""
    return unicodedata.normalize("NFC", name).casefold()


def _loose(name: str) -> str:
    """Servers replace the spaces and signs in the name of an upload."""
    return re.sub(r"[\W_]+", "_", name).strip("_")


def flattened(name: str) -> str:
    """A stem for a photo in an export, where another has the same: `train_1_jpg`."""
    return name.replace("/", "_").replace(".", "_")


class PhotoNames:
    """Finds photos by what a label calls them. They are given and found as relative paths."""

    def __init__(self, names: Iterable[str]) -> None:
        self._exact: dict[str, list[str]] = defaultdict(list)
        self._plain: dict[str, list[str]] = defaultdict(list)
        self._loose: dict[str, list[str]] = defaultdict(list)
        for name in names:
            path = PurePath(name)
            self._exact[path.name].append(name)
            for key in {_plain(key) for key in (path.name, path.stem, flattened(name))}:
                self._plain[key].append(name)
            for key in {_loose(_plain(key)) for key in (path.name, path.stem)}:
                self._loose[key].append(name)

    def called(self, stated: str) -> list[str]:
        """By the name, or else by the stem. The folders in `stated` do not count."""
        name = PureWindowsPath(stated).name
        found = self._exact.get(name) or self._plain.get(_plain(name))
        return found or self._plain.get(_plain(_stem(name)), [])

    def called_before_upload(self, stated: str) -> list[str]:
        """By the name that Roboflow or Label Studio made `stated` from."""
        stem = _plain(unquote(_stem(PureWindowsPath(stated).name)))
        for pattern in (_ROBOFLOW, _LABEL_STUDIO):
            if original := pattern.fullmatch(stem):
                return self._plain.get(original[1]) or self._loose.get(_loose(original[1]), [])
        return self._plain.get(stem, [])


def _stem(name: str) -> str:
    return Path(name).stem if is_photo(Path(name)) else name


def masks_by_photo(photos: Sequence[Path], masks: Sequence[Path]) -> dict[str, Path]:
    """For one folder of each, by the photo's name. Raises `LobulaError` where that is unclear."""
    names, found = PhotoNames(each.name for each in photos), dict[str, Path]()
    for mask in masks:
        owners = names.called(mask.stem) or names.called(unmarked(mask.stem))
        if len(owners) > 1:
            raise LobulaError(
                f"Several photos are called {mask.stem}. Name their masks as in a.jpg.png."
            )
        if owners and (other := found.setdefault(owners[0], mask)) != mask:
            raise LobulaError(f"{owners[0]} has two masks: {other.name} and {mask.name}.")
    return found


@dataclass
class Matches:
    """Where the labels of an import go."""

    labels: dict[str, list[ForeignLabel]] = field(default_factory=dict)
    """By the photo's name. Several have an equal claim."""
    unmatched: list[ForeignLabel] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


class _Claim(NamedTuple):
    photos: list[str]
    strength: tuple[bool, int, int]
    """Whether it is the label's own file, how likely the name is, and how many folders agree."""


def match(
    folder: Path, names: Sequence[str], labels: Sequence[ForeignLabel], report: Report = unwatched
) -> Matches:
    """A label belongs to the photo that came with it, or to one of its name that looks the same.

    If it came without a photo, it goes by its name and by the names of its folders.
    """
    matcher, result = _Matcher(folder, names, labels), Matches()
    claims = defaultdict(list)
    for place, label in enumerate(labels):
        report(Progress(place, len(labels), "Finding the photos"))
        with refusing(label, result.problems):
            if (claim := matcher.claim(label)) is None:
                result.unmatched.append(label)
            elif len(claim.photos) > 1:
                photos = " and ".join(claim.photos[:2])
                result.problems.append(f"{label} could be for several photos: {photos}.")
            else:
                claims[claim.photos[0]].append((claim.strength, label))
    for name, rivals in claims.items():
        best = max(strength for strength, _ in rivals)
        result.labels[name] = [label for strength, label in rivals if strength == best]
        result.unmatched += [label for strength, label in rivals if strength != best]
    return result


class _Matcher:
    def __init__(self, folder: Path, names: Sequence[str], labels: Sequence[ForeignLabel]) -> None:
        self._folder, self._names = folder, PhotoNames(names)
        homes = {home: (folder / home).resolve() for home in {Path(name).parent for name in names}}
        self._by_path = {homes[Path(name).parent] / Path(name).name: name for name in names}
        self._photo_places = {_places(folder / home)[:1] for home in homes}
        self._label_places = {_places(_home_of(each, each.names[0]))[:1] for each in labels}
        self._listed: dict[Path, PhotoNames] = {}
        self._photo_folders: dict[Path, list[Path]] = {}

    def claim(self, label: ForeignLabel) -> _Claim | None:
        for rank, stated in enumerate(label.names):
            own = self._own_photos(label, stated)
            found = here = [self._by_path[path] for path in own if path in self._by_path]
            if not here:
                found = self._namesakes(label, stated, own)
            if label.embedded and (len(label.names) > 1 or not own):
                copy = io.BytesIO(label.embedded())
                found = [name for name in found if look_alike(copy, self._folder / name)]
            if found:
                places = _places(_home_of(label, stated))
                shared = [_shared(places, _places((self._folder / name).parent)) for name in found]
                best = [name for name, n in zip(found, shared, strict=True) if n == max(shared)]
                return _Claim(best, (bool(here), -rank, 0 if here else max(shared)))
            if own and not label.embedded:
                break
        return None

    def _own_photos(self, label: ForeignLabel, stated: str) -> list[Path]:
        """Those of that name in the label's own data set."""
        for folder in self._folders_to_search(label, PureWindowsPath(stated)):
            if folder not in self._listed:
                self._listed[folder] = PhotoNames([])
                with suppress(OSError, ValueError):
                    self._listed[folder] = PhotoNames(each.name for each in photos_in(folder))
            if names := self._listed[folder].called(stated):
                paths = (folder.resolve() / name for name in names)
                if photos := [path for path in paths if path != label.file]:
                    return photos
        return []

    def _folders_to_search(self, label: ForeignLabel, stated: PureWindowsPath) -> Iterator[Path]:
        home = label.file.parent
        if home not in self._photo_folders:
            self._photo_folders[home] = photo_folders_for(home)
        inner = Path() if stated.anchor else Path(stated.parent.as_posix())
        if label.subset is None:
            yield from self._photo_folders[home]
            yield home / inner
            return
        for folder in self._photo_folders[home]:
            for base in (folder / "images", folder):
                yield base / label.subset / inner
                yield base / inner

    def _namesakes(self, label: ForeignLabel, stated: str, own: list[Path]) -> list[str]:
        """The photos of that name, but for those that are known to be other pictures."""
        home, root = _home_of(label, stated), data_set_root(label.file.parent)
        split, found = _split_within(label.file.parent / home, root), []
        for name in self._names.called(stated) or self._names.called_before_upload(stated):
            other_split = _split_within((path := self._folder / name).parent, root)
            if path != label.file and not (split and other_split and split != other_split):
                found.append(name)
        if own:
            return [
                name for name in found if any(look_alike(each, self._folder / name) for each in own)
            ]
        if len(found) == 1 and (place := _places(home)[:1]):
            other_place = _places((self._folder / found[0]).parent)[:1]
            has_its_own = place in self._photo_places or other_place in self._label_places
            if place != other_place and has_its_own:  # as `night/2.txt` is not for `day/2.jpg`
                return []
        return found


def _home_of(label: ForeignLabel, stated: str) -> Path:
    """The folders that tell a label from others of its name."""
    if label.subset is None:
        return label.file.parent
    return Path(label.subset, *(part.strip("\\") for part in PureWindowsPath(stated).parts[:-1]))


def _places(folder: Path) -> tuple[str, ...]:
    """Its parts from the innermost, without those such as `images` and `labels`."""
    return tuple(
        split_of(Path(part)) or _plain(part)
        for part in reversed(folder.parts)
        if split_of(Path(part)) or not (is_photo_folder(part) or is_label_folder(part))
    )


def _shared(one: tuple[str, ...], other: tuple[str, ...]) -> int:
    pairs = zip(one, other, strict=False)
    return next((n for n, (a, b) in enumerate(pairs) if a != b), min(len(one), len(other)))


def _split_within(folder: Path, root: Path) -> str:
    return split_of(folder.relative_to(root)) if folder.is_relative_to(root) else ""
