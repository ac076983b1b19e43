"""The one way in which Lobula compiles a function."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from lobula.drivers.kernels.cache import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function, inlined: bool = True) -> Function:
    """Compile on first call, keep the result on disk, and run without the GIL."""
    # numba reads the folder while decorating. Put it back for the sake of a host program.
    host_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(cache_folder(function.__module__))
    try:
        return cast(
            Function,
            numba.njit(function, nogil=True, cache=True, error_model="numpy", forceinline=inlined),
        )
    finally:
        numba.config.CACHE_DIR = host_folder


def apart(function: Function) -> Function:
    """A kernel that is left as a call. In a large caller, a hot loop can take twice as long."""
    return kernel(function, inlined=False)


def usable_cores() -> int:
    """The cores that this process may run on, or `NUMBA_NUM_THREADS` where that is set."""
    return int(numba.config.NUMBA_NUM_THREADS)
