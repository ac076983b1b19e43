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

_ROOT = Path(__file__).parents[2]
_PACKAGES = ("drivers", "controllers")
_OWN_IMPORT = re.compile(rf"^from ((?:{'|'.join(_PACKAGES)})[\w.]*) import", re.MULTILINE)


def _kernel_sources() -> list[Path]:
    """The files that define kernels, and those of ours that they import."""
    sources = set()
    for path in (path for package in _PACKAGES for path in (_ROOT / package).rglob("*.py")):
        text = path.read_text(encoding="utf-8")
        if "\n@kernel\n" in text:
            imported = (
                _ROOT / f"{name.replace('.', '/')}.py" for name in _OWN_IMPORT.findall(text)
            )
            sources |= {path, *imported}
    return sorted(sources)


@cache
def cache_folder() -> Path:
    """A folder that changes with any kernel's source.

    numba notices a change to a kernel's own file, but not to one that it calls.
    """
    stamps = [(str(path), path.stat().st_mtime_ns) for path in _kernel_sources()]
    digest = hashlib.sha256(repr((sys.version, version("numba"), stamps)).encode())
    return platformdirs.user_cache_path("lobula") / "kernels" / digest.hexdigest()[:16]


def is_compiled(module: str) -> bool:
    return (cache_folder() / module).exists()


def load_kernels(module: str) -> None:
    """Run the module's `warm_up`. Blocks for some seconds unless `is_compiled`."""
    importlib.import_module(module).warm_up()
    # Without a writable cache, every start compiles: slow, but no reason to fail.
    with contextlib.suppress(OSError):
        (cache_folder() / module).touch()
