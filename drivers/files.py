"""Reading small files, and replacing files so that a crash leaves the old or the new."""

import csv
import os
import secrets
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from lobula.drivers.errors import LobulaError

SMALL_FILE_BYTES = 1024 * 1024
VIDEO_SUFFIXES = (".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".webm", ".wmv")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give an empty file to write to, which takes the place of `path` once the block succeeds.

    Entering the block proves that the place can be written to, so do it before long work.
    """
    target = path.resolve()
    draft = target.with_name(f".{secrets.token_hex(4)}{path.suffix}")
    try:
        if target.exists() and not target.is_file():
            raise LobulaError(f"{path} is not a plain file. Give the name of a file to write.")
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.touch()
        try:
            yield draft
            with draft.open("r+b") as written:
                os.fsync(written.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise LobulaError(f"{path} cannot be written: {error.strerror}.") from error


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)


@contextmanager
def writing_csv(path: Path, headings: str) -> Iterator[Callable[..., object]]:
    """Gives the function that writes a row. The file is replaced as by `replacing`."""
    with (
        replacing(path) as draft,
        draft.open("w", newline="", encoding="utf-8", errors="replace") as file,
    ):
        (writer := csv.writer(file)).writerow(headings.split(","))
        yield lambda *cells: writer.writerow(cells)


def as_cell(text: str) -> str:
    """A spreadsheet would run a user's text that starts like a formula."""
    return f"'{text}" if text.startswith(tuple("=+-@\t\r")) else text


def timestamp() -> str:
    """For the name of a new file. Such names sort by age."""
    now = datetime.now()
    return f"{now:%Y-%m-%d_%H-%M-%S}-{now.microsecond // 1000:03}"


def read_bytes(path: Path, limit_bytes: int = SMALL_FILE_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limit_bytes + 1)
    except OSError as error:
        raise LobulaError(f"{path} cannot be read: {error.strerror}.") from error
    if len(content) > limit_bytes:
        raise LobulaError(f"{path} is over {limit_bytes // 1024} KiB, the limit for such a file.")
    return content


def read_utf8(path: Path, limit_bytes: int = SMALL_FILE_BYTES) -> str:
    try:
        return read_bytes(path, limit_bytes).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise not_utf8(path) from None


def not_utf8(path: Path) -> LobulaError:
    return LobulaError(f"{path} is not UTF-8 text. Save it as UTF-8.")


def make_private(folder: Path) -> None:
    """Make the folder, or close it to other users: it holds pictures of people's homes."""
    folder.mkdir(stat.S_IRWXU, parents=True, exist_ok=True)
    mode = folder.stat().st_mode
    is_everybodys = mode & stat.S_ISVTX  # such as /tmp
    if mode & (stat.S_IRWXG | stat.S_IRWXO) and not is_everybodys:
        with suppress(OSError):  # a read-only disk, or another user's folder
            folder.chmod(mode & stat.S_IRWXU)
