import os
import subprocess
import sys

from tests.support import ROOT

RUN_A_MODEL = """
from lobula.controllers.networks.model import Model
from lobula.resources import GIMBAL_POLICY
Model(GIMBAL_POLICY)
"""


def test_running_a_model_starts_no_telemetry(tmp_path):
    plain = {name: value for name, value in os.environ.items() if not name.startswith("ORT_")}
    home = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    subprocess.run([sys.executable, "-c", RUN_A_MODEL], cwd=ROOT, env=plain | home, check=True)
    assert not list(tmp_path.rglob(".onnxruntime"))
