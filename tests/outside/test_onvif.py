import subprocess
import sys
from pathlib import Path

import pytest

from tests.outside.environments import python_with
from tests.outside.isolation import isolated
from tests.support import ROOT

pytestmark = pytest.mark.outside


def ipycam_python():
    return python_with("ipycam", "ipycam==1.3.0")


def test_ipycam_and_onvif_util_in_a_network_of_their_own(tmp_path):
    ipycam_python()  # while packages can still be fetched
    cases = Path(__file__).with_name("onvif_cases.py")
    line = isolated(sys.executable, "-m", "pytest", cases, "--basetemp", tmp_path / "cases")
    assert subprocess.run(line, cwd=ROOT).returncode == 0
