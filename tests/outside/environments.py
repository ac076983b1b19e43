"""Python environments for outside programs whose libraries must not mix with Lobula's."""

import hashlib
import subprocess
import sys
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

# Found at import, before any test has pointed the user's folders elsewhere.
_FOLDER = user_cache_path("lobula-tests") / "environments"


def python_with(name: str, *requirements: str) -> Path:
    """The interpreter of an environment that has them. It is made once, in the user's cache.

    The requirements are `pip install`'s arguments. Others, or another Python, get a new one.
    """
    recipe = hashlib.sha256(repr((sys.version, requirements)).encode()).hexdigest()[:8]
    folder = _FOLDER / f"{name}-{recipe}"
    python, finished = folder / "bin" / "python", folder / "finished"
    _FOLDER.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (finished.exists() and python.exists()):
            subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
            subprocess.run([python, "-m", "pip", "install", "--quiet", *requirements], check=True)
            finished.touch()
    return python
