"""The rover's exported pilot, built by gcc for this computer."""

import ctypes
import subprocess

import cv2
import numpy as np
import pytest

from lobula.controllers.evolution.method.looming import LoomingEye
from lobula.controllers.evolution.method.rover_sight import BLIND_LOOKS
from lobula.controllers.evolution.method.senses import USUAL_NEARNESS_PER_M
from lobula.controllers.evolution.service.chip import export_for_chip
from lobula.controllers.evolution.store.genome import Genome
from lobula.controllers.outputs import Outputs
from lobula.drivers.bodies import BODIES, PERIOD_S
from lobula.drivers.device import Command
from lobula.drivers.errors import LobulaError
from lobula.drivers.registry import open_device
from tests.genomes import crosses
from tests.outside.chips import HostPilot, for_host

pytestmark = pytest.mark.outside

BODY = BODIES["rover"]


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return for_host(Genome.load("rover"), tmp_path_factory.mktemp("rover"))


def drive(pilot, rover, cycles):
    """Gives each picture, the wheels' speeds, and whether the pilot saw."""
    for _ in range(cycles):
        reading = rover.read()
        grey = cv2.cvtColor(reading.image, cv2.COLOR_RGB2GRAY)
        wheels_m_s = np.array([*reading.sensors.values()])
        sees, motors = pilot.step(grey, wheels_m_s / BODY.top_speed_m_s)
        rover.write(Command(*motors))
        yield grey, wheels_m_s, sees


def test_its_eye_reports_what_ours_does(library):
    pilot, eye = HostPilot(library), LoomingEye(BODY.view_rad, BODY.view_rad)
    uptake = PERIOD_S / (PERIOD_S + Genome.load("rover").recipe.memory_s[0])
    remembered, gaps = np.zeros(8), []
    for grey, (left, right), sees in drive(pilot, open_device("sim://rover?seed=2"), 150):
        eye.see(
            grey, (left + right) / 2 * PERIOD_S, (right - left) / BODY.motor_spacing_m * PERIOD_S
        )
        if sees:
            remembered += (eye.nearness_per_m - USUAL_NEARNESS_PER_M - remembered) * uptake
            gaps.append(remembered - (ctypes.c_float * 8).in_dll(pilot.library, "receptors"))
    assert len(gaps) > 140
    assert np.percentile(np.abs(gaps), 99) < 0.01


@pytest.mark.parametrize("seed", [1, 2])
def test_it_crosses_a_room(library, seed):
    rover = open_device(f"sim://rover?seed={seed}")
    list(drive(HostPilot(library), rover, 600))
    assert crosses(rover.scene().trail, rover.plan.length_m)


@pytest.mark.parametrize("is_frozen", [False, True])
def test_a_dark_or_frozen_camera_stops_it(library, is_frozen):
    pilot = HostPilot(library)
    *_, (grey, _, sees) = drive(pilot, open_device("sim://rover?seed=1"), 20)
    steps = [pilot.step(grey * is_frozen, (0.8, 0.8)) for _ in range(BLIND_LOOKS)]
    assert (sees, steps[-1]) == (True, (False, [0, 0]))


def test_it_allocates_nothing_fits_what_it_says_and_gets_no_sketch(library, tmp_path):
    assert "alloc" not in subprocess.check_output(["nm", "-D", library], text=True)
    _, data, zeros = subprocess.check_output(["size", library], text=True).split()[6:9]
    assert int(data) + int(zeros) < 46 * 1024
    with pytest.raises(LobulaError, match="48 KiB"):
        export_for_chip(Genome.load("rover"), Outputs(None), sketchbook=tmp_path)
    assert not [*tmp_path.iterdir()]
