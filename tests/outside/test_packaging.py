import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT, eventually

pytestmark = pytest.mark.outside


def pip(*arguments):
    subprocess.run(
        [sys.executable, "-m", "pip", *map(str, arguments), "--quiet", "--no-deps"], check=True
    )


def files_in(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def test_the_wheel_works_offline_outside_the_checkout_and_writes_nothing_beside_itself(
    tmp_path, workspace, offline
):
    site = tmp_path / "site"
    pip("wheel", ROOT, "--wheel-dir", tmp_path)
    pip("install", *tmp_path.glob("*.whl"), "--target", site)
    shipped = {path.relative_to(site / "lobula") for path in site.glob("lobula/resources/**/*")}
    sources = (path for path in ROOT.glob("resources/**/*") if "__pycache__" not in path.parts)
    assert {path.relative_to(ROOT) for path in sources} <= shipped
    assert {path.name for path in site.iterdir() if "dist-info" not in path.name} == {
        "bin",
        "lobula",
    }
    before = files_in(site)
    apart = {
        "cwd": tmp_path,
        "env": os.environ | {"PYTHONPATH": str(site), "XDG_CACHE_HOME": str(tmp_path / "cache")},
    }
    where = subprocess.check_output(
        [sys.executable, "-c", "import lobula; print(lobula.__file__)"], text=True, **apart
    )
    assert Path(where.strip()).is_relative_to(site)

    command, log = [sys.executable, str(site / "bin" / "lobula")], workspace.folder / "lobula.log"
    evolve = [
        "evolve",
        "sim://khepera",
        "--recipe",
        "paper",
        "--generations",
        "2",
        "--out",
        "pilot.json",
    ]
    subprocess.run([*command, *evolve], check=True, **apart)
    assert (tmp_path / "pilot.json").exists()
    subprocess.run([*command, "gimbal", "compare", "starter", "sim://gimbal"], check=True, **apart)
    assert (site / "lobula" / "docs" / "index.md").is_file()
    (workspace.folder / "window.ini").write_text("[General]\nlayout=Evolve\n")
    with subprocess.Popen(command, **apart) as window:
        try:
            eventually(lambda: log.exists() and "Connected to Simulated Khepera" in log.read_text())
        finally:
            window.send_signal(signal.SIGTERM)
    assert (window.returncode, "ERROR" in log.read_text()) == (0, False)
    assert files_in(site) == before
