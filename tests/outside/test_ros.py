import subprocess
import sys
from pathlib import Path

import pytest

from tests.outside.isolation import isolated
from tests.outside.ros_rig import ros_python
from tests.support import ROOT

pytestmark = pytest.mark.outside


def test_real_ros_2_nodes_in_a_network_of_their_own(tmp_path):
    ros_python()  # while packages can still be fetched
    cases = Path(__file__).with_name("ros_cases.py")
    line = isolated(sys.executable, "-m", "pytest", cases, "--basetemp", tmp_path / "cases")
    assert subprocess.run(line, cwd=ROOT).returncode == 0
