"""Where compiled kernels are kept. Looking there does not import numba."""

import contextlib
import hashlib
import importlib
import re
import sys
from functools import cache
from importlib.metadata import version
from pathlib import Path

import platformdirs

_ROOT = Path(__file__).parents[3]
_OWN_IMPORT = re.compile(r"^from (lobula[\w.]*) import (\w*)", re.MULTILINE)


def _path_of(module: str) -> Path:
    return _ROOT / f"{module.replace('.', '/')}.py"


@cache
def _sources(module: str) -> frozenset[Path]:
    """The module's file, and those of ours that it imports, however indirectly."""
    if not (path := _path_of(module)).is_file():
        return frozenset()
    imports = _OWN_IMPORT.findall(path.read_text(encoding="utf-8"))
    names = (name for source, first in imports for name in (source, f"{source}.{first}"))
    return frozenset({path}).union(*map(_sources, names))


@cache
def _tools() -> tuple[str, str]:
    return sys.version, version("numba")


@cache
def cache_folder(module: str) -> Path:
    """A folder that changes with the source of any kernel that the module can call.

    numba notices a change to a kernel's own file, but not to one that it calls.
    """
    stamps = [(str(path), path.stat().st_mtime_ns) for path in sorted(_sources(module))]
    digest = hashlib.sha256(repr((_tools(), stamps)).encode())
    return platformdirs.user_cache_path("lobula") / "kernels" / digest.hexdigest()[:16]


def is_compiled(module: str) -> bool:
    return (cache_folder(module) / module).exists()


def load_kernels(module: str) -> None:
    """Run the module's `warm_up`. Blocks for some seconds unless `is_compiled`."""
    importlib.import_module(module).warm_up()
    # Without a writable cache, every start compiles: slow, but no reason to fail.
    with contextlib.suppress(OSError):
        cache_folder(module).mkdir(parents=True, exist_ok=True)
        (cache_folder(module) / module).touch()
