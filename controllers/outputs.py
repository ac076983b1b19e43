"""The one guard on the files that users ask for, by an option or in a save dialog.

An output replaces only an empty file or an earlier output of its own kind. It never replaces an
input or another output of the same work, and never takes a place that a workspace keeps.
Every command imports this module, so the libraries that read files are imported on first use.
"""

import io
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from lobula.controllers.workspace import Workspace
from lobula.controllers.workspace.places import Place
from lobula.drivers.address import Address
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import read_bytes, replacing, writing_csv

if TYPE_CHECKING:
    import PIL.Image

KEPT_IN_A_WORKSPACE = {
    *(Path(place).parts[0] for place in Place),
    *(Place.DATABASE + ending for ending in ("-wal", "-shm", "-journal")),
    f"{Place.WINDOW}.lock",
}

_OPTIONS_THAT_NAME_FILES = ("room", "photo")
_LONGEST_HEADINGS_BYTES = 2**17


@dataclass(frozen=True)
class OutputKind:
    """A kind of output, and how to know an earlier one by its content."""

    name: str
    """As in "is no genome that Lobula may replace"."""
    recognises: Callable[[Path], object]
    """For any other file it returns something false, or raises `LobulaError`."""
    homes: tuple[str, ...] = ()
    """Patterns for the places in a workspace's own folders where users may put one."""

    def matches(self, path: Path) -> bool:
        try:
            return bool(self.recognises(path))
        except (LobulaError, OSError):
            return False


def first_line(path: Path) -> str:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.readline(_LONGEST_HEADINGS_BYTES).rstrip("\n")


def table(*headings: str) -> OutputKind:
    """A CSV file. Give today's headings, then any that a released version wrote."""
    return OutputKind(f"table of {headings[0]}", lambda path: first_line(path) in headings)


def marked_png(image: "PIL.Image.Image", software: str, compress_level: int = 6) -> bytes:
    """With the text chunk Software, by which `picture` knows it again."""
    from PIL.PngImagePlugin import PngInfo

    mark = PngInfo()
    if software:
        mark.add_text("Software", software)
    image.save(file := io.BytesIO(), "PNG", pnginfo=mark, compress_level=compress_level)
    return file.getvalue()


def picture(name: str, software: str) -> OutputKind:
    """A file of `marked_png`."""

    def recognises(path: Path) -> bool:
        import PIL.Image

        with (
            suppress(ValueError, PIL.Image.DecompressionBombError),
            PIL.Image.open(path, formats=["PNG"]) as stored,
        ):
            return stored.info.get("Software") == software
        return False

    return OutputKind(name, recognises)


def model(name: str, fits: Callable[[Mapping[str, str]], bool]) -> OutputKind:
    """An ONNX file that Lobula made, and whose metadata `fits`."""

    def recognises(path: Path) -> bool:
        with path.open("rb") as file:
            if b"Lobula" not in file.read(16):  # the producer comes first: spare us a whole video
                return False
        from lobula.controllers.networks.model import Model

        facts = Model(path).facts
        return "lobula_version" in facts and fits(facts)

    return OutputKind(name, recognises)


def copy_of(name: str, *originals: Path) -> OutputKind:
    """A copy that the user has not changed yet."""
    return OutputKind(
        f"unchanged copy of {name}", lambda path: read_bytes(path) in map(read_bytes, originals)
    )


# A recording cannot be made again, so none gives way to another.
RECORDING = OutputKind(
    "recording", lambda _: False, (f"{Place.RECORDINGS}/*.mcap", f"{Place.TAUGHT_TASKS}/*.mcap")
)


class Outputs:
    """The outputs of one piece of work. Claim them all before it starts.

    Each method blocks on the disk, and raises `LobulaError` with the file and the cause.
    """

    def __init__(self, workspace: Workspace | None, *inputs: Path | str | None) -> None:
        """An input is a file, a folder of photos, or as text an address or a connection's name."""
        self._workspace, self._inputs = workspace, inputs
        self._files: list[Path] = []
        self._folders: list[tuple[Path, Callable[[str], object]]] = []
        self._kept_by_folder: dict[Path, dict[Path, str]] = {}

    def file(self, path: Path, kind: OutputKind) -> Path:
        """Claim a file, and return its path."""
        with _looking_at(path):
            place = _place(path)
            folders = (folder for folder, _ in self._folders)
            if (
                any(
                    place.is_relative_to(each) or each.is_relative_to(place) for each in self._files
                )
                or any(folder.is_relative_to(place) for folder in folders)
                or any(place.parent == folder and has(place.name) for folder, has in self._folders)
            ):
                raise _named_twice(path)
            self._check(path, kind)
            if self._workspace and _place(self._workspace.folder).is_relative_to(place):
                raise LobulaError(f"{path} is a folder of the workspace. Choose another name.")
        self._files.append(place)
        return path

    def folder(self, folder: Path, kind: OutputKind, names: Iterable[str] = ()) -> Path:
        """Claim the files of those names in a folder, and return the folder."""
        claimed: set[str] = set()
        with _looking_at(folder):
            for name in names:
                if name in claimed:
                    raise _named_twice(folder / name)
                claimed.add(name)
                self._check(folder / name, kind)
            if not claimed:
                self._check_not_kept(folder, kind.homes)
            self._claim_folder(folder, {name.casefold() for name in claimed}.__contains__)
        return folder

    def series(self, folder: Path, kind: OutputKind, pattern: str) -> Path:
        """Claim every name in a folder that fits a regular expression, and return the folder."""
        fits = re.compile(pattern, re.IGNORECASE).fullmatch
        with _looking_at(folder):
            self._check_not_kept(folder, kind.homes)
            if folder.is_dir():
                self._check_not_read(folder)  # or the series would become part of the input
                for path in sorted(each for each in folder.iterdir() if fits(each.name)):
                    self._check(path, kind)
            self._claim_folder(folder, fits)
        return folder

    def new_folder(self, folder: Path, *homes: str) -> Path:
        """Claim the whole of a folder that is new or empty, and return it."""
        with _looking_at(folder):
            self._check_not_kept(folder, homes)
            if folder.is_dir() and any(folder.iterdir()):
                raise LobulaError(f"{folder} holds files already. Choose a new folder.")
            self._claim_folder(folder, lambda _: True)
        return folder

    @contextmanager
    def writing(self, path: Path, kind: OutputKind) -> Iterator[Path]:
        """Claim a file, and give a draft that takes its place once the block succeeds."""
        with replacing(self.file(path, kind)) as draft:
            yield draft

    def write(self, path: Path, kind: OutputKind, content: bytes | str) -> None:
        with self.writing(path, kind) as draft:
            draft.write_bytes(content.encode() if isinstance(content, str) else content)

    @contextmanager
    def writing_csv(self, path: Path, *headings: str) -> Iterator[Callable[..., object]]:
        """Like `writing` for a `table`, but gives the function that writes a row."""
        with writing_csv(self.file(path, table(*headings)), headings[0]) as write:
            yield write

    def _claim_folder(self, folder: Path, has: Callable[[str], object]) -> None:
        for each in (folder, *folder.parents):
            if each.exists() and not each.is_dir():
                raise LobulaError(f"{each} is a file. Give the name of a folder.")
        place = _place(folder)
        for file in self._files:
            if place.is_relative_to(file) or (file.parent == place and has(file.name)):
                raise _named_twice(folder if place.is_relative_to(file) else folder / file.name)
        self._folders.append((place, has))

    def _check(self, path: Path, kind: OutputKind) -> None:
        self._check_not_kept(path, kind.homes)
        if not path.exists():
            return
        if not path.is_file():
            raise LobulaError(f"{path} is not a plain file. Give the name of a file to write.")
        self._check_not_read(path)
        if path.stat().st_size and not kind.matches(path):
            raise LobulaError(
                f"{path} exists, and is no {kind.name} that Lobula may replace. "
                "Choose another name."
            )

    def _check_not_read(self, path: Path) -> None:
        if _identity(path) in self._read:
            raise LobulaError(f"{path} is an input too. Choose another place for the output.")

    def _check_not_kept(self, path: Path, homes: tuple[str, ...]) -> None:
        place, folder = _place(path), Path(os.path.realpath(path)).parent
        if folder not in self._kept_by_folder:
            self._kept_by_folder[folder] = self._kept_around(folder)
        kept = self._kept_by_folder[folder]
        for holder in (place, *place.parents):
            if holder in kept:
                within = Path(kept[holder], place.relative_to(holder)).as_posix()
                if not any(fnmatchcase(within, home) for home in homes):
                    raise LobulaError(
                        f"{path} is a place that the workspace keeps for itself. Choose another."
                    )

    def _kept_around(self, folder: Path) -> dict[Path, str]:
        """The names that are kept, by place: in our workspace, and any that holds the folder."""
        workspaces = [
            each for each in (folder, *folder.parents) if (each / Place.DATABASE).exists()
        ]
        if self._workspace:
            workspaces.append(self._workspace.folder)
        return {_place(each / name): name for each in workspaces for name in KEPT_IN_A_WORKSPACE}

    @cached_property
    def _read(self) -> set[tuple[int, int]]:
        paths = [each for each in self._inputs if isinstance(each, Path)]
        for text in (each for each in self._inputs if isinstance(each, str)):
            paths += self._files_behind(text)
        identities = set()
        for path in paths:
            with suppress(OSError):  # the work itself says what is wrong with an input
                identities.add(_identity(path))
                if path.is_dir():
                    from lobula.drivers.cameras.photos import photos_in

                    identities.update(map(_identity, filter(Path.exists, photos_in(path))))
        return identities

    def _files_behind(self, text: str) -> Iterator[Path]:
        texts = [text]
        if self._workspace and (self._workspace.folder / Place.DATABASE).exists():
            from lobula.controllers.devices.address_book import AddressBook

            with suppress(LobulaError):
                book = AddressBook(self._workspace)
                texts.append(saved := book.address_named(text))
                texts.append(book.tuning(Address.parse(saved)).camera)
        for address in map(Address.parse, filter(None, texts)):
            if address.is_file:
                yield address.path
            for name in filter(None, map(address.options.get, _OPTIONS_THAT_NAME_FILES)):
                yield Path(name).expanduser()


def _place(path: Path) -> Path:
    """For comparing paths that may not exist yet. Many disks ignore letter case."""
    return Path(os.path.realpath(path).casefold())


def _identity(path: Path) -> tuple[int, int]:
    """The same for every name of a file."""
    status = path.stat()
    return status.st_dev, status.st_ino


def _named_twice(path: Path) -> LobulaError:
    return LobulaError(f"{path} is wanted for two outputs. Give each a name of its own.")


@contextmanager
def _looking_at(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise LobulaError(f"{path} cannot be written: {error.strerror}.") from error
