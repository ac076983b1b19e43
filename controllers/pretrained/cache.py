"""The folder of models: each one's weights, and the ONNX graphs that were made from them.

Whatever is read is first checked against its hash, and made again if it is damaged. Files appear
whole or not at all, and one program at a time works on a model.
"""

import hashlib
import io
import os
import shutil
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

import filelock
import platformdirs

from lobula.controllers.pretrained import hub
from lobula.controllers.pretrained.catalogue import ModelUnavailable, Pretrained
from lobula.controllers.progress import Progress, Report, unwatched
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import replacing, write_bytes

ENVIRONMENT_VARIABLE = "LOBULA_MODELS"
GRAPH_VERSION = 1
"""Raise it when any conversion changes, so that the graphs on users' disks are made again."""

_LOCK_POLL_S = 0.1
_CHUNK_BYTES = 1024 * 1024


def folder() -> Path:
    chosen = os.environ.get(ENVIRONMENT_VARIABLE)
    if chosen:
        return Path(chosen).expanduser()
    return platformdirs.user_cache_path("lobula") / "models"


def weights_path(model: Pretrained) -> Path:
    return folder() / model.name / hub.FILE


def is_fetched(model: Pretrained) -> bool:
    """Whether it can be loaded with no download. The file is not read."""
    return weights_path(model).is_file() or hub.copy_at_hand(model) is not None


def bytes_on_disk(model: Pretrained) -> int:
    return sum(path.stat().st_size for path in (folder() / model.name).glob("[!.]*"))


def fetch(model: Pretrained, report: Report = unwatched, source: Path | None = None) -> Path:
    """Its checked weights: those kept, else those under the folder `source`, else a download."""
    with _holding(model, report):
        return _fetch(model, report, source)


def export(model: Pretrained, target: Path, report: Report = unwatched) -> Path:
    """Copy its weights into a folder from which another computer can `fetch` them."""
    copy = target / model.name / hub.FILE
    with _holding(model, report):
        _write_checked(model, _chunks(_fetch(model, report, None)), copy, "Copying", report)
    return copy


def remove(model: Pretrained, report: Report = unwatched) -> None:
    with _holding(model, report), suppress(FileNotFoundError):
        shutil.rmtree(folder() / model.name)


def graph(model: Pretrained, part: str, convert: Callable[[Path], bytes], report: Report) -> Path:
    """The checked ONNX file of one part. If it is not kept, `convert` makes it from the weights.

    ONNX Runtime reads a file with the GIL released, whereas it would hold that to copy bytes.
    """

    def path_for(content: io.BufferedReader | io.BytesIO) -> Path:
        salted = partial(hashlib.sha256, f"{model.sha256} {GRAPH_VERSION}".encode())
        digest = hashlib.file_digest(content, salted).hexdigest()
        return folder() / model.name / f"{part}.v{GRAPH_VERSION}.{digest[:16]}.onnx"

    with _holding(model, report):
        for kept in (folder() / model.name).glob(f"{part}.v*.onnx"):
            with kept.open("rb") as file:
                if kept == path_for(file):
                    return kept
            kept.unlink()
        weights = _fetch(model, report, None)
        report(Progress(note=f"Preparing {model.title}, once"))
        content = convert(weights)
        write_bytes(path := path_for(io.BytesIO(content)), content)
        return path


@contextmanager
def _holding(model: Pretrained, report: Report) -> Iterator[None]:
    """The system frees the lock of a program that is killed, and its drafts are cleared here."""
    try:
        folder().mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(folder() / f"{model.name}.lock")
        while not lock.is_locked:
            try:
                lock.acquire(timeout=_LOCK_POLL_S)
            except filelock.Timeout:
                report(Progress(note=f"Waiting for {model.title}, which is being prepared"))
        try:
            for draft in (folder() / model.name).glob(".*"):
                draft.unlink()
            yield
        finally:
            lock.release()
    except OSError as error:
        raise ModelUnavailable(
            f"{model.title} cannot be kept in {folder()}: {error.strerror}. "
            f"Set {ENVIRONMENT_VARIABLE} to another folder."
        ) from error
    except LobulaError as error:
        raise ModelUnavailable(str(error)) from error


def _fetch(model: Pretrained, report: Report, source: Path | None) -> Path:
    kept = weights_path(model)
    if _is_whole(model, kept):
        return kept
    kept.unlink(missing_ok=True)
    copies = sorted(source.rglob("*.safetensors")) if source else [hub.copy_at_hand(model)]
    for copy in copies:
        if copy and _is_whole(model, copy):
            _write_checked(model, _chunks(copy), kept, "Copying", report)
            return kept
    if source:
        raise ModelUnavailable(
            f"{source} holds no whole copy of {model.title}, "
            f"which is the file {hub.FILE} of {model.repository}."
        )
    _write_checked(model, hub.download(model), kept, "Downloading", report)
    return kept


def _is_whole(model: Pretrained, path: Path) -> bool:
    if not path.is_file() or path.stat().st_size != model.size_bytes:
        return False
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == model.sha256


def _chunks(path: Path) -> Generator[bytes]:
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk


def _write_checked(
    model: Pretrained, chunks: Generator[bytes], target: Path, doing: str, report: Report
) -> None:
    note = f"{doing} {model.title} ({model.size})"
    report(Progress(0, model.size_bytes, note))
    digest = hashlib.sha256()
    with replacing(target) as draft, draft.open("wb") as file, closing(chunks):
        for chunk in chunks:
            digest.update(chunk)
            file.write(chunk)
            if file.tell() > model.size_bytes:
                break
            report(Progress(file.tell(), model.size_bytes, note))
        if digest.hexdigest() != model.sha256:
            raise ModelUnavailable(
                f"What arrived as {model.title} is not the file that Lobula knows. Try again."
            )
