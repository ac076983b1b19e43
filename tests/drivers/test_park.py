import numpy as np
import pytest

from lobula.drivers.device import Command
from lobula.drivers.errors import LobulaError
from lobula.drivers.registry import open_device
from lobula.drivers.sim.park import BOX, CLEAR, PERSON, Park


def test_summer_has_the_same_path_between_green_verges():
    autumn, summer = (open_device(f"sim://park?seed=4{end}") for end in ("", "&season=summer"))
    greenness = []
    for park in (autumn, summer):
        red, green, blue = park.read().image[90:][~park.true_mask[90:]].mean(axis=0)
        greenness.append(green - (red + blue) / 2)
    assert np.array_equal(autumn.true_mask, summer.true_mask)
    assert greenness[0] < 15 < 30 < greenness[1]
    with pytest.raises(LobulaError, match="autumn or summer"):
        open_device("sim://park?season=winter")


@pytest.mark.parametrize("kind", [PERSON, BOX])
def test_an_obstacle_stands_on_the_ground_hides_the_path_and_can_be_hit(kind):
    park = Park(np.random.default_rng(1))
    park._place(10, 0, 0)
    before, path = park.read().image.astype(int), park.true_mask
    park.obstruct(kind, 1.5, 0)
    after, hidden = park.read().image, path & ~park.true_mask
    assert abs(after - before)[hidden].mean() > 15
    assert np.flatnonzero(hidden.any(axis=1))[-1] == pytest.approx(68.5 + 228.5 * 0.6 / 1.5, abs=6)
    park.write(Command(1, 1))
    for _ in range(12):
        park.read()
    assert park.scene().touching_s > 0 > park.clearance_m
    park.cue(CLEAR)
    assert park.scene().things is None
