"""Lobula installs from wheels alone, and type-checks, on the computers that we cannot run."""

import os
import subprocess
import sys

import platformdirs
import pytest

from tests.support import ROOT

pytestmark = pytest.mark.outside

EXTRAS = ("dask", "dynamixel", "gamepad", "mavlink", "ros")
# Each with uv's name for it, its oldest macOS, and the extras that have no wheels there.
COMPUTERS = {
    "Windows": ("x86_64-pc-windows-msvc", "", ()),
    "Linux": ("x86_64-manylinux_2_35", "", ()),
    "macOS 14": ("aarch64-apple-darwin", "14.0", ()),
    "an Intel Mac": ("x86_64-apple-darwin", "13.0", ()),
    "Raspberry Pi OS": ("aarch64-manylinux_2_36", "", ("ros",)),
}


@pytest.mark.parametrize("python", ["3.11", "3.13"])
@pytest.mark.parametrize("computer", COMPUTERS)
def test_the_pinned_versions_have_wheels(computer, python):
    platform, macos, lacking = COMPUTERS[computer]
    options = f"--python-platform {platform} --python-version {python} --only-binary :all:".split()
    options += [f"--extra={extra}" for extra in EXTRAS if extra not in lacking]
    done = subprocess.run(
        [
            sys.executable,
            "-m",
            "uv",
            "pip",
            "compile",
            "pyproject.toml",
            "-c",
            "constraints.txt",
            *options,
        ],
        cwd=ROOT,
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": macos or "14.0"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("platform", ["win32", "darwin"])
def test_the_source_type_checks(platform):
    cache = platformdirs.user_cache_path("lobula") / f"mypy-{platform}"
    command = [sys.executable, "-m", "mypy", "--platform", platform, "--cache-dir", str(cache)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
