"""What the tests of the gimbal job share."""

import json

from onnx import load as load_onnx

from lobula.app.main import run
from lobula.controllers.gimbal.method.policy import FACT, Policy
from lobula.resources import GIMBAL_POLICY


def lobula(capsys, *arguments):
    assert run([*map(str, arguments), "--json"]) == 0, capsys.readouterr().err
    return json.loads(capsys.readouterr().out)


def policy_with(**changes):
    model = load_onnx(GIMBAL_POLICY)
    (facts,) = (each for each in model.metadata_props if each.key == FACT)
    facts.value = json.dumps(json.loads(facts.value) | changes)
    return Policy(model.SerializeToString())
